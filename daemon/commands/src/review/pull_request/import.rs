//! Takes in a pull request's comments as threads, and links the threads that were posted to their comments.
//!
//! Anybody can write a marker. So only the markers of the user's own account say what has been reviewed or reported.

use std::collections::{HashMap, HashSet};

use tokio::sync::Mutex;
use vantage_protocol::{LineRange, Problem, Role, ThreadId, ThreadKind, ThreadMessage, ThreadStatus};
use vantage_store::threads::ThreadDetails;
use vantage_workspace::digest;

use super::OpenPullRequest;
use super::forge::{CommentPlace, RemoteComment};
use super::markers::{self, Marker};
use crate::review::finding::LocatedFinding;
use crate::threads::{self, Draft, Record};

const TEXT_BYTES: usize = 64 << 10;

/// Two imports at once would both add the same comment.
static IMPORTING: Mutex<()> = Mutex::const_new(());

/// What the pull request has already.
#[derive(Default)]
pub struct Imported {
    /// The number of comments that were new.
    pub count: usize,
    /// The passages that the latest posted review saw.
    pub passages: Option<HashSet<String>>,
    /// The files that the latest posted review lists as not reviewed.
    pub left_out: Vec<String>,
    /// The commits that have a posted review.
    pub reviewed_commits: HashSet<String>,
    /// The ids of the findings that have been posted as fixed.
    pub fixed: HashSet<String>,
}

/// A thread that is stored, or one that this import will add.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Stored(ThreadId),
    New(usize),
}

enum Update {
    /// The thread's first message is this comment.
    Link(String),
    /// The message with this key is this comment.
    LinkMessage {
        key: String,
        comment: String,
    },
    Add(Box<ThreadMessage>),
    Close(ThreadStatus),
}

struct Importer<'a> {
    open: &'a OpenPullRequest,
    login: Option<String>,
    /// By the id of the thread's first comment.
    threads: HashMap<String, Slot>,
    /// By the finding's id.
    findings: HashMap<String, Slot>,
    /// The user's messages, by their keys.
    messages: HashMap<String, Slot>,
    /// The ids of the comments that the threads have.
    known: HashSet<String>,
    drafts: Vec<Draft>,
    updates: HashMap<Slot, Vec<Update>>,
    imported: Imported,
}

/// Identifies a message of the user's in a marker.
pub fn message_key(message: &ThreadMessage) -> String {
    digest(format!("{:?}\0{}", message.created_at, message.text).as_bytes())[..16].into()
}

impl OpenPullRequest {
    pub async fn import(&self) -> Result<Imported, Problem> {
        let (comments, login) =
            tokio::join!(self.forge.comments(&self.pull_request), self.forge.login(&self.pull_request));
        let comments = comments.map_err(|error| error.into_problem("read the comments"))?;
        let run_context = &self.versions.run_context;
        let _importing = IMPORTING.lock().await;
        let mut importer = Importer::new(self, login, &self.records().await?);
        for comment in &comments {
            importer.take(comment).await;
        }
        let Importer { mut drafts, updates, imported, .. } = importer;
        for (index, draft) in drafts.iter_mut().enumerate() {
            for update in updates.get(&Slot::New(index)).into_iter().flatten() {
                update.apply(self, &mut draft.status, &mut draft.messages, &mut draft.details);
            }
        }
        threads::add(run_context.agent(), run_context.workspace.root(), drafts).await?;
        let ids: Vec<_> =
            updates.keys().filter_map(|slot| if let Slot::Stored(id) = slot { Some(*id) } else { None }).collect();
        let apply = |record: &mut Record| {
            for update in &updates[&Slot::Stored(record.id)] {
                update.apply(self, &mut record.status, &mut record.messages, &mut record.details);
            }
            Ok(())
        };
        run_context.store().update_threads(&ids, apply).await?;
        Ok(imported)
    }

    /// The workspace's findings and comments, without those of other pull requests.
    pub(super) async fn records(&self) -> Result<Vec<Record>, Problem> {
        let run_context = &self.versions.run_context;
        let mut records = threads::records(run_context.store(), &run_context.workspace, None).await?;
        records.retain(|record| {
            let is_foreign = record.details.forge_id.is_some() && self.first_comment(record).is_none();
            matches!(record.kind, ThreadKind::Finding | ThreadKind::Comment)
                && record.root == run_context.workspace.root()
                && !is_foreign
        });
        Ok(records)
    }

    /// The id of the comment with which the thread starts on this pull request.
    pub(super) fn first_comment<'r>(&self, record: &'r Record) -> Option<&'r str> {
        record.details.forge_id.as_deref()?.strip_prefix(&self.pull_request.link.url)?.strip_prefix('#')
    }

    fn thread_forge_id(&self, comment: &str) -> String {
        format!("{}#{comment}", self.pull_request.link.url)
    }
}

impl<'a> Importer<'a> {
    fn new(open: &'a OpenPullRequest, login: Option<String>, records: &[Record]) -> Self {
        let mut importer = Self {
            open,
            login,
            threads: HashMap::new(),
            findings: HashMap::new(),
            messages: HashMap::new(),
            known: HashSet::new(),
            drafts: Vec::new(),
            updates: HashMap::new(),
            imported: Imported::default(),
        };
        for record in records {
            let slot = Slot::Stored(record.id);
            importer.threads.extend(open.first_comment(record).map(|comment| (comment.into(), slot)));
            importer.findings.extend(record.details.finding.as_ref().map(|finding| (finding.id.clone(), slot)));
            let own = record.messages.iter().filter(|message| message.role == Role::User);
            importer.messages.extend(own.map(|message| (message_key(message), slot)));
            importer.known.extend(record.messages.iter().filter_map(|message| message.forge_id.clone()));
        }
        importer
    }

    async fn take(&mut self, comment: &RemoteComment) {
        let (text, markers) = markers::split(&comment.body);
        let is_own = self.login.as_ref().is_some_and(|login| login.eq_ignore_ascii_case(&comment.author));
        // If the forge does not name the account, a marker can still keep a post from being repeated.
        let mut is_taken = false;
        for marker in markers.into_iter().filter(|_| is_own || self.login.is_none()).collect::<Vec<_>>() {
            is_taken |= self.take_marker(marker, comment, is_own).await;
        }
        let thread = self.threads.get(comment.in_reply_to.as_ref().unwrap_or(&comment.id)).copied();
        if let Some(slot) = thread.filter(|_| comment.is_resolved) {
            self.update(slot, Update::Close(ThreadStatus::Resolved));
        }
        if is_taken || text.is_empty() || self.known.contains(&comment.id) {
            return;
        }
        self.imported.count += 1;
        let text = self.open.versions.run_context.filter().mask(text);
        let message = ThreadMessage {
            author: Some(comment.author.clone()),
            created_at: comment.created_at,
            forge_id: Some(comment.id.clone()),
            ..ThreadMessage::new(
                if is_own { Role::User } else { Role::Other },
                &text[..text.floor_char_boundary(TEXT_BYTES)],
            )
        };
        match thread {
            Some(slot) => self.update(slot, Update::Add(message.into())),
            None => {
                let draft = self.comment_thread(comment, message).await;
                let slot = self.add(draft);
                self.link(slot, comment.in_reply_to.as_ref().unwrap_or(&comment.id));
            }
        }
    }

    /// Returns whether the marker accounts for the comment's text.
    async fn take_marker(&mut self, marker: Marker, comment: &RemoteComment, is_own: bool) -> bool {
        match marker {
            Marker::Review { commit: Some(commit), passages, left_out } => {
                self.imported.left_out = left_out;
                self.imported.reviewed_commits.insert(commit);
                self.imported.passages = is_own.then(|| passages.into_iter().collect());
            }
            Marker::Review { commit: None, .. } => {}
            Marker::Fixed(id) => {
                if let Some(slot @ Slot::New(_)) = self.findings.get(&id).copied() {
                    self.update(slot, Update::Close(ThreadStatus::Fixed));
                }
                self.imported.fixed.insert(id);
            }
            Marker::Finding(located) => {
                let id = located.finding.id.clone();
                if !self.findings.contains_key(&id) && is_own {
                    let Some(draft) = self.finding_thread(*located, comment).await else { return false };
                    let slot = self.add(draft);
                    self.findings.insert(id.clone(), slot);
                }
                let Some(slot) = self.findings.get(&id).copied() else { return false };
                self.link(slot, &comment.id);
            }
            Marker::Message { key, in_reply_to } => {
                let Some(slot) = self.messages.get(&key).copied() else { return false };
                self.update(slot, Update::LinkMessage { key, comment: comment.id.clone() });
                if in_reply_to.is_none() {
                    self.link(slot, &comment.id);
                }
            }
        }
        true
    }

    /// The thread for a finding that was posted from another machine, or by a CI job.
    async fn finding_thread(&self, mut located: LocatedFinding, comment: &RemoteComment) -> Option<Draft> {
        let versions = &self.open.versions;
        located.finding.file = versions.path(&located.finding.file).ok()?;
        located.data.subject = self.open.pull_request.link.url.clone();
        if let Some((file, line)) = located.find_in(versions).await {
            let lines = versions.lines(&file, located.data.side).await.ok()?;
            located.move_to(file, line, &lines, versions.run_context.filter());
        }
        let first = ThreadMessage {
            created_at: comment.created_at,
            ..ThreadMessage::new(Role::Model, &located.finding.description)
        };
        Some(located.draft(versions, None, first).await)
    }

    /// A comment whose line is gone becomes a thread on its whole file.
    async fn comment_thread(&self, comment: &RemoteComment, message: ThreadMessage) -> Draft {
        let versions = &self.open.versions;
        let mut draft = Draft {
            kind: ThreadKind::Comment,
            status: if comment.is_resolved { ThreadStatus::Resolved } else { ThreadStatus::Open },
            path: None,
            lines: None,
            messages: vec![message],
            details: ThreadDetails::default(),
        };
        if let Some(CommentPlace { path, side, line, anchor }) = &comment.place
            && let Ok(path) = versions.path(path)
        {
            let lines = versions.lines(&path, *side).await.ok().filter(|_| *line > 0);
            draft.lines = lines.and_then(|lines| {
                lines.follow(*line, anchor).map(|line| (lines, LineRange { start: line, end: line }))
            });
            draft.path = Some(versions.run_context.workspace.root().join(path));
            draft.details.version = versions.thread_version(*side);
        }
        draft
    }

    fn add(&mut self, draft: Draft) -> Slot {
        self.drafts.push(draft);
        Slot::New(self.drafts.len() - 1)
    }

    fn link(&mut self, slot: Slot, comment: &str) {
        self.threads.insert(comment.into(), slot);
        self.update(slot, Update::Link(comment.into()));
    }

    fn update(&mut self, slot: Slot, update: Update) {
        self.updates.entry(slot).or_default().push(update);
    }
}

impl Update {
    fn apply(
        &self,
        open: &OpenPullRequest,
        status: &mut ThreadStatus,
        messages: &mut Vec<ThreadMessage>,
        details: &mut ThreadDetails,
    ) {
        match self {
            Self::Link(comment) => drop(details.forge_id.get_or_insert_with(|| open.thread_forge_id(comment))),
            Self::LinkMessage { key, comment } => {
                let mut own = messages.iter_mut().filter(|message| message.role == Role::User);
                if let Some(message) = own.find(|message| message_key(message) == *key) {
                    message.forge_id = Some(comment.clone());
                }
            }
            Self::Add(message) => messages.push((**message).clone()),
            // The author of a pull request can resolve any comment, but only a review or the user closes a finding.
            Self::Close(ThreadStatus::Resolved) if details.finding.is_some() => {}
            Self::Close(closed) if *status == ThreadStatus::Open => *status = *closed,
            Self::Close(_) => {}
        }
    }
}
