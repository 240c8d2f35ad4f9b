//! Reads a Gemini response, streamed or whole. No frame marks the end, since more content can follow a finish reason.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::failure::RawError;
use crate::wire::answer::{Answer, Call};
use crate::wire::frames::{Decoder, Flow, check_for_error, parse};
use crate::wire::lenient::Text;

#[derive(Default)]
pub(in crate::wire) struct Stream {
    /// The latest part was a thought without a signature, so the next thought continues it.
    in_thought: bool,
    /// The latest call. It is held because its signature may arrive in a part of its own.
    call: Option<Call>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    candidates: Option<Vec<Candidate<'a>>>,
    usage_metadata: Option<&'a RawValue>,
    prompt_feedback: Option<PromptFeedback<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct PromptFeedback<'a> {
    block_reason: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    content: Option<Content<'a>>,
    finish_reason: Text<'a>,
    continuation_token: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: Option<Text<'a>>,
    thought: Option<bool>,
    thought_signature: Text<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: Text<'a>,
    name: Text<'a>,
    args: Option<&'a RawValue>,
}

impl Decoder for Stream {
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError> {
        let chunk: Chunk = parse(frame)?;
        answer.usage.add(chunk.usage_metadata);
        if chunk.error.is_some() || chunk.candidates.is_none() {
            check_for_error(frame)?;
        }
        match &*chunk.prompt_feedback.unwrap_or_default().block_reason {
            reason if reason.is_empty() || reason.ends_with("UNSPECIFIED") => {}
            "OTHER" => return Err(RawError::in_stream("the prompt was blocked for the reason `OTHER`")),
            reason => return Err(RawError::Filtered(reason.into())),
        }
        let Some(candidate) = chunk.candidates.iter().flatten().next() else { return Ok(Flow::More) };
        for part in candidate.content.iter().flat_map(|content| content.parts.iter().flatten()) {
            self.read_part(part, answer);
        }
        answer.end(&candidate.finish_reason);
        if &*candidate.finish_reason == "CONTINUATION" && !candidate.continuation_token.is_empty() {
            answer.continue_with(&candidate.continuation_token);
        }
        // A later `STOP` must not hide a failure.
        Ok(if matches!(&*candidate.finish_reason, "" | "STOP" | "MAX_TOKENS" | "CONTINUATION") {
            Flow::More
        } else {
            Flow::Done
        })
    }

    fn close(&mut self, answer: &mut Answer) {
        if std::mem::take(&mut self.in_thought) {
            answer.close_reasoning(Some(Value::Null));
        }
        if let Some(call) = self.call.take() {
            answer.call(call);
        }
    }

    fn open_calls(&self) -> Vec<&Call> {
        self.call.iter().collect()
    }
}

impl Stream {
    fn read_part(&mut self, part: &Part, answer: &mut Answer) {
        let signature = &*part.thought_signature;
        let item = (!signature.is_empty()).then(|| json!({"thoughtSignature": signature}));
        let text = part.text.as_deref().unwrap_or_default();
        if let Some(FunctionCall { id, name, args }) = &part.function_call {
            self.close(answer);
            answer.close_text(None);
            let arguments = args.map_or("", RawValue::get).into();
            self.call = Some(Call { id: id.to_string(), name: name.to_string(), arguments, item, ..Call::default() });
        } else if text.is_empty() && item.is_none() {
            // The part is empty, or holds something that cannot be shown, such as an image.
        } else if let Some(call) = self.call.as_mut().filter(|call| part.text.is_none() && call.item.is_none()) {
            call.item = item;
        } else if part.thought == Some(true) || (self.in_thought && part.text.is_none()) {
            if !self.in_thought {
                self.close(answer);
                answer.close_text(None);
            }
            answer.reasoning(text);
            self.in_thought = item.is_none();
            if item.is_some() {
                answer.close_reasoning(item);
            }
        } else {
            self.close(answer);
            answer.text(text);
            if item.is_some() {
                answer.close_text(item);
            }
        }
    }
}
