//! Tracks a subscriber's position in a session, and produces the events that bring the subscriber up to date.
//!
//! Deltas are not stored. A cursor records how many bytes of a message the subscriber has, and the rest is taken from
//! the draft or the finished entry. So a slow subscriber gets fewer, larger deltas, and no text is sent twice.

use std::fmt;
use std::str::FromStr;

use vantage_protocol::{EntryBody, EntryId, ErrorCode, Event, Problem, RunId, SessionEvent};
use vantage_store::Draft;

/// The largest size of one delta. An editor can draw this much in one frame.
const DELTA_BYTES: usize = 16 << 10;

/// A position in a session. Its text form is `seq`, or `seq.entry.reasoning.text` in the middle of a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    /// The number of the last stored event that the subscriber has.
    pub seq: u32,
    seen: Option<Seen>,
}

/// How many bytes of a message the subscriber has.
#[derive(Debug, Clone, PartialEq)]
struct Seen {
    entry: EntryId,
    reasoning: usize,
    text: usize,
}

impl Cursor {
    pub fn at(seq: u32) -> Self {
        Self { seq, seen: None }
    }

    /// Moves past a stored event.
    pub fn advance_past(&mut self, seq: u32, mut event: Event, out: &mut Vec<SessionEvent>) {
        if let Event::EntryAdded { entry } = &mut event {
            *entry = entry.without_media_data().map_or_else(|| entry.clone(), Into::into);
            match &entry.body {
                EntryBody::Assistant(message) => {
                    self.advance_to(&entry.run, &entry.id, &message.reasoning(), &message.text(), out)
                }
                _ => self.withdraw_draft(&entry.run, out),
            }
            self.seen = None;
        }
        self.seq = seq;
        self.emit(event, out);
    }

    /// Moves to the end of the message that is being streamed.
    pub fn follow(&mut self, draft: &Draft, out: &mut Vec<SessionEvent>) {
        self.advance_to(&draft.run, &draft.entry, &draft.reasoning, &draft.text, out);
    }

    fn advance_to(&mut self, run: &RunId, entry: &EntryId, reasoning: &str, text: &str, out: &mut Vec<SessionEvent>) {
        if self.seen.as_ref().is_some_and(|seen| seen.entry != *entry) {
            self.withdraw_draft(run, out);
        }
        let seen_reasoning = self.seen.as_ref().map_or(0, |seen| seen.reasoning);
        let seen_text = self.seen.as_ref().map_or(0, |seen| seen.text);
        let mut step = |reasoning: usize, text: usize, event: Event| {
            self.seen = Some(Seen { entry: entry.clone(), reasoning, text });
            self.emit(event, out);
        };
        let run = || run.clone();
        let entry = || entry.clone();
        // After a crash, the subscriber may have more text than was stored.
        let (Some(more_reasoning), Some(more_text)) = (reasoning.get(seen_reasoning..), text.get(seen_text..)) else {
            let reset =
                Event::EntryReset { run: run(), entry: entry(), text: text.into(), reasoning: reasoning.into() };
            return step(reasoning.len(), text.len(), reset);
        };
        for (delta, left) in split_into_deltas(more_reasoning) {
            step(
                reasoning.len() - left,
                seen_text,
                Event::ReasoningDelta { run: run(), entry: entry(), text: delta.into() },
            );
        }
        for (delta, left) in split_into_deltas(more_text) {
            step(
                reasoning.len(),
                text.len() - left,
                Event::TextDelta { run: run(), entry: entry(), text: delta.into() },
            );
        }
    }

    /// Tells the subscriber to discard a partial message that will never be finished.
    fn withdraw_draft(&mut self, run: &RunId, out: &mut Vec<SessionEvent>) {
        if let Some(Seen { entry, .. }) = self.seen.take() {
            self.emit(
                Event::EntryReset { run: run.clone(), entry, text: String::new(), reasoning: String::new() },
                out,
            );
        }
    }

    fn emit(&self, event: Event, out: &mut Vec<SessionEvent>) {
        out.push(SessionEvent { event, cursor: self.to_string() });
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.seen {
            Some(Seen { entry, reasoning, text }) => write!(f, "{}.{entry}.{reasoning}.{text}", self.seq),
            None => write!(f, "{}", self.seq),
        }
    }
}

impl FromStr for Cursor {
    type Err = Problem;

    fn from_str(written: &str) -> Result<Self, Problem> {
        let parse = || match written.split('.').collect::<Vec<_>>()[..] {
            [seq] => Some(Self::at(seq.parse().ok()?)),
            [seq, entry, reasoning, text] if entry.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                let seen = Seen {
                    entry: entry.to_owned().into(),
                    reasoning: reasoning.parse().ok()?,
                    text: text.parse().ok()?,
                };
                Some(Self { seq: seq.parse().ok()?, seen: Some(seen) })
            }
            _ => None,
        };
        parse().ok_or_else(|| unknown(written))
    }
}

pub fn unknown(cursor: impl fmt::Display) -> Problem {
    let detail =
        format!("`{cursor}` is not a position in this session. Pass the `cursor` of an event or a page, or 0 for all.");
    ErrorCode::InvalidRequest.because(detail)
}

/// Splits `text` into deltas. Each delta comes with the number of bytes that follow it.
fn split_into_deltas(mut text: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let delta;
        (delta, text) = text.split_at(text.floor_char_boundary(DELTA_BYTES));
        (!delta.is_empty()).then_some((delta, text.len()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_cursor_that_parses_leads_to_the_end_of_the_text(written in "[0-9](\\.[ab漢]?\\.[0-9]\\.[0-9])?", text in "[a漢]{1,6}") {
            let Ok(mut cursor) = written.parse::<Cursor>() else { return Ok(()) };
            prop_assert_eq!(cursor.to_string(), written);
            let draft = Draft { run: RunId::generate(), entry: "a".to_owned().into(), model: String::new(), reasoning: String::new(), text };
            cursor.follow(&draft, &mut Vec::new());
            prop_assert_eq!(cursor.seen.map(|seen| seen.text), Some(draft.text.len()));
        }
    }
}
