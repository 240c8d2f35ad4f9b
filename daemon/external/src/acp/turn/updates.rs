//! What an agent reports as it works: text, plans and its tool calls.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ContentChunk, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::json;
use vantage_agent::Report;
use vantage_protocol::{Level, Problem, Todo, TodoStatus};
use vantage_workspace::Place;

use super::Work;
use super::round::Round;
use crate::acp::call::{Call, words};
use crate::acp::quirks;

const SHOWN_BYTES: usize = 2000;

impl Work {
    pub(super) async fn follow(self: &Arc<Self>, update: SessionUpdate, round: &mut Round) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.say(chunk),
            SessionUpdate::AgentThoughtChunk(chunk) if !self.is_late(&chunk) => {
                self.turn.report(Report::Reasoning(words(&chunk.content)));
            }
            SessionUpdate::ToolCall(call) => {
                let update = self.begin(call);
                self.advance(update, round).await;
            }
            SessionUpdate::ToolCallUpdate(update) => self.advance(update, round).await,
            SessionUpdate::Plan(plan) => self.turn.report(Report::Plan(plan.entries.into_iter().map(todo).collect())),
            SessionUpdate::UsageUpdate(usage) => {
                let cost = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                cost.into_iter().for_each(|cost| self.state.lock().spent = Some(cost.amount));
            }
            _ => {}
        }
    }

    fn is_late(&self, chunk: &ContentChunk) -> bool {
        chunk.message_id.is_some() && chunk.message_id == self.state.lock().stale_message
    }

    fn say(&self, chunk: ContentChunk) {
        let text = words(&chunk.content);
        if text.is_empty() || self.is_late(&chunk) {
            return;
        }
        let is_another =
            std::mem::replace(&mut *self.seat.message.lock(), chunk.message_id.clone()) != chunk.message_id;
        let mut state = self.state.lock();
        // It went on by itself, and needs no word about a rule.
        state.untold.retain(|(_, refused)| refused.by_user);
        let is_joined = std::mem::replace(&mut state.is_speaking, true) && is_another;
        self.turn.report(Report::Text(if is_joined { format!("\n\n{text}") } else { text }));
    }

    /// Opens a call unless it is open, and gives all that was said of it as an update.
    pub(super) fn begin(&self, said: ToolCall) -> ToolCallUpdate {
        let calls = &mut self.state.lock().calls;
        let index = calls.iter().position(|call| call.said.tool_call_id == said.tool_call_id).unwrap_or_else(|| {
            calls.push(Call::new(said.clone()));
            calls.len() - 1
        });
        let call = &mut calls[index];
        if let Some(label) = quirks::server_tool(said.meta.as_ref()) {
            call.label = label;
        }
        if self.seat.quirks.titles_are_commands && said.kind == ToolKind::Execute {
            call.said.raw_input.get_or_insert_with(|| json!({ "command": said.title }));
        }
        let served = call.tool_labels().find_map(|label| self.seat.desk.recognize(label));
        // It would pass unjudged, so nothing that may be a command counts.
        call.served = served.filter(|_| call.command().is_none()).map(Into::into);
        said.into()
    }

    /// Gives the call as it stands then. An update for one that is not open is late, and is dropped.
    pub(super) fn amend(&self, update: ToolCallUpdate) -> Option<Call> {
        let calls = &mut self.state.lock().calls;
        let call = calls.iter_mut().find(|call| call.said.tool_call_id == update.tool_call_id)?;
        call.update(update.fields);
        call.print(quirks::printed(update.meta.as_ref()).unwrap_or_default());
        Some(call.clone())
    }

    pub(super) fn change_call(&self, id: &str, change: impl FnOnce(&mut Call)) {
        self.state.lock().calls.iter_mut().find(|call| call.id == id).map(change);
    }

    async fn advance(self: &Arc<Self>, update: ToolCallUpdate, round: &mut Round) {
        let has_content = update.fields.content.as_ref().is_some_and(|content| !content.is_empty());
        let Some(call) = self.amend(update) else { return };
        if call.changes_files() {
            for place in call.places(self.turn.context.workspace()) {
                self.edits.watch(&self.turn.context, &place).await;
            }
        }
        if call.is_over() {
            self.state.lock().calls.retain(|open| open.id != call.id);
            return self.conclude(call).await;
        }
        if call.said.status == ToolCallStatus::InProgress || has_content {
            self.announce(&call);
        }
        let context = self.turn.of_call(&call.id).context;
        match call.terminals().next() {
            Some(terminal) => self.seat.terminals.show(terminal, context, &mut round.showing),
            None if has_content && !call.changes_files() => {
                let output = self.seat.link.redact(&call.output(context.workspace()));
                context.show(output[output.ceil_char_boundary(output.len().saturating_sub(SHOWN_BYTES))..].into());
            }
            None => {}
        }
    }

    pub(super) fn announce(&self, call: &Call) {
        self.change_call(&call.id, |call| {
            if !std::mem::replace(&mut call.is_announced, true) {
                let title = self.seat.link.redact(&call.title(self.turn.context.workspace()));
                self.turn.report(Report::Started { call: call.id.clone(), name: call.name(), title });
            }
        });
    }

    /// So that the conversation goes nowhere that the file may not. Which revision the agent has is not known.
    async fn note_seen(&self, place: &Place) -> Result<(), Problem> {
        let context = &self.turn.context;
        match context.run_context.store().seen_file(&context.author.reader, &place.real).await? {
            Some(_) => Ok(()),
            None => context.record_seen(place, String::new(), false).await,
        }
    }

    /// For a call that is no longer among the open ones.
    pub(super) async fn conclude(&self, mut call: Call) {
        let (context, mut warnings) = (&self.turn.context, Vec::new());
        let places = if call.changes_files() { call.places(context.workspace()) } else { Vec::new() };
        for place in places {
            match self.edits.settle(context, &place, &call).await {
                Ok(false) => {}
                Ok(true) if !self.may_edit() => {
                    warnings.push(format!("changed {place}, although this command is read-only"))
                }
                Ok(true) if call.refused.is_some() => {
                    warnings.push(format!("changed {place}, although that was refused"))
                }
                Ok(true) if context.workspace().is_modified(&place) => {
                    warnings.push(format!("changed {place} on disk, while your buffer has unsaved changes"));
                }
                Ok(true) => {}
                Err(_) if call.refused.is_some() || call.said.status == ToolCallStatus::Failed => {}
                Err(error) => warnings.push(format!("may have changed {place}, and that cannot be undone: {error}")),
            }
        }
        for place in call.revealed(&context.run_context) {
            if let Err(problem) = self.note_seen(&place).await {
                self.turn.report(Report::Failed(problem));
            }
        }
        let printed: String = call.terminals().map(|terminal| self.seat.terminals.printed(terminal)).collect();
        call.print(&printed);
        self.state.lock().is_speaking = false;
        self.turn
            .report(Report::Called(Box::new(call.stored(&context.run_context, |text| self.seat.link.redact(text)))));
        for warning in warnings {
            self.turn.report(Report::Notice(Level::Warning, format!("{} {warning}.", self.seat.link.site.model())));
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
