//! Replacing the one place where a model's old text stands: exactly if it can be, else loosely, and never by a guess.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use super::document::is_escape;
use super::{Document, loose};

const CANDIDATES_SHOWN: usize = 8;
const LINES_SHOWN: usize = 30;
const LINE_CHARS_SHOWN: usize = 300;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("the old text is empty, and the file is not. Quote the lines next to where the new text goes")]
    Empty,
    #[error("the old text stands in more than one place. Quote more of the lines around the one that you mean:\n{0}")]
    Ambiguous(String),
    #[error("the old text is not in the file{0}")]
    Absent(String),
}

impl Mismatch {
    /// For a person, who needs no advice on quoting.
    pub fn brief(&self) -> &'static str {
        match self {
            Self::Empty => "it searches for nothing",
            Self::Ambiguous(_) => "its text stands in more than one place",
            Self::Absent(_) => "its text is not in the file",
        }
    }
}

/// Replaces any part of a line, or several lines.
pub fn replace(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Mismatch> {
    replace_where(file, old, new, |_| true)
}

/// Replaces only text that starts a line.
pub fn replace_lines(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Mismatch> {
    replace_where(file, old, new, |before| indentation_at(before).is_some())
}

/// `may_follow` is given all that precedes a candidate.
fn replace_where(file: &[u8], old: &str, new: &str, may_follow: fn(&str) -> bool) -> Result<Vec<u8>, Mismatch> {
    let document = Document::new(file);
    let clean = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (text, old, new) = (document.text(), clean(old), clean(new));
    if old.is_empty() {
        return if text.is_empty() { Ok(document.splice(0..0, &new)) } else { Err(Mismatch::Empty) };
    }
    let is_candidate = |found: &Range<usize>| may_follow(&text[..found.start]);
    let skipped =
        |found: &Range<usize>| indentation_at(&text[..found.start]).filter(|_| !old.trim().is_empty()).unwrap_or(0);
    // A match that starts part of the way into an indentation has the wrong one, and is no exact match.
    let exact = occurrences(text, &old)
        .filter(is_candidate)
        .filter(|found| skipped(found) == 0 || !old.starts_with([' ', '\t']));
    let found = match only(&document, exact)? {
        Some(found) if skipped(&found) == 0 || !old.ends_with('\n') => return Ok(document.splice(found, &new)),
        // The old text is whole lines but for the first indentation, which is to go along with them...
        Some(found) if new.is_empty() => return Ok(document.splice(found.start - skipped(&found)..found.end, "")),
        // ...and which the new lines lack as well, if the second is at the margin.
        Some(found)
            if old.lines().count() == 1
                && new.lines().nth(1).is_some_and(|line| {
                    loose::indent(line).len() < skipped(&found) && line.trim_start().starts_with(char::is_alphanumeric)
                }) =>
        {
            found.start..found.start + old.trim_end().len()
        }
        Some(found) => return Ok(document.splice(found, &new)),
        None => only(&document, loose::find(text, &old).into_iter().filter(is_candidate))?
            .ok_or_else(|| Mismatch::Absent(nearest(text, &old)))?,
    };
    let (range, replacement) = loose::adapt(text, found, &old, &new);
    Ok(document.splice(range, &replacement))
}

/// How long the indentation is that `before` ends with, if its last line has nothing else.
fn indentation_at(before: &str) -> Option<usize> {
    let rest = before.trim_end_matches([' ', '\t']);
    (rest.is_empty() || rest.ends_with('\n')).then(|| before.len() - rest.len())
}

/// Those that overlap too: `aa` stands twice in `aaa`.
pub(super) fn occurrences<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let from = move |start: usize| Some(start + text.get(start..)?.find(part)?);
    std::iter::successors(from(0), move |last| from(text.ceil_char_boundary(last + 1)))
        .map(|start| start..start + part.len())
}

fn only(document: &Document<'_>, found: impl Iterator<Item = Range<usize>>) -> Result<Option<Range<usize>>, Mismatch> {
    let mut found: Vec<_> = found.take(CANDIDATES_SHOWN + 1).collect();
    if found.len() < 2 {
        return Ok(found.pop());
    }
    let mut listing = String::new();
    for line in found.iter().take(CANDIDATES_SHOWN).map(|found| document.line_at(found.start)) {
        show(&mut listing, line, &document.text()[document.span(line..line + 1)]);
    }
    Err(Mismatch::Ambiguous(listing + if found.len() > CANDIDATES_SHOWN { "and more" } else { "" }))
}

/// The stretch of as many lines as `old` has whose words are most like its words.
fn nearest(text: &str, old: &str) -> String {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
    }
    let wanted: HashSet<&str> = words(old).collect();
    let worth = |word: &str| if wanted.contains(word) { 3 * word.len() as isize } else { -1 };
    let lines: Vec<&str> = text.lines().collect();
    let scores: Vec<isize> =
        lines.iter().map(|line| words(line).collect::<HashSet<_>>().into_iter().map(worth).sum()).collect();
    let height = old.trim().lines().count().clamp(1, LINES_SHOWN).min(lines.len().max(1));
    let totals = scores.windows(height).map(|window| window.iter().sum::<isize>()).enumerate().rev();
    let Some((first, _)) = totals.max_by_key(|(_, total)| *total).filter(|(_, total)| *total > 0) else {
        return ", nor is anything like it. Read the file again".into();
    };
    let mut listing = ". The nearest text is:\n".to_owned();
    (first..first + height).for_each(|line| show(&mut listing, line, lines[line]));
    listing
}

fn show(listing: &mut String, index: usize, line: &str) {
    let visible = line.trim_end().chars().map(|c| if is_escape(c) { char::REPLACEMENT_CHARACTER } else { c });
    let _ = writeln!(listing, "{}\t{}", index + 1, visible.take(LINE_CHARS_SHOWN).collect::<String>());
}
