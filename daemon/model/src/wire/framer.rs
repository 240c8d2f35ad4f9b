//! Splits a response body into frames: the data of server-sent events, lines of JSON, or one whole JSON document.

use memchr::memchr2;
use serde_json::json;

use crate::failure::RawError;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Receives each frame. An error stops the framer.
type OnFrame<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), RawError>;

#[derive(Default)]
pub(super) struct Framer {
    /// Each line is a frame, as in Ollama's format.
    by_line: bool,
    /// The start of a line whose end has not arrived.
    partial_line: Vec<u8>,
    /// The last byte was a carriage return, so a line feed that follows ends no further line.
    after_return: bool,
    event_data: Vec<u8>,
    event_is_error: bool,
    /// JSON outside any event. It is the answer of a server that does not stream, or one of Gemini's late errors.
    document: Vec<u8>,
}

impl Framer {
    pub fn new(by_line: bool) -> Self {
        Self { by_line, ..Self::default() }
    }

    pub fn push(&mut self, mut bytes: &[u8], on_frame: OnFrame) -> Result<(), RawError> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr2(b'\n', b'\r', bytes) else {
                self.partial_line.extend_from_slice(bytes);
                break;
            };
            self.after_return = bytes[end] == b'\r';
            if self.partial_line.is_empty() {
                self.line(&bytes[..end], on_frame)?;
            } else {
                let mut line = std::mem::take(&mut self.partial_line);
                line.extend_from_slice(&bytes[..end]);
                self.line(&line, on_frame)?;
            }
            bytes = &bytes[end + 1..];
        }
        Ok(())
    }

    /// Passes on what is left when the body ends.
    pub fn finish(&mut self, on_frame: OnFrame) -> Result<(), RawError> {
        self.push(b"\r\n\n", on_frame)?;
        if self.document.is_empty() { Ok(()) } else { on_frame(&self.document) }
    }

    /// The number of bytes that are not yet part of a complete frame.
    pub fn pending(&self) -> usize {
        self.partial_line.len() + self.event_data.len() + self.document.len()
    }

    fn line(&mut self, line: &[u8], on_frame: OnFrame) -> Result<(), RawError> {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        if self.by_line {
            return on_frame(line);
        }
        if line.is_empty() {
            return self.end_event(on_frame);
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.event_data.extend_from_slice(data);
            self.event_data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.event_is_error = name.trim_ascii() == b"error";
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // llama.cpp sends errors in a field of their own.
            return on_frame(&error_frame(error));
        } else if !self.document.is_empty() || matches!(line.trim_ascii_start().first(), Some(b'{' | b'[')) {
            self.document.extend_from_slice(line);
            self.document.push(b'\n');
        }
        Ok(())
    }

    fn end_event(&mut self, on_frame: OnFrame) -> Result<(), RawError> {
        let result = match std::mem::take(&mut self.event_is_error) {
            _ if self.event_data.is_empty() => Ok(()),
            true => on_frame(&error_frame(&self.event_data)),
            false => on_frame(&self.event_data),
        };
        self.event_data.clear();
        result
    }
}

/// Wraps an error that only the framing marks as one, so that the decoders see it in the usual form.
fn error_frame(text: &[u8]) -> Vec<u8> {
    json!({"error": String::from_utf8_lossy(text.trim_ascii())}).to_string().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frames(body: &str, chunk_size: usize) -> Vec<String> {
        let mut frames = Vec::new();
        let mut on_frame = |frame: &[u8]| {
            frames.push(String::from_utf8_lossy(frame).trim().to_owned());
            Ok(())
        };
        let mut framer = Framer::new(false);
        assert!(body.as_bytes().chunks(chunk_size).all(|bytes| framer.push(bytes, &mut on_frame).is_ok()));
        assert!(framer.finish(&mut on_frame).is_ok());
        frames
    }

    #[test]
    fn every_kind_of_line_ending_gives_the_same_frames() {
        for ending in ["\n", "\r\n", "\r"] {
            let body = "\u{feff}data: a\n\n: comment\nevent: x\ndata:b\ndata:c\n\n {\n}".replace('\n', ending);
            assert_eq!(frames(&body, 1), ["a", "b\nc", "{\n}"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn frames_do_not_depend_on_where_the_bytes_are_cut(body in "(data: ?|event: error|error:|: |\n|\r|[{}a漢]){0,30}", size in 1..8usize) {
            prop_assert_eq!(frames(&body, size), frames(&body, usize::MAX));
        }
    }
}
