//! Starts threads, for the user and for other features.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::Agent;
use vantage_protocol::{
    Delivery, Env, ErrorCode, LineRange, NewRun, NewThread, Problem, Role, Thread, ThreadId, ThreadKind, ThreadMessage,
    ThreadStatus,
};
use vantage_secrets::{Check, Filter};
use vantage_store::Digest;
use vantage_store::threads::ThreadDetails;
use vantage_workspace::{Place, Workspace, blocking, project_of};

use super::anchor::excerpt;
use super::{Anchor, Record, answer, blank_text, checked_text, listing};
use crate::blame;
use crate::location::{LineHashes, Lines};

/// A thread that is not stored yet.
pub struct Draft {
    pub kind: ThreadKind,
    pub status: ThreadStatus,
    /// The file's real path.
    pub path: Option<PathBuf>,
    /// The whole text of the version that the thread is about, and the thread's lines in that text.
    pub lines: Option<(Arc<Lines>, LineRange)>,
    pub messages: Vec<ThreadMessage>,
    pub details: ThreadDetails,
}

/// Stores the threads in one transaction, with their secrets masked.
pub async fn add(agent: &Agent, root: &Path, drafts: Vec<Draft>) -> Result<Vec<ThreadId>, Problem> {
    replace(agent, root, &[], drafts).await
}

/// Like `add`, and deletes the threads in `replaced` in the same transaction.
pub async fn replace(
    agent: &Agent,
    root: &Path,
    replaced: &[ThreadId],
    drafts: Vec<Draft>,
) -> Result<Vec<ThreadId>, Problem> {
    let filter = agent.secrets.filter.clone();
    let root = root.to_owned();
    let (records, line_hashes) = blocking(move || to_records(drafts, &root, &filter)).await;
    Ok(agent.store().add_threads(&records, &line_hashes, replaced).await?)
}

/// Starts the user's own thread. A question is stored even if no model can answer it, and then says why.
pub async fn create(agent: &Arc<Agent>, workspace: &Workspace, new: NewThread) -> Result<Thread, Problem> {
    let NewThread { kind, text, path, range, source, version, blame, answer, args, setup, settings, env } = new;
    let mut message = ThreadMessage::new(Role::User, checked_text(&text)?);
    message.to_model = kind != ThreadKind::Comment;
    message.delivery = (kind == ThreadKind::Request).then_some(Delivery::Queued);
    let status = match kind {
        _ if message.text.is_empty() => return Err(blank_text()),
        ThreadKind::Question | ThreadKind::Comment => ThreadStatus::Open,
        ThreadKind::Request => ThreadStatus::Pending,
        ThreadKind::Annotation | ThreadKind::Finding => {
            return Err(invalid("`kind` must be `question`, `request` or `comment`. Models write the other kinds."));
        }
    };
    if path.is_none() && (range.is_some() || source.is_some() || version.is_some()) {
        return Err(invalid("`range`, `source` and `version` need a `path`."));
    }
    if version.is_some() && source.is_none() {
        return Err(invalid("`version` needs `source`, which is the text of that version."));
    }
    let place = path.map(|path| workspace.place_inside(&path)).transpose();
    let place = place.map_err(|cause| invalid(format!("Cannot start the thread: {cause}.")))?;
    let env = env.unwrap_or_else(Env::current);
    agent.secrets.refresh(Some(workspace.root()), &env, Check::Quick).await;

    let mut details = ThreadDetails { version, ..ThreadDetails::default() };
    let mut lines = None;
    if let Some(place) = &place {
        let text = read(agent, workspace, place, source).await?;
        if let Some(range) = range {
            check_range(range, &text, place)?;
            if blame {
                let author = blame::author_of(agent.store(), workspace, place, text.clone(), range.start).await?;
                details.blamed_run = author;
            }
            lines = Some((text, range));
        }
    }
    let draft = Draft { kind, status, path: place.map(|place| place.real), lines, messages: vec![message], details };
    let id = add(agent, workspace.root(), vec![draft]).await?[0];
    if kind == ThreadKind::Question && answer != Some(false) {
        let request = NewRun { args, setup, settings, env: Some(env), ..NewRun::default() };
        answer::start(agent, workspace, id, None, request).await?;
    }
    listing::get(agent.store(), workspace.editor().cloned(), id).await
}

/// Returns the lines of `source`, or else of the file. The filter learns their secrets, since the thread quotes them.
async fn read(
    agent: &Agent,
    workspace: &Workspace,
    place: &Place,
    source: Option<String>,
) -> Result<Arc<Lines>, Problem> {
    let text = match source {
        Some(text) => text,
        None => {
            workspace.read_whole(place).await.map_err(|error| invalid(format!("Cannot start the thread: {error}.")))?
        }
    };
    let filter = agent.secrets.filter.clone();
    let place = place.clone();
    let split = move || {
        if vantage_policy::is_secret(&place.real) {
            filter.learn_file(&place.to_string(), &text);
        }
        filter.learn_formats(&place.to_string(), &text);
        // An editor shows an empty file as one line.
        Arc::new(Lines::new(if text.is_empty() { "\n" } else { &text }))
    };
    Ok(blocking(split).await)
}

fn check_range(LineRange { start, end }: LineRange, lines: &Lines, place: &Place) -> Result<(), Problem> {
    let count = lines.count();
    if start == 0 || start > end || end > count {
        return Err(invalid(format!("Lines {start}-{end} are not within {place}, which has lines 1-{count}.")));
    }
    Ok(())
}

/// Also returns the line hashes of each distinct text, with their digest.
fn to_records(drafts: Vec<Draft>, root: &Path, filter: &Filter) -> (Vec<Record>, Vec<(Digest, Vec<u8>)>) {
    let project = project_of(root);
    let mut hashes_by_text = HashMap::new();
    let mut records = Vec::new();
    for Draft { kind, status, path, lines, messages, details } in &drafts {
        let line_hashes = lines.as_ref().map(|(lines, _)| {
            let (digest, _) = hashes_by_text.entry(Arc::as_ptr(lines)).or_insert_with(|| {
                let hashes = LineHashes::of(lines).encode();
                (Digest::of(&hashes), hashes)
            });
            digest.clone()
        });
        let anchor = lines.as_ref().map(|(lines, range)| Anchor {
            excerpt: (*kind != ThreadKind::Annotation).then(|| excerpt(lines, *range, filter)),
            ..Anchor::of(lines, *range)
        });
        let mut record = Record {
            id: ThreadId(0),
            root: root.into(),
            project: project.clone(),
            path: path.clone(),
            kind: *kind,
            status: *status,
            anchor,
            line_hashes,
            messages: messages.clone(),
            details: details.clone(),
        };
        filter.mask_fields(&mut record.anchor);
        filter.mask_fields(&mut record.details.finding);
        record.messages.iter_mut().for_each(|message| filter.mask_in_place(&mut message.text));
        records.push(record);
    }
    (records, hashes_by_text.into_values().collect())
}

fn invalid(detail: impl Into<String>) -> Problem {
    ErrorCode::InvalidRequest.because(detail)
}
