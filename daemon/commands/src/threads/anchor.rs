//! Finds a thread's lines in a later text.
//!
//! The fingerprint finds a first line that is unchanged, wherever it has moved. A comparison with the line hashes of the
//! original text finds lines that were edited, and the end of a range.

use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use vantage_changes::text::Chunk;
use vantage_protocol::LineRange;
use vantage_secrets::Filter;

use crate::location::{Fingerprint, Lines};

const NEARBY_LINES: usize = 12;
const EXCERPT_BYTES: usize = 8000;
const LINE_BYTES: usize = 400;

/// Anchors are stored, so the serialised names of the fields must stay.
#[derive(Clone, Serialize, Deserialize)]
pub struct Anchor {
    pub start: Fingerprint,
    /// The number of lines after the first.
    #[serde(default)]
    pub more_lines: usize,
    /// The original lines and the lines around them, as `excerpt` writes them.
    #[serde(default)]
    pub(super) excerpt: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub range: LineRange,
    pub state: LineState,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum LineState {
    Unchanged,
    Edited,
    Gone,
}

impl From<Fingerprint> for Anchor {
    fn from(start: Fingerprint) -> Self {
        Self { start, more_lines: 0, excerpt: None }
    }
}

impl Anchor {
    pub(super) fn of(lines: &Lines, range: LineRange) -> Self {
        Self { more_lines: range.end.saturating_sub(range.start), ..Fingerprint::of(lines, range.start).into() }
    }

    /// The position of lines that are not in the text at all.
    pub(super) fn original(&self) -> Position {
        let range = LineRange { start: self.start.line, end: self.start.line + self.more_lines };
        Position { range, state: LineState::Gone }
    }

    /// The original lines, in the form that `excerpt` writes.
    pub(super) fn original_code(self) -> String {
        self.excerpt.unwrap_or_else(|| format!(">{}\t{}\n", self.start.line, self.start.anchor))
    }

    /// `changes` are the differences between the original text and `lines`, if the original's hashes are stored.
    pub(super) fn find(&self, lines: &Lines, changes: Option<&[Chunk]>) -> Position {
        let followed = changes.map(|changes| self.follow(changes));
        match (self.start.find(lines), followed) {
            (Some(start), Some(followed)) if followed.range.start == start && followed.state != LineState::Gone => {
                followed
            }
            (Some(start), _) => {
                let end = (start + self.more_lines).min(lines.count());
                Position { range: LineRange { start, end }, state: LineState::Unchanged }
            }
            (None, Some(followed)) => followed,
            (None, None) => self.original(),
        }
    }

    fn follow(&self, changes: &[Chunk]) -> Position {
        let first = self.start.line.saturating_sub(1);
        let last = first + self.more_lines;
        let start = follow_line(changes, first).start;
        let end = follow_line(changes, last).end;
        let is_edited = changes.iter().any(|chunk| chunk.old.start <= last && chunk.old.end > first);
        let state = match is_edited {
            _ if end <= start => LineState::Gone,
            true => LineState::Edited,
            false => LineState::Unchanged,
        };
        Position { range: LineRange { start: start + 1, end: end.max(start + 1) }, state }
    }
}

/// Returns the lines that a line has become. All numbers count from 0. The range is empty for a deleted line.
fn follow_line(changes: &[Chunk], line: usize) -> Range<usize> {
    let Some(Chunk { old, new }) = changes[..changes.partition_point(|chunk| chunk.old.start <= line)].last() else {
        return line..line + 1;
    };
    if line >= old.end {
        let moved = line - old.end + new.end;
        return moved..moved + 1;
    }
    if new.is_empty() {
        return new.clone();
    }
    let start = (new.start + line - old.start).min(new.end - 1);
    start..if line + 1 == old.end { new.end } else { start + 1 }
}

/// Lists the lines of `range` with a `>` before each, amid the lines around them. Secrets are masked.
pub(super) fn excerpt(lines: &Lines, range: LineRange, filter: &Filter) -> String {
    let shown = range.start.saturating_sub(NEARBY_LINES)..=range.end + NEARBY_LINES;
    let mut listing = String::new();
    for (number, line) in lines.numbered().filter(|(number, _)| shown.contains(number)) {
        if listing.len() > EXCERPT_BYTES {
            listing.push_str("…\n");
            break;
        }
        let mark = if (range.start..=range.end).contains(&number) { '>' } else { ' ' };
        let _ = writeln!(listing, "{mark}{number}\t{}", short_line(line, filter));
    }
    listing
}

/// Masks a line, and then shortens it. In the other order, the start of a secret would not be recognised.
pub(super) fn short_line(line: &str, filter: &Filter) -> String {
    let line = filter.mask(line);
    if line.len() > LINE_BYTES { format!("{}…", &line[..line.floor_char_boundary(LINE_BYTES)]) } else { line.into() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::location::LineHashes;
    use crate::location::tests::seeded;

    fn find(before: &str, start: usize, end: usize, after: &str) -> Position {
        let [before, after] = [before, after].map(Lines::new);
        let changes = LineHashes::of(&before).changes_to(&LineHashes::of(&after));
        Anchor::of(&before, LineRange { start, end }).find(&after, Some(&changes))
    }

    #[test]
    fn lines_are_followed_through_edits() {
        let before = "one\ntwo\nthree\nfour\nfive\n";
        for (start, end, after, expected) in [
            (2, 3, "zero\none\ntwo\nthree\nfour\nfive\n", (3, 4, LineState::Unchanged)),
            (2, 3, "one\ntwo\nnew\nthree\nfour\nfive\n", (2, 4, LineState::Edited)),
            (2, 2, "zero\none\nTWO\nmore\nthree\nfour\nfive\n", (3, 4, LineState::Edited)),
            (2, 3, "one\nthree\nfour\nfive\n", (2, 2, LineState::Edited)),
            (2, 3, "one\nfour\nfive\n", (2, 2, LineState::Gone)),
            (1, 2, "three\nfour\nfive\none\ntwo\n", (4, 5, LineState::Unchanged)),
            (2, 2, "\u{feff}one\r\n  two\r\nthree\r\n", (2, 2, LineState::Unchanged)),
        ] {
            let Position { range, state } = find(before, start, end, after);
            assert_eq!((range.start, range.end, state), expected, "{after:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn lines_that_are_found_exist(before in "([a-d]?\n){1,12}", after in "([a-d]?\n){0,12}", a in 0..12usize, b in 0..12usize) {
            let count = before.lines().count();
            let [start, end] = [(a % count).min(b % count) + 1, (a % count).max(b % count) + 1];
            let Position { range, state } = find(&before, start, end, &after);
            prop_assert!(1 <= range.start && range.start <= range.end);
            prop_assert!(state == LineState::Gone || range.end <= after.lines().count());
            let same = find(&before, start, end, &before);
            prop_assert_eq!(same, Position { range: LineRange { start, end }, state: LineState::Unchanged });
        }
    }
}
