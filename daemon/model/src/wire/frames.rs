//! Mends the frames of servers that bend their format, and finds the errors among them, before rig reads them.

use serde_json::Value;

use super::chunks::Chunks;
use crate::failure::Fault;

/// A frame with none of these is not worth parsing twice.
const MARKS: &[&str] =
    &["\"error\"", "\"msg\"", "tool_calls", "message_delta", "\"ping\"", "blockReason", "x_groq", "_exceeded", "true"];
const WINDOW_FULL: &str = "model_context_window_exceeded";

#[derive(Default)]
pub(super) struct Mender {
    chunks: Chunks,
    /// The first half of a character whose second may be in the next frame.
    surrogate: Option<u16>,
    /// Anthropic's `message_delta`. rig would stop reading there, but an error may follow.
    held: Option<String>,
}

impl Mender {
    /// The frames that rig can have now.
    pub fn mend(&mut self, mut frame: String) -> Result<[Option<String>; 2], Fault> {
        // A bare word, such as `ping`, only keeps the connection alive.
        if frame.trim().chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
            return Ok([None, None]);
        }
        if frame.contains("\\ud") || frame.contains("\\uD") {
            frame = self.join_surrogates(&frame);
        }
        let parsed = MARKS.iter().any(|mark| frame.contains(mark)).then(|| serde_json::from_str::<Value>(&frame));
        let Some(Ok(mut chunk)) = parsed else { return Ok([self.release(), Some(frame)]) };
        if let Some(fault) = fault(&chunk) {
            return Err(fault);
        }
        self.chunks.mend(&mut chunk);
        if chunk["usage"].is_null() && chunk["x_groq"]["usage"].is_object() {
            chunk["usage"] = chunk["x_groq"]["usage"].clone();
        }
        if chunk["done"] == true && chunk["done_reason"].is_null() {
            chunk["done_reason"] = "stop".into();
        }
        Ok(match chunk["type"].as_str() {
            Some("ping") => [None, None],
            Some("message_delta") => [self.held.replace(frame), None],
            _ => [self.release(), Some(chunk.to_string())],
        })
    }

    /// What rig has yet to get when the frames end.
    pub fn release(&mut self) -> Option<String> {
        self.held.take()
    }

    fn join_surrogates(&mut self, mut rest: &str) -> String {
        let mut joined = String::new();
        while let Some(at) = rest.find('\\') {
            joined.push_str(&rest[..at]);
            rest = &rest[at..];
            let unit = rest.strip_prefix("\\u").and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
            let (escape, after) = rest.split_at(match unit {
                Some(_) => 6,
                None if rest.starts_with("\\\\") => 2,
                None => 1,
            });
            match unit {
                Some(0xD800..0xDC00) => self.surrogate = unit,
                Some(low @ 0xDC00..0xE000) => {
                    let units: Vec<_> = self.surrogate.take().into_iter().chain([low]).collect();
                    joined.push_str(&String::from_utf16_lossy(&units));
                }
                _ => joined.push_str(escape),
            }
            rest = after;
        }
        joined + rest
    }
}

/// rig overlooks some of these, and logs others with whatever secret they echo.
fn fault(chunk: &Value) -> Option<Fault> {
    let choice = &chunk["choices"][0];
    let error = [&chunk["error"], &choice["error"], &chunk[0]["error"]].into_iter().find(|error| {
        error.as_object().is_some_and(|it| !it.is_empty()) || error.as_str().is_some_and(|it| !it.is_empty())
    });
    if let Some(error) = error {
        return Some(Fault::in_stream(error.as_str().map_or_else(|| error.to_string(), Into::into)));
    }
    if chunk["object"] == "error" || (chunk["msg"].is_string() && chunk["choices"].is_null()) {
        return Some(Fault::in_stream(chunk.to_string()));
    }
    // rig takes this for the output limit, which has another remedy.
    if chunk["delta"]["stop_reason"] == WINDOW_FULL || choice["finish_reason"] == WINDOW_FULL {
        return Some(Fault::in_stream("the answer filled the context window"));
    }
    let blocked = chunk["promptFeedback"]["blockReason"].as_str()?;
    (blocked != "OTHER" && !blocked.ends_with("UNSPECIFIED")).then(|| Fault::Filtered(blocked.into()))
}
