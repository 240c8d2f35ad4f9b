//! Cuts the body of an answer into frames.

use rig_core::http_client::framing::{NdjsonFramer, SseFramer};
use serde_json::json;

pub(super) enum Framer {
    Events(Events),
    Lines(NdjsonFramer),
    /// A server that does not stream, or that sends an error with status 200.
    Whole(Vec<u8>),
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut frames = Vec::new();
        // rig's framers shift their whole buffer for each line, which is quadratic on a burst.
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            match self {
                Self::Events(events) => events.push(line, &mut frames),
                Self::Lines(framer) => {
                    frames.extend(framer.push(line).map(|line| String::from_utf8_lossy(&line).into()))
                }
                Self::Whole(body) => body.extend_from_slice(line),
            }
        }
        frames
    }

    pub fn finish(&mut self) -> Vec<String> {
        match self {
            Self::Whole(body) => vec![String::from_utf8_lossy(body).into()],
            Self::Events(events) => events.finish(),
            Self::Lines(_) => self.push(b"\n\n"),
        }
    }

    pub fn pending(&self) -> usize {
        match self {
            Self::Events(events) => events.framer.pending().max(events.stray.len()),
            Self::Lines(framer) => framer.pending(),
            Self::Whole(body) => body.len(),
        }
    }
}

#[derive(Default)]
pub(super) struct Events {
    framer: SseFramer,
    /// The current line, or everything since a line that began bare JSON, as Gemini's late errors do.
    stray: Vec<u8>,
}

impl Events {
    /// Takes at most one line. An error that only the framing marks as one gets the usual envelope.
    fn push(&mut self, line: &[u8], frames: &mut Vec<String>) {
        let error = |text: &str| json!({"error": text.trim()}).to_string();
        frames.extend(self.framer.push(line).map(|it| if it.event == "error" { error(&it.data) } else { it.data }));
        self.stray.extend_from_slice(line);
        if line.ends_with(b"\n") && !self.stray.starts_with(b"{") {
            // llama.cpp has a field of its own.
            frames.extend(self.stray.strip_prefix(b"error:").map(|text| error(&String::from_utf8_lossy(text))));
            self.stray.clear();
        }
    }

    fn finish(&mut self) -> Vec<String> {
        let mut frames = Vec::new();
        self.push(b"\n\n", &mut frames);
        frames.push(String::from_utf8_lossy(&self.stray).into());
        frames
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn frames_do_not_depend_on_where_the_bytes_are_cut(body in "(data: ?|event: error|error:|: |\n|\r\n|[{}a漢]){0,30}", size in 1..8usize) {
            let frames = |size: usize| {
                let mut framer = Framer::Events(Events::default());
                let mut frames: Vec<_> = body.as_bytes().chunks(size).flat_map(|bytes| framer.push(bytes)).collect();
                frames.extend(framer.finish());
                frames
            };
            prop_assert_eq!(frames(size), frames(usize::MAX));
        }
    }
}
