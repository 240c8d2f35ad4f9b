//! A session's entries and events, as updates to the editor's transcript.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    self as acp, ContentChunk, NoticeSeverity, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionId,
    SessionInfoUpdate, SessionNotification, SessionUpdate, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields, UsageUpdate,
};
use vantage_protocol::{
    Block, Entry, EntryBody, EntryId, Event, Level, Todo, TodoStatus, ToolResult, ToolStatus, Usage,
};

use super::{Peer, calls};

pub struct Transcript {
    peer: Peer,
    session: SessionId,
    pub root: PathBuf,
    takes_notices: bool,
    context_window: Option<u64>,
    /// The message in flight, under the id of its first attempt.
    message: Option<EntryId>,
    text: Flow,
    reasoning: Flow,
    /// The calls that have no result yet, by the daemon's ids, which a later message may use again.
    calls: HashMap<String, ToolCallId>,
}

/// Streamed text. ACP cannot take any back, so a second attempt shows only what it adds or where it differs.
#[derive(Default)]
struct Flow {
    shown: String,
    /// How much of that the present attempt has said.
    said: usize,
}

impl Transcript {
    pub fn new(peer: Peer, session: SessionId, root: PathBuf, takes_notices: bool) -> Self {
        let (text, reasoning, calls) = Default::default();
        Self { peer, session, root, takes_notices, context_window: None, message: None, text, reasoning, calls }
    }

    pub fn send(&self, update: SessionUpdate) {
        // It fails only if the editor has left.
        let _ = self.peer.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    pub fn update(&self, call: ToolCallId, fields: Fields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call, fields)));
    }

    /// The editor's id for a call that has no result yet.
    fn open_call(&self, call: &str) -> Option<ToolCallId> {
        self.calls.get(call).cloned()
    }

    pub fn replay(&mut self, entry: &Entry) {
        match &entry.body {
            EntryBody::Assistant(message) => {
                self.say(SessionUpdate::AgentThoughtChunk, &entry.id, message.reasoning());
                self.say(SessionUpdate::AgentMessageChunk, &entry.id, message.text());
            }
            // To ACP a notice is news, and no part of history.
            EntryBody::Notice(notice) => return self.aside(&notice.text),
            EntryBody::Compaction(compaction) => return self.aside(&compaction.text),
            _ => {}
        }
        self.add(entry);
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::RunStarted { context_window, .. } => self.context_window = context_window,
            Event::RunRetrying { wait_ms, error, .. } if self.takes_notices || self.text.shown.is_empty() => {
                self.notice(Level::Warning, &format!("{error} Trying again in {:.1} s.", wait_ms as f64 / 1000.0));
            }
            Event::TextDelta { entry, text, .. } => {
                let (id, text) = (self.message.get_or_insert(entry).clone(), self.text.extend(&text));
                self.say(SessionUpdate::AgentMessageChunk, &id, text);
            }
            Event::ReasoningDelta { entry, text, .. } => {
                let (id, text) = (self.message.get_or_insert(entry).clone(), self.reasoning.extend(&text));
                self.say(SessionUpdate::AgentThoughtChunk, &id, text);
            }
            Event::EntryReset { text, reasoning, .. } => {
                self.text.stand_at(&text);
                self.reasoning.stand_at(&reasoning);
            }
            Event::EntryAdded { entry } => self.add(&entry),
            Event::ToolStarted { call, name, title, .. } => {
                let id = self.call(&call, &name);
                self.update(id, Fields::new().title(title).status(ToolCallStatus::InProgress));
            }
            Event::ToolOutput { call, text, .. } => {
                if let Some(id) = self.open_call(&call) {
                    self.update(id, Fields::new().content(vec![calls::verbatim(&text)]));
                }
            }
            Event::TodosUpdated { items } => self.send(SessionUpdate::Plan(plan(items))),
            Event::SessionTitled { title } => {
                self.send(SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(title)));
            }
            Event::HeadMoved { .. } => {
                let text = "Another client has moved this conversation to another point. Open it again to see that.";
                self.notice(Level::Warning, text);
            }
            _ => {}
        }
    }

    /// All of an entry but its deltas.
    fn add(&mut self, entry: &Entry) {
        match &entry.body {
            EntryBody::User(message) => {
                let shown = message.content.iter().filter_map(|block| match block {
                    Block::Text { text, .. } => Some(text.clone()),
                    Block::Context { label, .. } => label.as_ref().map(|label| format!("[{label}]")),
                    Block::Media(media) => Some(format!("[{}]", media.name)),
                    _ => None,
                });
                self.say(SessionUpdate::UserMessageChunk, &entry.id, shown.collect::<Vec<_>>().join("\n"));
            }
            EntryBody::Assistant(message) => {
                if let Some(id) = self.message.take() {
                    let correction = self.text.restate();
                    self.say(SessionUpdate::AgentMessageChunk, &id, correction);
                }
                (self.text, self.reasoning) = Default::default();
                for call in message.calls() {
                    let started = self.open_call(&call.id);
                    let id = started.clone().unwrap_or_else(|| ToolCallId::new(format!("{}-{}", entry.id, call.id)));
                    let described = calls::announce(id.clone(), call, &self.root);
                    self.send(match started {
                        Some(_) => SessionUpdate::ToolCallUpdate(described.status(ToolCallStatus::InProgress).into()),
                        None => SessionUpdate::ToolCall(described),
                    });
                    self.calls.insert(call.id.clone(), id);
                }
                if let Some((Usage { input, output, .. }, window)) = message.usage.zip(self.context_window) {
                    self.send(SessionUpdate::UsageUpdate(UsageUpdate::new(input + output, window)));
                }
            }
            EntryBody::Tool(result) => self.conclude(result),
            EntryBody::Notice(notice) => self.notice(notice.level, &notice.text),
            EntryBody::Compaction(compaction) => self.notice(Level::Info, &compaction.text),
        }
    }

    fn conclude(&mut self, ToolResult { call, name, title, status, text, .. }: &ToolResult) {
        let (id, is_ok) = (self.call(call, name), *status == ToolStatus::Ok);
        let status = if is_ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        let content = (!is_ok || !calls::shows_diff(name)).then(|| vec![calls::verbatim(text)]);
        self.update(id, Fields::new().title(title.clone()).status(status).content(content));
        self.calls.remove(call);
    }

    /// An outside agent's calls are in no message before they start.
    pub fn call(&mut self, call: &str, tool: &str) -> ToolCallId {
        self.open_call(call).unwrap_or_else(|| {
            let id = ToolCallId::new(EntryId::generate().to_string());
            self.send(SessionUpdate::ToolCall(acp::ToolCall::new(id.clone(), tool).kind(calls::kind(tool))));
            self.calls.insert(call.into(), id.clone());
            id
        })
    }

    fn notice(&self, level: Level, text: &str) {
        let severity = match level {
            _ if !self.takes_notices => return self.aside(text),
            Level::Info => NoticeSeverity::Info,
            Level::Warning => NoticeSeverity::Warning,
            Level::Error => NoticeSeverity::Error,
        };
        self.send(SessionUpdate::Notice(acp::Notice::new(severity, text)));
    }

    fn aside(&self, text: &str) {
        let quoted = format!("\n\n> {}\n\n", text.replace('\n', "\n> "));
        self.say(SessionUpdate::AgentMessageChunk, &EntryId::generate(), quoted);
    }

    fn say(&self, kind: fn(ContentChunk) -> SessionUpdate, message: &EntryId, text: String) {
        if !text.is_empty() {
            self.send(kind(ContentChunk::new(text.into()).message_id(acp::MessageId::new(message.to_string()))));
        }
    }
}

impl Flow {
    /// What there is to show for more text.
    fn extend(&mut self, more: &str) -> String {
        let unsaid = &self.shown[self.said..];
        if unsaid.starts_with(more) {
            self.said += more.len();
            return String::new();
        }
        let news = more.strip_prefix(unsaid).map(str::to_owned).unwrap_or_else(|| self.restate() + more);
        self.shown.truncate(self.said);
        self.shown.push_str(more);
        self.said = self.shown.len();
        news
    }

    /// `text` is the start of what was said.
    fn stand_at(&mut self, text: &str) {
        self.said = self.shown.floor_char_boundary(text.len());
    }

    /// Disowns what was shown and has not been said again, if anything.
    fn restate(&self) -> String {
        match self.said < self.shown.len() {
            true => format!("\n\n> The answer was cut off, and starts again.\n\n{}", &self.shown[..self.said]),
            false => String::new(),
        }
    }
}

fn plan(todos: Vec<Todo>) -> Plan {
    let entry = |Todo { text, status }| {
        let (text, status) = match status {
            TodoStatus::Pending => (text, PlanEntryStatus::Pending),
            TodoStatus::Active => (text, PlanEntryStatus::InProgress),
            TodoStatus::Done => (text, PlanEntryStatus::Completed),
            TodoStatus::Skipped => (format!("{text} (skipped)"), PlanEntryStatus::Completed),
        };
        PlanEntry::new(text, PlanEntryPriority::Medium, status)
    };
    Plan::new(todos.into_iter().map(entry).collect())
}
