//! Converts a session's entries and events into updates for the editor's transcript.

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

use super::calls;
use super::rpc::Peer;

pub struct Transcript {
    peer: Peer,
    session: SessionId,
    pub root: PathBuf,
    supports_notices: bool,
    context_window: Option<u64>,
    /// The id of the message that is streaming. After a retry, it is still the id of the first attempt.
    message: Option<EntryId>,
    text: StreamedText,
    reasoning: StreamedText,
    /// The editor's ids of the calls that have no result yet, by the daemon's id. A later message may reuse a daemon's
    /// id.
    calls: HashMap<String, ToolCallId>,
}

/// Text that has been streamed to the editor. ACP cannot retract text, so a retry shows only what is new or different.
#[derive(Default)]
struct StreamedText {
    shown: String,
    /// How many bytes of `shown` the current attempt has produced.
    produced: usize,
}

impl Transcript {
    pub fn new(peer: Peer, session: SessionId, root: PathBuf, supports_notices: bool) -> Self {
        Self {
            peer,
            session,
            root,
            supports_notices,
            context_window: None,
            message: None,
            text: StreamedText::default(),
            reasoning: StreamedText::default(),
            calls: HashMap::new(),
        }
    }

    pub fn send(&self, update: SessionUpdate) {
        // This fails only if the editor has disconnected.
        let _ = self.peer.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    pub fn update(&self, call: ToolCallId, fields: Fields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call, fields)));
    }

    /// Returns the editor's id for a call that has no result yet.
    fn open_call(&self, call: &str) -> Option<ToolCallId> {
        self.calls.get(call).cloned()
    }

    pub fn replay(&mut self, entry: &Entry) {
        match &entry.body {
            EntryBody::Assistant(message) => {
                self.send_chunk(SessionUpdate::AgentThoughtChunk, &entry.id, message.reasoning());
                self.send_chunk(SessionUpdate::AgentMessageChunk, &entry.id, message.text());
            }
            // ACP notices are only for live events, so replay this one as quoted text.
            EntryBody::Notice(notice) => return self.send_quoted(&notice.text),
            EntryBody::Compaction(compaction) => return self.send_quoted(&compaction.text),
            _ => {}
        }
        self.add(entry);
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::RunStarted { context_window, .. } => self.context_window = context_window,
            Event::RunRetrying { wait_ms, error, .. } if self.supports_notices || self.text.shown.is_empty() => {
                self.notice(Level::Warning, &format!("{error} Trying again in {:.1} s.", wait_ms as f64 / 1000.0));
            }
            Event::TextDelta { entry, text, .. } => {
                let id = self.message.get_or_insert(entry).clone();
                let text = self.text.extend(&text);
                self.send_chunk(SessionUpdate::AgentMessageChunk, &id, text);
            }
            Event::ReasoningDelta { entry, text, .. } => {
                let id = self.message.get_or_insert(entry).clone();
                let text = self.reasoning.extend(&text);
                self.send_chunk(SessionUpdate::AgentThoughtChunk, &id, text);
            }
            Event::EntryReset { text, reasoning, .. } => {
                self.text.rewind_to(&text);
                self.reasoning.rewind_to(&reasoning);
            }
            Event::EntryAdded { entry } => self.add(&entry),
            Event::ToolStarted { call, name, title, .. } => {
                let id = self.call(&call, &name);
                self.update(id, Fields::new().title(title).status(ToolCallStatus::InProgress));
            }
            Event::ToolOutput { call, text, .. } => {
                if let Some(id) = self.open_call(&call) {
                    self.update(id, Fields::new().content(vec![calls::code_block(&text)]));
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

    /// Shows an entry, except for the text that was already sent as deltas.
    fn add(&mut self, entry: &Entry) {
        match &entry.body {
            EntryBody::User(message) => {
                let shown = message.content.iter().filter_map(|block| match block {
                    Block::Text { text, .. } => Some(text.clone()),
                    Block::Context { label, .. } => label.as_ref().map(|label| format!("[{label}]")),
                    Block::Media(media) => Some(format!("[{}]", media.name)),
                    _ => None,
                });
                self.send_chunk(SessionUpdate::UserMessageChunk, &entry.id, shown.collect::<Vec<_>>().join("\n"));
            }
            EntryBody::Assistant(message) => {
                if let Some(id) = self.message.take() {
                    let correction = self.text.correction_text();
                    self.send_chunk(SessionUpdate::AgentMessageChunk, &id, correction);
                }
                self.text = StreamedText::default();
                self.reasoning = StreamedText::default();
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
            EntryBody::Tool(result) => self.finish_call(result),
            EntryBody::Notice(notice) => self.notice(notice.level, &notice.text),
            EntryBody::Compaction(compaction) => self.notice(Level::Info, &compaction.text),
        }
    }

    fn finish_call(&mut self, ToolResult { call, name, title, status, text, .. }: &ToolResult) {
        let id = self.call(call, name);
        let is_ok = *status == ToolStatus::Ok;
        let status = if is_ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        let content = (!is_ok || !calls::shows_diff(name)).then(|| vec![calls::code_block(text)]);
        self.update(id, Fields::new().title(title.clone()).status(status).content(content));
        self.calls.remove(call);
    }

    /// Returns the editor's id for a call, and announces the call if it is new. An external agent's calls start before
    /// any message lists them.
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
            _ if !self.supports_notices => return self.send_quoted(text),
            Level::Info => NoticeSeverity::Info,
            Level::Warning => NoticeSeverity::Warning,
            Level::Error => NoticeSeverity::Error,
        };
        self.send(SessionUpdate::Notice(acp::Notice::new(severity, text)));
    }

    fn send_quoted(&self, text: &str) {
        let quoted = format!("\n\n> {}\n\n", text.replace('\n', "\n> "));
        self.send_chunk(SessionUpdate::AgentMessageChunk, &EntryId::generate(), quoted);
    }

    fn send_chunk(&self, kind: fn(ContentChunk) -> SessionUpdate, message: &EntryId, text: String) {
        if !text.is_empty() {
            self.send(kind(ContentChunk::new(text.into()).message_id(acp::MessageId::new(message.to_string()))));
        }
    }
}

impl StreamedText {
    /// Adds the current attempt's next text, and returns the text to show for it.
    fn extend(&mut self, more: &str) -> String {
        let unmatched = &self.shown[self.produced..];
        if unmatched.starts_with(more) {
            self.produced += more.len();
            return String::new();
        }
        let to_show = more.strip_prefix(unmatched).map(str::to_owned).unwrap_or_else(|| self.correction_text() + more);
        self.shown.truncate(self.produced);
        self.shown.push_str(more);
        self.produced = self.shown.len();
        to_show
    }

    /// Goes back to the end of `text`, which is the part of the answer that a retry keeps.
    fn rewind_to(&mut self, text: &str) {
        self.produced = self.shown.floor_char_boundary(text.len());
    }

    /// If the editor shows text that the current attempt has not produced, returns a note and the current attempt's
    /// text.
    fn correction_text(&self) -> String {
        match self.produced < self.shown.len() {
            true => format!("\n\n> The answer was cut off, and starts again.\n\n{}", &self.shown[..self.produced]),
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
