//! Finding the line that a number and an anchor mean. When in doubt, it finds none.

use std::fmt;

use vantage_protocol::LineRange;

/// A shorter piece of a line says too little to overrule a number.
const TELLING_PIECE: usize = 8;
/// A shorter line, such as `end`, is more likely a twin of one that was deleted than that line in a new place.
const TELLING_LINE: usize = 5;
const LISTED_TWINS: usize = 10;

/// The lines of a text, or some of them, under their numbers. Two lines are the same if their words are.
#[derive(Default)]
pub struct Lines {
    skipped: usize,
    lines: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Miss {
    NoAnchor,
    Absent,
    /// It is at these lines, and not at the one that was given.
    Ambiguous(Vec<usize>),
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAnchor => f.write_str("the anchor is blank"),
            Self::Absent => f.write_str("no line there has the anchor's text"),
            Self::Ambiguous(lines) => {
                let lines: Vec<_> = lines.iter().take(LISTED_TWINS).map(usize::to_string).collect();
                write!(f, "the anchor is not at that line, but at several others: {}", lines.join(", "))
            }
        }
    }
}

impl Lines {
    pub fn new(text: &str) -> Self {
        Self { skipped: 0, lines: text.trim_start_matches('\u{feff}').lines().map(Into::into).collect() }
    }

    pub fn within(&self, LineRange { start, end }: LineRange) -> Self {
        let kept = self.numbered().filter(|(line, _)| (start..=end).contains(line));
        Self { skipped: start.saturating_sub(1).max(self.skipped), lines: kept.map(|(_, text)| text.into()).collect() }
    }

    pub fn into_vec(self) -> Vec<String> {
        self.lines
    }

    /// The text of a line, trimmed. Empty if there is no such line.
    pub fn anchor(&self, line: usize) -> &str {
        self.get(line).unwrap_or_default().trim()
    }

    /// `line` if it has the anchor's text, or else the only line that has. Without an anchor, the number is trusted.
    pub fn find(&self, line: usize, anchor: &str) -> Result<usize, Miss> {
        let wanted: Vec<_> = anchor.trim().lines().collect();
        if wanted.is_empty() {
            return self.get(line).map(|_| line).ok_or(Miss::NoAnchor);
        }
        let starts_at = |at: usize| {
            wanted
                .iter()
                .enumerate()
                .all(|(offset, wanted)| self.get(at.saturating_add(offset)).is_some_and(|text| same(text, wanted)))
        };
        if starts_at(line) {
            return Ok(line);
        }
        choose(line, self.numbered().map(|(at, _)| at).filter(|at| starts_at(*at)).collect())
    }

    /// Like `find`, in a text that may have changed since the anchor was written down.
    pub fn follow(&self, line: usize, anchor: &str) -> Option<usize> {
        self.find(line, anchor).ok().filter(|found| *found == line || anchor.trim().len() >= TELLING_LINE)
    }

    /// Like `find`, for what a model submits: it has to give an anchor, and may have copied only a piece of the line.
    pub fn check(&self, line: usize, anchor: &str) -> Result<usize, Miss> {
        let piece = anchor.trim();
        if piece.is_empty() {
            return Err(Miss::NoAnchor);
        }
        match self.find(line, piece) {
            Err(Miss::Absent) => {
                let holds =
                    |(at, text): &(usize, &str)| text.contains(piece) && (*at == line || piece.len() >= TELLING_PIECE);
                choose(line, self.numbered().filter(holds).map(|(at, _)| at).collect())
            }
            found => found,
        }
    }

    pub fn numbered(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.skipped + 1..).zip(self.lines.iter().map(String::as_str))
    }

    pub(super) fn get(&self, line: usize) -> Option<&str> {
        self.lines.get(line.checked_sub(self.skipped + 1)?).map(String::as_str)
    }
}

pub(super) fn same(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}

fn choose(line: usize, candidates: Vec<usize>) -> Result<usize, Miss> {
    match candidates[..] {
        _ if candidates.contains(&line) => Ok(line),
        [only] => Ok(only),
        [] => Err(Miss::Absent),
        _ => Err(Miss::Ambiguous(candidates)),
    }
}
