//! Replaces the one place where a model's old text occurs. An exact match comes first, then a loose one, and never a guess.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use super::document::is_escape;
use super::indentation::{indentation, starts_at_margin};
use super::{Document, loose};

const CANDIDATES_SHOWN: usize = 8;
const LINES_SHOWN: usize = 30;
const LINE_CHARS_SHOWN: usize = 300;

/// Why the old text could not be replaced. The message is for the model, and may quote the file.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("the old text is empty, and the file is not. Quote the lines next to where the new text goes")]
    Empty,
    #[error("the old text occurs in more than one place. Quote more of the lines around the one that you mean:\n{0}")]
    Ambiguous(String),
    #[error("the old text is not in the file{0}")]
    Absent(String),
}

impl Mismatch {
    /// A short reason for the user, without the advice on quoting.
    pub fn brief(&self) -> &'static str {
        match self {
            Self::Empty => "it searches for nothing",
            Self::Ambiguous(_) => "its text occurs in more than one place",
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
    replace_where(file, old, new, |before| trailing_indentation(before).is_some())
}

/// `may_follow` gets all the text before a match, and says whether the match counts.
fn replace_where(file: &[u8], old: &str, new: &str, may_follow: fn(&str) -> bool) -> Result<Vec<u8>, Mismatch> {
    let document = Document::new(file);
    let text = document.text();
    let clean = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let old = clean(old);
    let new = clean(new);
    if old.is_empty() {
        return if text.is_empty() { Ok(document.splice(0..0, &new)) } else { Err(Mismatch::Empty) };
    }
    let is_candidate = |found: &Range<usize>| may_follow(&text[..found.start]);
    let unquoted_indent = |found: &Range<usize>| {
        trailing_indentation(&text[..found.start]).filter(|_| !old.trim().is_empty()).unwrap_or_default()
    };
    // A match that starts in the middle of an indentation has the wrong indentation, so it is not exact.
    let exact = occurrences(text, &old)
        .filter(is_candidate)
        .filter(|found| unquoted_indent(found).is_empty() || !old.starts_with([' ', '\t']));
    let found = match single_match(&document, exact)? {
        Some(found) => {
            let indent = unquoted_indent(&found);
            if old.ends_with('\n') && new.is_empty() {
                // Whole lines are deleted, so their first indentation goes too.
                return Ok(document.splice(found.start - indent.len()..found.end, ""));
            }
            if !needs_reindenting(&old, &new, indent) {
                return Ok(document.splice(found, &new));
            }
            found.start..found.start + old.trim_end().len()
        }
        None => single_match(&document, loose::Search::new(text, &old).matches().filter(is_candidate))?
            .ok_or_else(|| Mismatch::Absent(describe_nearest(text, &old)))?,
    };
    let (range, replacement) = loose::adapt(text, found, &old, &new);
    Ok(document.splice(range, &replacement))
}

/// Whether one line, quoted without its indentation `indent`, is replaced by lines that would not fit as they are.
fn needs_reindenting(old: &str, new: &str, indent: &str) -> bool {
    let is_one_line_to_several = !old.trim_end().contains('\n') && new.trim().contains('\n');
    let is_indented_already = indentation(new) == indent;
    let lacks_indentation = indentation(new).is_empty() && starts_at_margin(new, indent);
    !indent.is_empty() && is_one_line_to_several && (is_indented_already || lacks_indentation)
}

/// The last line of `before`, if that line is nothing but indentation.
fn trailing_indentation(before: &str) -> Option<&str> {
    let rest = before.trim_end_matches([' ', '\t']);
    (rest.is_empty() || rest.ends_with('\n')).then(|| &before[rest.len()..])
}

/// Every occurrence of `part`, including those that overlap: `aa` occurs twice in `aaa`. The time is linear, however
/// repetitive the texts are.
pub(super) fn occurrences<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let from = move |start: usize| Some(start + text.get(start..)?.find(part)?);
    let period = period(part.as_bytes());
    let last_period = &part.as_bytes()[part.len() - period..];
    // The nearest possible occurrence is one period further on, and only its last period is still unknown.
    let next = move |last: &usize| match text.as_bytes()[last + part.len()..].starts_with(last_period) {
        true => Some(last + period),
        false => from(text.ceil_char_boundary(last + 1)),
    };
    std::iter::successors(from(0).filter(|_| !part.is_empty()), next).map(|start| start..start + part.len())
}

/// The smallest shift at which `part` agrees with itself, by the table of the Knuth-Morris-Pratt algorithm.
fn period(part: &[u8]) -> usize {
    let mut borders = vec![0; part.len()];
    let mut border = 0;
    for index in 1..part.len() {
        while border > 0 && part[index] != part[border] {
            border = borders[border - 1];
        }
        border += usize::from(part[index] == part[border]);
        borders[index] = border;
    }
    part.len() - border
}

/// Fails with a list of the matches if there are several.
fn single_match(
    document: &Document<'_>,
    found: impl Iterator<Item = Range<usize>>,
) -> Result<Option<Range<usize>>, Mismatch> {
    let mut found: Vec<_> = found.take(CANDIDATES_SHOWN + 1).collect();
    if found.len() < 2 {
        return Ok(found.pop());
    }
    let mut listing = String::new();
    for line in found.iter().take(CANDIDATES_SHOWN).map(|found| document.line_at(found.start)) {
        list_line(&mut listing, line, &document.text()[document.span(line..line + 1)]);
    }
    Err(Mismatch::Ambiguous(listing + if found.len() > CANDIDATES_SHOWN { "and more" } else { "" }))
}

/// Lists the passage of `text` that shares the most words with `old`.
fn describe_nearest(text: &str, old: &str) -> String {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
    }
    let wanted: HashSet<&str> = words(old).collect();
    let score = |word: &str| if wanted.contains(word) { 3 * word.len() as isize } else { -1 };
    let lines: Vec<&str> = text.lines().collect();
    let scores: Vec<isize> =
        lines.iter().map(|line| words(line).collect::<HashSet<_>>().into_iter().map(score).sum()).collect();
    let height = old.trim().lines().count().clamp(1, LINES_SHOWN).min(lines.len().max(1));
    let totals = scores.windows(height).map(|window| window.iter().sum::<isize>()).enumerate().rev();
    let Some((first, _)) = totals.max_by_key(|(_, total)| *total).filter(|(_, total)| *total > 0) else {
        return ", nor is anything like it. Read the file again".into();
    };
    let mut listing = ". The nearest text is:\n".to_owned();
    (first..first + height).for_each(|line| list_line(&mut listing, line, lines[line]));
    listing
}

fn list_line(listing: &mut String, index: usize, line: &str) {
    let visible = line.trim_end().chars().map(|c| if is_escape(c) { char::REPLACEMENT_CHARACTER } else { c });
    let _ = writeln!(listing, "{}\t{}", index + 1, visible.take(LINE_CHARS_SHOWN).collect::<String>());
}
