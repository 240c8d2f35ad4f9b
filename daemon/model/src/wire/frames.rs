//! Passes the frames of a response to the decoder of its format, and handles what is the same in every format.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use vantage_config::Api;
use vantage_protocol::ErrorCode;

use super::answer::{Answer, Call};
use super::framer::Framer;
use crate::failure::RawError;

const MAX_FRAME_BYTES: usize = 64 << 20;
const MAX_RESPONSE_BYTES: usize = 256 << 20;

/// Reads the responses of one wire format.
pub(super) trait Decoder: Send {
    /// Reads one frame, which is a JSON object.
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError>;

    /// Adds to the answer what the decoder still holds when the response ends.
    fn close(&mut self, answer: &mut Answer);

    /// The calls that have begun and that the answer does not have yet. Some formats send each call whole.
    fn open_calls(&self) -> Vec<&Call> {
        Vec::new()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    More,
    /// The response has ended, even if the server keeps the connection open.
    Done,
}

pub(super) struct FrameReader {
    framer: Framer,
    received: usize,
    frames: Frames,
}

struct Frames {
    decoder: Box<dyn Decoder>,
    flow: Flow,
    /// The first half of a character whose second half may be in the next frame.
    surrogate: Option<u16>,
}

/// Parses a frame into the struct of its format.
pub(super) fn parse<'a, T: Deserialize<'a>>(frame: &'a str) -> Result<T, RawError> {
    serde_json::from_str(frame).or_else(|error| {
        check_for_error(frame)?;
        Err(RawError::in_stream(format!("a part of the answer cannot be read: {error}")))
    })
}

/// Fails if the frame is an error in any of the forms that servers use. It parses the frame again, so a decoder calls
/// it only for a frame that has an `error` field or none of the usual fields.
pub(super) fn check_for_error(frame: &str) -> Result<(), RawError> {
    let Ok(frame) = serde_json::from_str::<Value>(frame) else { return Ok(()) };
    for error in [&frame["error"], &frame["choices"][0]["error"], &frame["response"]["error"]] {
        match error {
            Value::String(text) if !text.is_empty() => return Err(RawError::in_stream(text)),
            Value::Object(fields) if !fields.is_empty() => return Err(RawError::in_stream(error.to_string())),
            _ => {}
        }
    }
    let is_error = frame["object"] == "error" || frame["type"] == "error";
    if is_error || (frame["msg"].is_string() && frame["choices"].is_null()) {
        return Err(RawError::in_stream(frame.to_string()));
    }
    Ok(())
}

impl FrameReader {
    pub fn new(api: Api, decoder: Box<dyn Decoder>) -> Self {
        let frames = Frames { decoder, flow: Flow::More, surrogate: None };
        Self { framer: Framer::new(api == Api::Ollama), received: 0, frames }
    }

    pub fn push(&mut self, bytes: &[u8], answer: &mut Answer) -> Result<(), RawError> {
        self.received += bytes.len();
        if self.received > MAX_RESPONSE_BYTES {
            let limit = MAX_RESPONSE_BYTES >> 20;
            let detail = format!("The answer's stream is over the limit of {limit} MiB, so it was stopped.");
            return Err(ErrorCode::OutputLimit.because(detail).into());
        }
        if self.framer.pending() > MAX_FRAME_BYTES {
            return Err(RawError::WrongFormat);
        }
        self.framer.push(bytes, &mut |frame| self.frames.read(frame, answer))
    }

    /// Reads what is left when the body ends.
    pub fn finish(&mut self, answer: &mut Answer) -> Result<(), RawError> {
        self.framer.finish(&mut |frame| self.frames.read(frame, answer))
    }

    pub fn open_calls(&self) -> Vec<&Call> {
        self.frames.decoder.open_calls()
    }

    pub fn is_done(&self) -> bool {
        self.frames.flow == Flow::Done
    }

    pub fn close(mut self, answer: &mut Answer) {
        self.frames.decoder.close(answer);
    }
}

impl Frames {
    fn read(&mut self, frame: &[u8], answer: &mut Answer) -> Result<(), RawError> {
        if self.flow == Flow::Done {
            return Ok(());
        }
        let frame = frame.trim_ascii();
        let mut frame = str::from_utf8(frame).map_or_else(|_| String::from_utf8_lossy(frame), Cow::Borrowed);
        if frame.contains("\\ud") || frame.contains("\\uD") {
            frame = self.join_surrogates(&frame).into();
        }
        if frame == "[DONE]" {
            self.flow = Flow::Done;
        } else if frame.starts_with('[') {
            // Without server-sent events, Gemini sends all its frames in one array.
            for element in parse::<Vec<&RawValue>>(&frame)? {
                self.flow = self.decoder.read(element.get(), answer)?;
            }
        } else if !is_keep_alive(&frame) {
            self.flow = self.decoder.read(&frame, answer)?;
        }
        Ok(())
    }

    /// Replaces escaped surrogate pairs with their characters, also when a server splits a pair over two frames.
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

/// An empty frame or a bare word, such as `ping`, only keeps the connection open.
fn is_keep_alive(frame: &str) -> bool {
    frame.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
}
