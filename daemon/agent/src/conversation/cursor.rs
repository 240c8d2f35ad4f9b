//! A watcher's place in a session, and the events that take it from there to the present.
//!
//! Deltas are not stored. A cursor says how much of which message its watcher has, and the rest is cut from the draft or
//! the finished entry. So deltas merge by themselves when a watcher lags, and no text is ever sent twice.

use std::fmt;
use std::str::FromStr;

use vantage_protocol::{EntryBody, EntryId, ErrorCode, Event, Problem, RunId, SessionEvent};
use vantage_store::Draft;

/// An editor draws this much within a frame.
const DELTA_BYTES: usize = 16 << 10;

/// Written `seq`, or `seq.entry.reasoning.text` in the middle of a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    /// The last stored event that the watcher has.
    pub seq: u32,
    seen: Option<Seen>,
}

/// How many bytes of a message the watcher has.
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
    pub fn pass(&mut self, seq: u32, mut event: Event, out: &mut Vec<SessionEvent>) {
        if let Event::EntryAdded { entry } = &mut event {
            *entry = entry.without_media_data().map_or_else(|| entry.clone(), Into::into);
            match &entry.body {
                EntryBody::Assistant(message) => {
                    self.reach(&entry.run, &entry.id, &message.reasoning(), &message.text(), out)
                }
                _ => self.withdraw_draft(&entry.run, out),
            }
            self.seen = None;
        }
        self.seq = seq;
        self.emit(event, out);
    }

    /// Moves to the end of the message in flight.
    pub fn follow(&mut self, draft: &Draft, out: &mut Vec<SessionEvent>) {
        self.reach(&draft.run, &draft.entry, &draft.reasoning, &draft.text, out);
    }

    fn reach(&mut self, run: &RunId, entry: &EntryId, reasoning: &str, text: &str, out: &mut Vec<SessionEvent>) {
        if self.seen.as_ref().is_some_and(|seen| seen.entry != *entry) {
            self.withdraw_draft(run, out);
        }
        let had = self.seen.as_ref().map_or((0, 0), |seen| (seen.reasoning, seen.text));
        let mut step = |reasoning: usize, text: usize, event: Event| {
            self.seen = Some(Seen { entry: entry.clone(), reasoning, text });
            self.emit(event, out);
        };
        let (run, entry) = (|| run.clone(), || entry.clone());
        // After a crash the watcher may have more than was stored.
        let (Some(more_reasoning), Some(more_text)) = (reasoning.get(had.0..), text.get(had.1..)) else {
            let reset =
                Event::EntryReset { run: run(), entry: entry(), text: text.into(), reasoning: reasoning.into() };
            return step(reasoning.len(), text.len(), reset);
        };
        for (piece, left) in pieces(more_reasoning) {
            step(
                reasoning.len() - left,
                had.1,
                Event::ReasoningDelta { run: run(), entry: entry(), text: piece.into() },
            );
        }
        for (piece, left) in pieces(more_text) {
            step(
                reasoning.len(),
                text.len() - left,
                Event::TextDelta { run: run(), entry: entry(), text: piece.into() },
            );
        }
    }

    /// Withdraws the part of a message that the watcher has and that will never be finished.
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
        format!("`{cursor}` is no place in this session. Pass the `cursor` of an event or a page, or 0 for all.");
    ErrorCode::InvalidRequest.because(detail)
}

/// Each with the number of bytes that follow it.
fn pieces(mut text: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(DELTA_BYTES));
        (!piece.is_empty()).then_some((piece, text.len()))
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
