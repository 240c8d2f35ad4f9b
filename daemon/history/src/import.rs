//! Imports an exported conversation. An export is untrusted, so no settings are taken from it. Its entries are repaired
//! so that every provider accepts them.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use vantage_agent::Agent;
use vantage_protocol::{
    ApprovalMode, AssistantMessage, Block, Compaction, Entry, EntryBody, EntryId, Env, ErrorCode, Export,
    ExportedBranch, Level, Media, Notice, Problem, RunId, Session, SessionId, SessionKind, Todo, ToolCall, ToolResult,
    ToolStatus, UserMessage, parse,
};
use vantage_secrets::Check;
use vantage_store::Tree;
use vantage_workspace::blocking;

use crate::export::{VERSION, mask};
use crate::text::{line, prompt};

const FILE_LIMIT: u64 = 256 << 20;
const BRANCH_LIMIT: usize = 10_000;
const TITLE_CHARS: usize = 199;
const TOOL_NAME_CHARS: usize = 64;

/// Creates a chat from the export in the workspace `root`.
pub async fn import(agent: &Agent, root: PathBuf, export: Export) -> Result<Session, Problem> {
    if export.version != VERSION {
        let detail =
            format!("The export has version {}, and this Vantage reads {VERSION}. Upgrade it.", export.version);
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    if export.branches.len() > BRANCH_LIMIT {
        return Err(ErrorCode::TooLarge.because(format!("The export has more than {BRANCH_LIMIT} branches.")));
    }
    agent.secrets.refresh(Some(&root), &Env::current(), Check::Full).await;
    let filter = agent.secrets.filter.clone();
    let title = filter.mask(&export.title).into_owned();
    let build = move || {
        let (mut tree, head) = TreeBuilder::build(export.entries, export.todos, export.branches);
        mask(&mut tree.entries, &filter);
        filter.mask_fields(&mut tree.todos);
        (tree, head)
    };
    let (tree, head) = blocking(build).await;
    // The database stores times in milliseconds.
    let now = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
    let title = Some(line(&title, TITLE_CHARS)).filter(|title| !title.is_empty());
    let session = Session {
        id: SessionId::generate(),
        kind: SessionKind::Chat,
        workspace: root,
        title: title.or_else(|| Some(line(&tree.entries.iter().find_map(prompt)?, TITLE_CHARS))).unwrap_or_default(),
        model: None,
        approval: ApprovalMode::Ask,
        created_at: now,
        updated_at: now,
    };
    agent.store().add_tree(&session, &tree, head.as_ref()).await?;
    Ok(session)
}

pub async fn read_export(file: PathBuf) -> Result<Export, Problem> {
    blocking(move || {
        read(&file).map_err(|cause| {
            let remedy = "It takes the JSON that an export writes";
            ErrorCode::InvalidRequest.because(format!("Cannot import {}: {cause}. {remedy}.", file.display()))
        })
    })
    .await
}

fn read(file: &Path) -> Result<Export, String> {
    let metadata = file.metadata().map_err(|error| error.to_string())?;
    if file.is_relative() || !metadata.is_file() {
        return Err("it is not the absolute path of a file".into());
    } else if metadata.len() > FILE_LIMIT {
        return Err(format!("it is over the limit of {} MiB", FILE_LIMIT >> 20));
    }
    let mut text = String::new();
    File::open(file)
        .and_then(|file| file.take(FILE_LIMIT).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    parse(&mut json).and_then(|export| json.end().map(|()| export).map_err(|error| error.to_string()))
}

/// Builds a tree in which each branch starts with a prompt, and each call is directly followed by one result.
#[derive(Default)]
struct TreeBuilder {
    entries: Vec<Entry>,
    /// For each item of `entries`, the index of its parent.
    parents: Vec<Option<usize>>,
    /// The branch that is being built, from the root on, as ascending indexes into `entries`.
    path: Vec<usize>,
    /// Maps each entry's id in the export to its index in `entries`.
    places: HashMap<EntryId, usize>,
    /// Maps each entry's id in the export to the point where a branch that starts after that entry is attached.
    branch_points: HashMap<EntryId, BranchPoint>,
    /// The ids in the export that have no branch point yet, because a call is still open.
    without_branch_point: Vec<EntryId>,
    /// The current run's id in the export, and its new id.
    run: Option<(RunId, RunId)>,
    time: Timestamp,
    /// The calls that have no result yet, each with its id in the export.
    open: Vec<(String, ToolCall)>,
    calls: usize,
    /// A model request built from the entries so far would start with a user message.
    is_prompted: bool,
}

/// A point at which every call has its result.
#[derive(Clone, Copy, Default)]
struct BranchPoint {
    last: Option<usize>,
    is_prompted: bool,
}

impl TreeBuilder {
    /// Returns the tree, and the last entry of the current branch.
    fn build(current: Vec<Entry>, todos: Vec<Todo>, others: Vec<ExportedBranch>) -> (Tree, Option<EntryId>) {
        let mut builder = Self::default();
        let head = builder.add_branch(current, BranchPoint::default());
        let mut lists = vec![(head.clone(), todos)];
        for ExportedBranch { entries, todos } in others {
            let Some(first) = entries.first() else { continue };
            let start = first.parent.as_ref().and_then(|parent| builder.branch_points.get(parent)).copied();
            lists.push((builder.add_branch(entries, start.unwrap_or_default()), todos));
        }
        if lists.iter().all(|(_, todos)| todos.is_empty()) {
            lists.clear();
        }
        (Tree { entries: builder.entries, todos: lists }, head)
    }

    /// Returns the id of the branch's last entry.
    fn add_branch(&mut self, entries: Vec<Entry>, start: BranchPoint) -> Option<EntryId> {
        self.path = std::iter::successors(start.last, |index| self.parents[*index]).collect();
        self.path.reverse();
        self.is_prompted = start.is_prompted;
        self.run = None;
        let now = Timestamp::now();
        for Entry { id, run, created_at, body, .. } in entries {
            let is_new_run = self.run.as_ref().is_none_or(|(last, _)| *last != run);
            if is_new_run || self.open.is_empty() || !matches!(body, EntryBody::Tool(_) | EntryBody::Notice(_)) {
                self.answer_open_calls();
                self.mark_branch_point();
            }
            if is_new_run {
                self.run = Some((run, RunId::generate()));
            }
            self.time = created_at.min(now);
            self.add(id, body);
        }
        self.answer_open_calls();
        self.mark_branch_point();
        self.last_id()
    }

    fn mark_branch_point(&mut self) {
        let point = BranchPoint { last: self.path.last().copied(), is_prompted: self.is_prompted };
        self.branch_points.extend(self.without_branch_point.drain(..).map(|id| (id, point)));
    }

    fn last_id(&self) -> Option<EntryId> {
        self.path.last().map(|index| self.entries[*index].id.clone())
    }

    fn add(&mut self, id: EntryId, body: EntryBody) {
        let own = EntryId::generate();
        let body = match body {
            EntryBody::User(message) => self.user(message),
            EntryBody::Assistant(message) => self.assistant(message),
            EntryBody::Tool(result) => self.result(result),
            EntryBody::Compaction(compaction) => self.compaction(compaction, &id, &own),
            notice @ EntryBody::Notice(_) => notice,
        };
        self.without_branch_point.push(id.clone());
        self.places.insert(id, self.entries.len());
        self.push(own, body);
    }

    fn push(&mut self, id: EntryId, body: EntryBody) {
        let run = self.run.as_ref().map_or_else(RunId::generate, |(_, run)| run.clone());
        let parent = self.last_id();
        self.parents.push(self.path.last().copied());
        self.path.push(self.entries.len());
        self.entries.push(Entry { id, parent, run, created_at: self.time, body });
    }

    fn user(&mut self, message: UserMessage) -> EntryBody {
        let block = |block| match block {
            Block::Text { text, .. } | Block::Reasoning { text, .. } => {
                (!text.trim().is_empty()).then(|| Block::text(text))
            }
            Block::Context { ref text, .. } => (!text.trim().is_empty()).then_some(block),
            Block::Media(ref media) if is_valid_media(media) => Some(block),
            Block::Media(media) => {
                Some(Block::Context { label: Some(media.name), text: "[a damaged attachment]".into() })
            }
            Block::ToolCall(_) => None,
        };
        let content: Vec<_> = message.content.into_iter().filter_map(block).collect();
        if content.is_empty() {
            return notice("An empty prompt.".into());
        }
        self.is_prompted = true;
        EntryBody::User(UserMessage { content })
    }

    /// Adds an assistant message without its signatures, usage and cost. Signatures cannot be verified, and a false one
    /// makes the provider refuse every request. The cost was not paid by this user.
    fn assistant(&mut self, message: AssistantMessage) -> EntryBody {
        if !std::mem::replace(&mut self.is_prompted, true) {
            let content = vec![Block::Context { label: None, text: "(The conversation goes on.)".into() }];
            self.push(EntryId::generate(), EntryBody::User(UserMessage { content }));
        }
        let block = |block| match block {
            Block::Text { text, .. } | Block::Context { text, .. } => {
                (!text.trim().is_empty()).then(|| Block::text(text))
            }
            Block::Reasoning { text, .. } => Some(Block::Reasoning { text, native: None }),
            Block::ToolCall(call) => Some(Block::ToolCall(self.call(call))),
            Block::Media(_) => None,
        };
        let content = message.content.into_iter().filter_map(block).collect();
        EntryBody::Assistant(AssistantMessage { content, usage: None, cost: None, ..message })
    }

    fn call(&mut self, call: ToolCall) -> ToolCall {
        self.calls += 1;
        let legal = call.name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
        let name = Some(legal.take(TOOL_NAME_CHARS).collect::<String>()).filter(|name| !name.is_empty());
        // The strictest provider requires an id of nine letters and digits.
        let id = format!("i{:08x}", self.calls);
        let name = name.unwrap_or_else(|| "tool".into());
        let repaired = ToolCall { id, name, native: None, ..call };
        self.open.push((call.id, repaired.clone()));
        repaired
    }

    fn result(&mut self, mut result: ToolResult) -> EntryBody {
        let Some(place) = self.open.iter().position(|(id, _)| *id == result.call) else {
            return notice(format!("{}\n{}", result.title, result.text));
        };
        let (_, ToolCall { id, name, .. }) = self.open.remove(place);
        result.media.retain(is_valid_media);
        EntryBody::Tool(ToolResult { call: id, name, ..result })
    }

    fn answer_open_calls(&mut self) {
        for (_, ToolCall { id: call, name, .. }) in std::mem::take(&mut self.open) {
            let title = name.clone();
            let text = "The import had no result.".into();
            let status = ToolStatus::Cancelled;
            let result =
                ToolResult { call, name, title, status, text, media: Vec::new(), duration_ms: 0, changes: None };
            self.push(EntryId::generate(), EntryBody::Tool(result));
        }
    }

    /// Converts a compaction. If a model request could not start at its first kept entry, it becomes a notice. `old_id`
    /// and `new_id` are the ids of the compaction entry itself.
    fn compaction(&mut self, compaction: Compaction, old_id: &EntryId, new_id: &EntryId) -> EntryBody {
        let place = |id: &EntryId| match id == old_id {
            true => Some(self.path.len()),
            false => self.path.binary_search(self.places.get(id)?).ok(),
        };
        let id_at = |place: usize| self.path.get(place).map_or(new_id, |index| &self.entries[*index].id).clone();
        let Some(start) = place(&compaction.first_kept) else { return notice(compaction.text) };
        let summary = compaction.summary.filter(|summary| !summary.trim().is_empty());
        let kept = || self.path[start..].iter().map(|index| &self.entries[*index]);
        let first = kept()
            .map(|entry| &entry.body)
            .find(|body| !matches!(body, EntryBody::Notice(_) | EntryBody::Compaction(_)));
        let is_summary =
            |entry: &Entry| matches!(&entry.body, EntryBody::Compaction(Compaction { summary: Some(_), .. }));
        let has_summary = summary.is_some() || kept().any(is_summary);
        if matches!((first, has_summary), (Some(EntryBody::Tool(_)), _) | (Some(EntryBody::Assistant(_)), false)) {
            return notice(compaction.text);
        }
        self.is_prompted = first.is_some() || has_summary;
        let pruned = compaction.pruned.and_then(|mut pruned| {
            pruned.before = id_at(place(&pruned.before)?);
            Some(pruned)
        });
        EntryBody::Compaction(Compaction { first_kept: id_at(start), summary, pruned, ..compaction })
    }
}

fn notice(text: String) -> EntryBody {
    EntryBody::Notice(Notice { level: Level::Info, text, code: None })
}

fn is_valid_media(media: &Media) -> bool {
    BASE64_STANDARD.decode(&media.data).is_ok_and(|bytes| !bytes.is_empty())
}
