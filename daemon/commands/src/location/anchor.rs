//! Finds the line that a number and an anchor refer to. When in doubt, no line is found.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use vantage_protocol::LineRange;

/// A part of a line must have this many bytes to overrule the line number.
const MIN_PARTIAL_ANCHOR: usize = 8;
/// A line must have this many bytes to be followed to a new place. A short line such as `end` is probably another one.
const MIN_MOVED_ANCHOR: usize = 5;
const LISTED_MATCHES: usize = 10;

/// The numbered lines of a text, or of a part of it. Lines are compared by their words, ignoring white space.
#[derive(Default)]
pub struct Lines {
    lines_before: usize,
    lines: Vec<String>,
    /// The numbers of the lines that have each sequence of words. It is built at its first use.
    by_words: OnceLock<HashMap<String, Vec<usize>>>,
}

#[derive(Debug, PartialEq)]
pub enum AnchorError {
    NoAnchor,
    Absent,
    /// The anchor is at these lines, and not at the line that was given.
    Ambiguous(Vec<usize>),
}

impl fmt::Display for AnchorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAnchor => f.write_str("the anchor is blank"),
            Self::Absent => f.write_str("no line there has the anchor's text"),
            Self::Ambiguous(lines) => {
                let lines: Vec<_> = lines.iter().take(LISTED_MATCHES).map(usize::to_string).collect();
                write!(f, "the anchor is not at that line, but at several others: {}", lines.join(", "))
            }
        }
    }
}

impl Lines {
    pub fn new(text: &str) -> Self {
        Self {
            lines_before: 0,
            lines: text.trim_start_matches('\u{feff}').lines().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn within(&self, LineRange { start, end }: LineRange) -> Self {
        let kept = self.numbered().filter(|(line, _)| (start..=end).contains(line));
        Self {
            lines_before: start.saturating_sub(1).max(self.lines_before),
            lines: kept.map(|(_, text)| text.into()).collect(),
            ..Self::default()
        }
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    pub fn into_vec(self) -> Vec<String> {
        self.lines
    }

    /// The text of a line, trimmed. Empty if there is no such line.
    pub fn anchor(&self, line: usize) -> &str {
        self.get(line).unwrap_or_default().trim()
    }

    /// Returns `line` if it has the anchor's text, or else the only line that does. With no anchor, `line` is trusted.
    pub fn find(&self, line: usize, anchor: &str) -> Result<usize, AnchorError> {
        let wanted: Vec<_> = anchor.trim().lines().collect();
        if wanted.is_empty() {
            return self.get(line).map(|_| line).ok_or(AnchorError::NoAnchor);
        }
        let starts_at = |at: usize| {
            wanted.iter().enumerate().all(|(offset, wanted)| {
                self.get(at.saturating_add(offset)).is_some_and(|text| has_same_words(text, wanted))
            })
        };
        if starts_at(line) {
            return Ok(line);
        }
        choose(line, self.with_same_words(wanted[0]).into_iter().filter(|at| starts_at(*at)).collect())
    }

    /// Like `find`, in a text that may have changed since the anchor was saved.
    pub fn follow(&self, line: usize, anchor: &str) -> Option<usize> {
        self.find(line, anchor).ok().filter(|found| *found == line || anchor.trim().len() >= MIN_MOVED_ANCHOR)
    }

    /// Like `find`, for a model's submission. The anchor is required, and may be only a part of the line.
    pub fn check(&self, line: usize, anchor: &str) -> Result<usize, AnchorError> {
        let piece = anchor.trim();
        if piece.is_empty() {
            return Err(AnchorError::NoAnchor);
        }
        match self.find(line, piece) {
            Err(AnchorError::Absent) => {
                let contains_piece = |(at, text): &(usize, &str)| {
                    text.contains(piece) && (*at == line || piece.len() >= MIN_PARTIAL_ANCHOR)
                };
                choose(line, self.numbered().filter(contains_piece).map(|(at, _)| at).collect())
            }
            found => found,
        }
    }

    /// Returns the lines for which `has_same_words` holds. Finding many anchors takes one pass over the text in all.
    pub(super) fn with_same_words(&self, saved: &str) -> Vec<usize> {
        let has_placeholder = vantage_secrets::placeholders(saved).next().is_some();
        if has_placeholder {
            return self.numbered().filter(|(_, text)| has_same_words(text, saved)).map(|(at, _)| at).collect();
        }
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let by_words = self.by_words.get_or_init(|| {
            let mut by_words = HashMap::<_, Vec<_>>::new();
            self.numbered().for_each(|(at, text)| by_words.entry(words(text)).or_default().push(at));
            by_words
        });
        by_words.get(&words(saved)).cloned().unwrap_or_default()
    }

    pub fn numbered(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.lines_before + 1..).zip(self.lines.iter().map(String::as_str))
    }

    pub(crate) fn get(&self, line: usize) -> Option<&str> {
        self.lines.get(line.checked_sub(self.lines_before + 1)?).map(String::as_str)
    }
}

/// `saved` comes from a model or from the database, so it may have placeholders where `line` has secrets.
pub(super) fn has_same_words(line: &str, saved: &str) -> bool {
    line.split_whitespace().eq(saved.split_whitespace())
        || (saved.contains('[') && vantage_secrets::matches_masked(line.trim(), saved.trim()))
}

fn choose(line: usize, candidates: Vec<usize>) -> Result<usize, AnchorError> {
    match candidates[..] {
        _ if candidates.contains(&line) => Ok(line),
        [only] => Ok(only),
        [] => Err(AnchorError::Absent),
        _ => Err(AnchorError::Ambiguous(candidates)),
    }
}
