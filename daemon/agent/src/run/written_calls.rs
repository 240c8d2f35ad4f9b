//! Handles tool calls that the model wrote as text.

use vantage_protocol::{AssistantMessage, Block, EntryBody, EntryId, ErrorCode, Level, Stop, ToolCall, UserMessage};

use super::{Halt, Run};
use crate::written_calls::{self, REMINDER, Written};

impl Run {
    /// Adds the calls that the text clearly means to the message. They pass the gate like any other call.
    pub(super) fn adopt_written_calls(&self, message: &mut AssistantMessage) {
        let Written::Calls(calls) = self.written_calls(message) else { return };
        for (name, arguments) in calls {
            let id = format!("call_{}", EntryId::generate());
            let call = ToolCall { id, name, arguments, invalid: None, native: None };
            message.content.push(Block::ToolCall(call.storable()));
        }
    }

    /// Asks once for a real call when the text has a doubtful one. Returns whether it asked.
    pub(super) async fn ask_again_for_call(&self, message: &AssistantMessage, has_asked: bool) -> Result<bool, Halt> {
        if self.written_calls(message) != Written::Doubtful {
            return Ok(false);
        }
        if has_asked {
            let detail = format!(
                "{} wrote a tool call as text twice, so nothing was run. Turn on tool calling in its server, or choose \
                 another model.",
                message.model
            );
            return Err(ErrorCode::UnusableAnswer.because(detail).into());
        }
        let content = vec![Block::Context { label: None, text: REMINDER.into() }];
        self.context
            .commit(|batch| {
                batch.notice(Level::Info, "The model wrote a tool call as text, so it is asked again.");
                batch.entry(EntryBody::User(UserMessage { content }));
            })
            .await?;
        Ok(true)
    }

    fn written_calls(&self, message: &AssistantMessage) -> Written {
        if message.stop != Stop::Finished || message.calls().next().is_some() || self.model().agent().is_some() {
            return Written::None;
        }
        let tools: Vec<_> = self.context.offered.iter().map(|tool| tool.name()).collect();
        written_calls::find(&message.text(), &tools)
    }
}
