//! Tracks a subscriber's position in a session, and produces the events that bring the subscriber up to date.
//!
//! Deltas are not stored. A cursor records how many bytes of a message the subscriber has, and the rest is taken from
//! the draft or the finished entry. So a slow subscriber gets fewer, larger deltas, and no text is sent twice. Events
//! are made one at a time, so that nothing is prepared for a subscriber that has stopped reading.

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

    /// Returns the next event on the way past a stored event: a missing piece of its message, or else the event itself.
    pub fn step_towards(&mut self, seq: u32, event: &Event) -> SessionEvent {
        let mut event = event.clone();
        if let Event::EntryAdded { entry } = &mut event {
            let missing = match &entry.body {
                EntryBody::Assistant(message) => {
                    let reasoning: Vec<_> = message.reasoning_parts().collect();
                    self.next_delta(&entry.run, &entry.id, &reasoning, &Vec::from_iter(message.text_parts()))
                }
                _ => self.withdraw_draft(&entry.run),
            };
            if let Some(missing) = missing {
                return self.stamp(missing);
            }
            *entry = entry.without_media_data().map_or_else(|| entry.clone(), Into::into);
            self.seen = None;
        }
        self.seq = seq;
        self.stamp(event)
    }

    /// Returns the next piece of the message that is being streamed, if the subscriber lacks any.
    pub fn follow(&mut self, draft: &Draft) -> Option<SessionEvent> {
        self.next_delta(&draft.run, &draft.entry, &[&draft.reasoning], &[&draft.text]).map(|delta| self.stamp(delta))
    }

    pub fn stamp(&self, event: Event) -> SessionEvent {
        SessionEvent { event, cursor: self.to_string() }
    }

    /// The message's reasoning and its text are each given in parts.
    fn next_delta(&mut self, run: &RunId, entry: &EntryId, reasoning: &[&str], text: &[&str]) -> Option<Event> {
        if self.seen.as_ref().is_some_and(|seen| seen.entry != *entry) {
            return self.withdraw_draft(run);
        }
        let mut seen = self.seen.clone().unwrap_or_else(|| Seen { entry: entry.clone(), reasoning: 0, text: 0 });
        let run = run.clone();
        let entry = entry.clone();
        let event = match (delta_after(reasoning, seen.reasoning), delta_after(text, seen.text)) {
            (Some(""), Some("")) => return None,
            (Some(""), Some(delta)) => {
                seen.text += delta.len();
                Event::TextDelta { run, entry, text: delta.into() }
            }
            (Some(delta), Some(_)) => {
                seen.reasoning += delta.len();
                Event::ReasoningDelta { run, entry, text: delta.into() }
            }
            // After a crash, the subscriber may have more text than was stored.
            _ => {
                let reasoning = reasoning.concat();
                let text = text.concat();
                seen.reasoning = reasoning.len();
                seen.text = text.len();
                Event::EntryReset { run, entry, text, reasoning }
            }
        };
        self.seen = Some(seen);
        Some(event)
    }

    /// Tells the subscriber to discard a partial message that will never be finished.
    fn withdraw_draft(&mut self, run: &RunId) -> Option<Event> {
        let Seen { entry, .. } = self.seen.take()?;
        Some(Event::EntryReset { run: run.clone(), entry, text: String::new(), reasoning: String::new() })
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

/// Returns the delta that follows the first `skipped` bytes of the parts. It is empty at their end. Returns `None` if
/// `skipped` is past the end, or inside a character.
fn delta_after<'a>(parts: &[&'a str], mut skipped: usize) -> Option<&'a str> {
    for part in parts {
        if skipped < part.len() {
            let rest = part.get(skipped..)?;
            return Some(&rest[..rest.floor_char_boundary(DELTA_BYTES)]);
        }
        skipped -= part.len();
    }
    (skipped == 0).then_some("")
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
            while cursor.follow(&draft).is_some() {}
            prop_assert_eq!(cursor.seen.map(|seen| seen.text), Some(draft.text.len()));
        }
    }
}
