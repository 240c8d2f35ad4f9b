//! rig's finished response as a message to store.

use std::collections::HashSet;

use rig_core::completion::{CompletionResponse, FinishReason};
use rig_core::message::{AssistantContent, CallId, StopReason};
use serde_json::Value;
use vantage_protocol::{AssistantMessage, Block, Stop, ToolCall, Usage};

use super::history::native;
use crate::failure::Fault;
use crate::{Model, Update};

const CUT_BY_LIMIT: &str = "the output limit cut the arguments short";
const NOT_AN_OBJECT: &str = "the arguments are not a valid JSON object";

pub(super) fn message(response: &CompletionResponse, model: &Model) -> Result<AssistantMessage, Fault> {
    let stop = stop(response)?;
    let mut ids = HashSet::new();
    let mut content = Vec::new();
    for (position, part) in response.choice.iter().enumerate() {
        let keep = |item| native(model.endpoint.api, &response.origin, item);
        let item = part.native_item().filter(|item| !restates_its_block(item));
        content.push(match part {
            AssistantContent::Text(text) => Block::Text { text: text.text.clone(), native: item.map(Some).map(keep) },
            AssistantContent::Reasoning(thought) => {
                Block::Reasoning { text: thought.text.clone(), native: Some(keep(item)) }
            }
            AssistantContent::ToolCall(call) => {
                let last = position + 1 == response.choice.len();
                let invalid = match call.function.invalid_arguments {
                    _ if last && stop == Stop::Length => Some(CUT_BY_LIMIT),
                    Some(_) => Some(NOT_AN_OBJECT),
                    None => None,
                };
                let id = Some(call.id.wire().into_owned()).filter(|id| ids.insert(id.clone()));
                Block::ToolCall(
                    ToolCall {
                        id: id.unwrap_or_else(|| CallId::from_wire("").wire().into_owned()),
                        name: call.function.name.as_str().into(),
                        arguments: call.function.arguments.clone(),
                        invalid: invalid.map(Into::into),
                        native: item.map(Some).map(keep),
                    }
                    .storable(),
                )
            }
            _ => continue,
        });
    }
    Ok(priced(content, stop, response, model))
}

/// A filtered answer is paid for like any other. Its content is left to `Shown::settle`.
pub(super) fn filtered(response: &CompletionResponse, model: &Model) -> AssistantMessage {
    priced(Vec::new(), Stop::Cut, response, model)
}

fn priced(content: Vec<Block>, stop: Stop, response: &CompletionResponse, model: &Model) -> AssistantMessage {
    let usage = usage(response);
    let charge = crate::price::reported_charge(&response.raw["usage"], &response.raw["copilot_usage"]);
    let cost = model.facts.cost(usage, charge);
    AssistantMessage { content, model: model.name.clone(), stop, usage, cost }
}

/// Such an item would only double what is stored, and slow every later request.
fn restates_its_block(item: &Value) -> bool {
    const PLAIN: [&str; 6] = ["type", "id", "name", "text", "input", "function"];
    item.as_object().is_some_and(|fields| fields.keys().all(|key| PLAIN.contains(&&**key)))
}

fn stop(response: &CompletionResponse) -> Result<Stop, Fault> {
    match (response.finish_reason(), response.stop()) {
        (Some(FinishReason::ContentFilter), StopReason::Error(reason)) => Err(Fault::Filtered(reason)),
        (_, StopReason::Error(reason) | StopReason::Aborted(reason)) => Err(Fault::in_stream(reason)),
        (Some(FinishReason::Other(reason)), _) => unusual_stop(&reason),
        (_, StopReason::Length) => Ok(Stop::Length),
        _ => Ok(Stop::Finished),
    }
}

/// An unknown reason is a normal end, unless it is one of the ways in which servers say that they gave up.
fn unusual_stop(reason: &str) -> Result<Stop, Fault> {
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let body = format!("the answer ended with `{reason}`");
    if says(&["RECITATION", "sensitive"]) {
        Err(Fault::Filtered(reason.into()))
    } else if says(&["error", "abort", "insufficient", "MALFORMED", "_TOOL_CALL", "OTHER"]) {
        Err(Fault::in_stream(body))
    } else if says(&["MISSING_THOUGHT_SIGNATURE", "LANGUAGE"]) {
        Err(Fault::Refusal { status: None, body, wait: None, hopeless: true })
    } else if says(&["model_length", "max_tokens"]) {
        Ok(Stop::Length)
    } else {
        Ok(Stop::Finished)
    }
}

fn usage(CompletionResponse { usage, .. }: &CompletionResponse) -> Option<Usage> {
    let (input, output) = (usage.input_tokens.unwrap_or(0), usage.output_tokens.unwrap_or(0));
    (input > 0 || output > 0).then(|| Usage {
        input,
        output,
        cache_read: usage.cached_input_tokens.unwrap_or(0),
        cache_write: usage.cache_creation_input_tokens.unwrap_or(0),
        reasoning: usage.reasoning_tokens.unwrap_or(0),
    })
}

/// The deltas that have gone out.
#[derive(Default)]
pub(super) struct Shown {
    pub text: String,
    pub reasoning: String,
}

impl Shown {
    /// Makes `message` and the deltas agree, since a provider's last word on a block need not match what it streamed.
    /// Gives what is left to say.
    pub fn settle(self, message: &mut AssistantMessage) -> Vec<Update> {
        let mut rest = Vec::new();
        match message.reasoning().strip_prefix(&self.reasoning) {
            Some("") => {}
            Some(more) => rest.push(Update::Reasoning(more.into())),
            None => {
                message.content.retain(|block| !matches!(block, Block::Reasoning { .. }));
                message.content.insert(0, Block::Reasoning { text: self.reasoning, native: None });
            }
        }
        match message.text().strip_prefix(&self.text) {
            Some("") => {}
            Some(more) => rest.push(Update::Text(more.into())),
            None => {
                message.content.retain(|block| !matches!(block, Block::Text { .. }));
                let first_call = message.content.iter().position(|block| matches!(block, Block::ToolCall(_)));
                message.content.insert(first_call.unwrap_or(message.content.len()), Block::text(self.text));
            }
        }
        if message.stop == Stop::Finished && message.calls().next().is_none() && message.text().trim().is_empty() {
            rest.push(Update::Notice(format!("{} gave an empty answer", message.model)));
        }
        rest
    }
}
