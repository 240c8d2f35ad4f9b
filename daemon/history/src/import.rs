//! Reading an export. It may come from anyone, so it brings no settings, and is mended until any provider takes it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use vantage_agent::Agent;
use vantage_protocol::{
    ApprovalMode, AssistantMessage, Block, Compaction, Entry, EntryBody, EntryId, ErrorCode, Export, Level, Media,
    Notice, Problem, RunId, Session, SessionId, SessionKind, ToolCall, ToolResult, ToolStatus, UserMessage, parse,
};

use crate::export::VERSION;
use crate::text::{line, prompt};
use vantage_workspace::blocking;

const FILE_LIMIT: u64 = 256 << 20;
const TITLE_CHARS: usize = 199;
const TOOL_NAME_CHARS: usize = 64;

/// Makes a new chat in the workspace `root`.
pub async fn import(agent: &Agent, root: PathBuf, export: Export) -> Result<Session, Problem> {
    if export.version != VERSION {
        let detail =
            format!("The export has version {}, and this Vantage reads {VERSION}. Upgrade it.", export.version);
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let entries = blocking(|| Mender::mend(export.entries)).await;
    let title = Some(line(&export.title, TITLE_CHARS)).filter(|title| !title.is_empty());
    let like = Session {
        id: SessionId::generate(),
        kind: SessionKind::Chat,
        workspace: root,
        title: title.or_else(|| Some(line(&entries.iter().find_map(prompt)?, TITLE_CHARS))).unwrap_or_default(),
        model: None,
        approval: ApprovalMode::Ask,
        created_at: export.created_at,
        updated_at: export.created_at,
    };
    agent.sessions.add_copy(like, None, entries).await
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
    let facts = file.metadata().map_err(|error| error.to_string())?;
    if file.is_relative() || !facts.is_file() {
        return Err("it is not the absolute path of a file".into());
    } else if facts.len() > FILE_LIMIT {
        return Err(format!("it is over the limit of {} MiB", FILE_LIMIT >> 20));
    }
    let mut text = String::new();
    File::open(file)
        .and_then(|file| file.take(FILE_LIMIT).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    parse(&mut json).and_then(|export| json.end().map(|()| export).map_err(|error| error.to_string()))
}

/// Builds a branch that starts with a prompt, and in which each call has one result, right after it.
#[derive(Default)]
struct Mender {
    entries: Vec<Entry>,
    /// Where each entry is among them, by the id that it came with.
    places: HashMap<EntryId, usize>,
    /// The run that the last entry came with, and what it is called here.
    run: Option<(RunId, RunId)>,
    time: Timestamp,
    /// The calls that have no result yet, each with the id that it came with.
    open: Vec<(String, ToolCall)>,
    calls: usize,
    /// A request from here would start with the user's word.
    is_prompted: bool,
}

impl Mender {
    fn mend(entries: Vec<Entry>) -> Vec<Entry> {
        let (mut mender, now) = (Self::default(), Timestamp::now());
        for Entry { id, run, created_at, body, .. } in entries {
            let is_new_run = mender.run.as_ref().is_none_or(|(last, _)| *last != run);
            if is_new_run || !matches!(body, EntryBody::Tool(_) | EntryBody::Notice(_)) {
                mender.answer_open_calls();
            }
            if is_new_run {
                mender.run = Some((run, RunId::generate()));
            }
            mender.time = created_at.min(now);
            mender.add(id, body);
        }
        mender.answer_open_calls();
        mender.entries
    }

    fn add(&mut self, id: EntryId, body: EntryBody) {
        let own = EntryId::generate();
        let body = match body {
            EntryBody::User(message) => self.user(message),
            EntryBody::Assistant(message) => self.assistant(message),
            EntryBody::Tool(result) => self.result(result),
            EntryBody::Compaction(compaction) => self.compaction(compaction, (&id, &own)),
            notice @ EntryBody::Notice(_) => notice,
        };
        self.places.insert(id, self.entries.len());
        self.push(own, body);
    }

    fn push(&mut self, id: EntryId, body: EntryBody) {
        let run = self.run.as_ref().map_or_else(RunId::generate, |(_, run)| run.clone());
        self.entries.push(Entry { id, parent: None, run, created_at: self.time, body });
    }

    fn user(&mut self, message: UserMessage) -> EntryBody {
        let block = |block| match block {
            Block::Text { text, .. } | Block::Reasoning { text, .. } => {
                (!text.trim().is_empty()).then(|| Block::text(text))
            }
            Block::Context { ref text, .. } => (!text.trim().is_empty()).then_some(block),
            Block::Media(ref media) if is_whole(media) => Some(block),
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

    /// A provider's signatures cannot be checked, and a false one has every request refused. Nothing was paid here.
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
        // Nine letters and digits, as the strictest provider wants.
        let (id, name) = (format!("i{:08x}", self.calls), name.unwrap_or_else(|| "tool".into()));
        let mended = ToolCall { id, name, native: None, ..call };
        self.open.push((call.id, mended.clone()));
        mended
    }

    fn result(&mut self, mut result: ToolResult) -> EntryBody {
        let Some(place) = self.open.iter().position(|(id, _)| *id == result.call) else {
            return notice(format!("{}\n{}", result.title, result.text));
        };
        let (_, ToolCall { id, name, .. }) = self.open.remove(place);
        result.media.retain(is_whole);
        EntryBody::Tool(ToolResult { call: id, name, ..result })
    }

    fn answer_open_calls(&mut self) {
        for (_, ToolCall { id: call, name, .. }) in std::mem::take(&mut self.open) {
            let (title, text, status) = (name.clone(), "The import had no result.".into(), ToolStatus::Cancelled);
            let result = ToolResult { call, name, title, status, text, media: Vec::new(), duration_ms: 0 };
            self.push(EntryId::generate(), EntryBody::Tool(result));
        }
    }

    /// One that would cut where no request can start is only told of. Its own id comes as it was and as it will be.
    fn compaction(&mut self, compaction: Compaction, (was, is): (&EntryId, &EntryId)) -> EntryBody {
        let place = |id: &EntryId| if id == was { Some(self.entries.len()) } else { self.places.get(id).copied() };
        let id_at = |place: usize| self.entries.get(place).map_or(is, |entry| &entry.id).clone();
        let Some(start) = place(&compaction.first_kept) else { return notice(compaction.text) };
        let summary = compaction.summary.filter(|summary| !summary.trim().is_empty());
        let mut kept = self.entries[start..].iter().map(|entry| &entry.body);
        let first = kept.find(|body| !matches!(body, EntryBody::Notice(_) | EntryBody::Compaction(_)));
        let is_summary =
            |entry: &Entry| matches!(&entry.body, EntryBody::Compaction(Compaction { summary: Some(_), .. }));
        let has_summary = summary.is_some() || self.entries[start..].iter().any(is_summary);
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

fn is_whole(media: &Media) -> bool {
    BASE64_STANDARD.decode(&media.data).is_ok_and(|bytes| !bytes.is_empty())
}
