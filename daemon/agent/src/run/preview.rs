//! Builds the first request of a run without sending it.

use std::sync::Arc;

use serde_json::json;
use vantage_model::Request;
use vantage_protocol::{
    ApprovalMode, Attached, Block, Entry, EntryBody, Media, Preview, Problem, SessionId, UserMessage,
};

use super::RunSpec;
use crate::request::{View, size, unstored};

impl RunSpec {
    pub async fn preview(
        self,
        session: &SessionId,
        mode: ApprovalMode,
        mut history: Vec<Arc<Entry>>,
    ) -> Result<Preview, Problem> {
        let attached = self.message.content.iter().filter_map(|block| {
            let (Block::Context { label: Some(label), .. } | Block::Media(Media { name: label, .. })) = block else {
                return None;
            };
            Some(Attached { label: label.clone(), tokens: size::tokens(size::of_blocks(std::slice::from_ref(block))) })
        });
        history.retain(|_| self.with_history);
        let attached = attached.collect();
        let mut view = View::of(history);
        let environment = self.environment(self.git.as_ref(), self.mode.unwrap_or(mode).max(self.minimum_mode));
        let content = self.new_instructions(&view, &environment).blocks().chain(self.message.content.clone()).collect();
        view.entries.push(unstored(EntryBody::User(UserMessage { content })));
        let tokens = size::tokens(self.fixed_size() + view.size());
        let history = view.into_request(&self.background);
        let model = &self.run_context.model;
        let tools = self.tool_specs();
        let request = match model.as_model() {
            Some(model) => {
                model.body(Request { session, system: &self.system, tools: &tools, entries: &history }).await?
            }
            None => {
                let entries: Vec<_> = history.iter().map(|entry| &entry.body).collect();
                json!({ "agent": model.name(), "instructions": self.system, "conversation": entries })
            }
        };
        Ok(Preview { model: model.name().into(), request, tokens, attached })
    }
}
