//! Handles the updates that an agent sends while it works: text, plans and tool calls.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ContentChunk, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::json;
use vantage_agent::Report;
use vantage_protocol::{Level, Todo, TodoStatus};
use vantage_secrets::Check;
use vantage_workspace::blocking;

use super::ActiveTurn;
use super::changed_files::ChangedFiles;
use super::round::Round;
use crate::acp::call::{Call, StoredCall, content_text};
use crate::acp::workarounds;

const SHOWN_BYTES: usize = 2000;

impl ActiveTurn {
    pub(super) async fn apply_update(self: &Arc<Self>, update: SessionUpdate, round: &mut Round) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.report_text(chunk),
            SessionUpdate::AgentThoughtChunk(chunk) if !self.is_late(&chunk) => {
                self.turn.report(Report::Reasoning(content_text(&chunk.content)));
            }
            SessionUpdate::ToolCall(call) => {
                let update = self.begin(call);
                self.advance(update, round).await;
            }
            SessionUpdate::ToolCallUpdate(update) => self.advance(update, round).await,
            SessionUpdate::Plan(plan) => self.turn.report(Report::Plan(plan.entries.into_iter().map(todo).collect())),
            SessionUpdate::UsageUpdate(usage) => {
                let cost = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                let mut state = self.state.lock();
                state.context = Some((usage.used, usage.size));
                state.has_reported_cost = cost.is_some();
                state.spent = cost.map(|cost| cost.amount).or(state.spent);
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                if let Some(has_failed) = workarounds::has_failed(info.meta.as_ref()) {
                    self.state.lock().has_failed = has_failed;
                }
            }
            _ => {}
        }
    }

    fn is_late(&self, chunk: &ContentChunk) -> bool {
        chunk.message_id.is_some() && chunk.message_id == self.state.lock().stale_message
    }

    fn report_text(&self, chunk: ContentChunk) {
        let text = content_text(&chunk.content);
        if text.is_empty() || self.is_late(&chunk) {
            return;
        }
        let previous_id = std::mem::replace(&mut *self.agent_session.message.lock(), chunk.message_id.clone());
        let is_new_message = previous_id != chunk.message_id;
        let mut state = self.state.lock();
        // The agent continued by itself, so it needs no explanation of refusals by rules.
        state.unexplained_refusals.retain(|(_, refused)| refused.by_user);
        let is_joined = state.has_sent_text && is_new_message;
        state.has_sent_text = true;
        state.last_text.clone_from(&text);
        self.turn.report(Report::Text(if is_joined { format!("\n\n{text}") } else { text }));
    }

    /// Registers a call unless it is already open. Returns the reported fields as an update.
    pub(super) fn begin(&self, reported: ToolCall) -> ToolCallUpdate {
        let calls = &mut self.state.lock().calls;
        let index =
            calls.iter().position(|call| call.reported.tool_call_id == reported.tool_call_id).unwrap_or_else(|| {
                calls.push(Call::new(reported.clone()));
                calls.len() - 1
            });
        let call = &mut calls[index];
        if let Some(label) = workarounds::server_tool(reported.meta.as_ref()) {
            call.label = label;
        }
        if self.agent_session.workarounds.titles_are_commands && reported.kind == ToolKind::Execute {
            call.reported.raw_input.get_or_insert_with(|| json!({ "command": reported.title }));
        }
        let served = call.tool_labels().find_map(|label| self.agent_session.bridge.recognize(label));
        // A call to a served tool skips the permission check here, so a call that has a command must never count as
        // one.
        call.served = served.filter(|_| call.command().is_none()).map(Into::into);
        reported.into()
    }

    /// Applies an update and returns the updated call. A late update for a finished call is ignored.
    pub(super) fn update_call(&self, update: ToolCallUpdate) -> Option<Call> {
        let calls = &mut self.state.lock().calls;
        let call = calls.iter_mut().find(|call| call.reported.tool_call_id == update.tool_call_id)?;
        call.update(update.fields);
        call.print(workarounds::printed(update.meta.as_ref()).unwrap_or_default());
        Some(call.clone())
    }

    pub(super) fn change_call(&self, id: &str, change: impl FnOnce(&mut Call)) {
        self.state.lock().calls.iter_mut().find(|call| call.id == id).map(change);
    }

    async fn advance(self: &Arc<Self>, update: ToolCallUpdate, round: &mut Round) {
        let has_content = update.fields.content.as_ref().is_some_and(|content| !content.is_empty());
        let Some(call) = self.update_call(update) else { return };
        self.watches.follow(&self.turn, &call, &self.title_of(&call)).await;
        if call.changes_files() {
            for place in call.places(self.turn.context.workspace()) {
                self.edits.take_first_snapshot(&self.turn.context, &place).await;
            }
        }
        if call.is_finished() {
            self.state.lock().calls.retain(|open| open.id != call.id);
            return self.finish_call(call).await;
        }
        if call.reported.status == ToolCallStatus::InProgress || has_content {
            self.announce(&call);
        }
        let context = self.turn.of_call(&call.id).context;
        match call.terminals().next() {
            Some(terminal) => self.agent_session.terminals.show(terminal, context, &mut round.showing),
            None if has_content && !call.changes_files() => {
                let output = self.agent_session.connection.redact(&call.output(context.workspace()));
                let start = output.ceil_char_boundary(output.len().saturating_sub(SHOWN_BYTES));
                context.show(output[start..].into());
            }
            None => {}
        }
    }

    /// Returns the call's title without secrets.
    pub(super) fn title_of(&self, call: &Call) -> String {
        self.agent_session.connection.redact(&call.title(self.turn.context.workspace()))
    }

    pub(super) fn announce(&self, call: &Call) {
        self.change_call(&call.id, |call| {
            if !std::mem::replace(&mut call.is_announced, true) {
                let title = self.title_of(call);
                self.turn.report(Report::Started { call: call.id.clone(), name: call.name(), title });
            }
        });
    }

    /// Records a call's file changes and reports its result. The call must already be removed from the open calls.
    pub(super) async fn finish_call(&self, mut call: Call) {
        let context = &self.turn.context;
        let ChangedFiles { description, warnings } = self.record_changes(&call).await;
        let printed: String = call.terminals().map(|terminal| self.agent_session.terminals.printed(terminal)).collect();
        call.print(&printed);
        self.state.lock().has_sent_text = false;
        let redact = |text: &str| self.agent_session.connection.redact(text);
        let run_context = context.run_context.clone();
        run_context.refresh_secrets(if call.may_write() { Check::Full } else { Check::Quick }).await;
        let agent_session = self.agent_session.clone();
        let convert = move || call.stored(&run_context, |text| agent_session.connection.redact(text));
        let StoredCall { call: stored_call, mut result, seen } = blocking(convert).await;
        if let Err(error) = context.run_context.store().add_quoted_files(&context.author.reader, &seen).await {
            self.turn.report(Report::Failed(error.into()));
        }
        let description = if result.text.is_empty() { description.trim_start() } else { &description };
        result.text.push_str(&redact(description));
        self.turn.report(Report::Called(Box::new((stored_call, result))));
        for warning in warnings {
            self.turn.report(Report::Notice(
                Level::Warning,
                format!("{} {warning}.", self.agent_session.connection.launch.model()),
            ));
        }
    }
}

fn todo(entry: PlanEntry) -> Todo {
    let status = match entry.status {
        PlanEntryStatus::InProgress => TodoStatus::Active,
        PlanEntryStatus::Completed => TodoStatus::Done,
        _ => TodoStatus::Pending,
    };
    Todo { text: entry.content, status }
}
