//! Makes a call that the user has typed, such as a shell command. It is stored like a model's call, so that every client
//! can draw it, every model can read it, and undo can take it back.

use serde_json::{Map, Value};
use vantage_protocol::{AssistantMessage, Block, EntryBody, RunResult, Stop, ToolCall};
use vantage_secrets::each_string;

use super::{Halt, Progress, Run};

impl Run {
    /// The run's answer is the call's result.
    pub(super) async fn call_for_user(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        options: &Map<String, Value>,
    ) -> Result<RunResult, Halt> {
        let mut shown = arguments.clone();
        for value in shown.values_mut() {
            each_string(value, &mut |text| self.spec.run_context.filter().mask_in_place(text));
        }
        let stored = self.message_with_call(tool, shown);
        self.context.commit(|batch| batch.entry(EntryBody::Assistant(stored))).await?;
        let whole = self.message_with_call(tool, arguments.clone().into_iter().chain(options.clone()).collect());
        self.run_calls(&whole, self.spec.room(), &mut Progress::default()).await?;
        let result = self.history().await?.iter().rev().find_map(|entry| match &entry.body {
            EntryBody::Tool(result) => Some(result.text.clone()),
            _ => None,
        });
        Ok(RunResult::Answer { markdown: result.unwrap_or_default() })
    }

    fn message_with_call(&self, tool: &str, arguments: Map<String, Value>) -> AssistantMessage {
        // Clients know the user's own call by its id, which is the run's id.
        let call = ToolCall { id: self.id.to_string(), name: tool.into(), arguments, invalid: None, native: None };
        AssistantMessage {
            content: vec![Block::ToolCall(call)],
            model: self.model().name().into(),
            stop: Stop::Finished,
            usage: None,
            cost: Some(0.0),
        }
    }
}
