//! Matching that forgives the usual mistakes in a model's quote: spacing, indentation and typographic characters.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::origins;
use super::document::is_escape;
use super::indentation::{IndentMap, indentation, starts_at_margin};
use super::replace::occurrences;

/// A search for the loose matches of one text in another.
pub struct Search {
    haystack: Normalised,
    needle: String,
}

/// A text in which each run of white space is one space or line break, and typographic characters are plain ones.
struct Normalised {
    text: String,
    /// Each offset in `text` at which the distance to the original changes, with its offset in the original.
    shifts: Vec<(u32, u32)>,
}

impl Search {
    pub fn new(text: &str, old: &str) -> Self {
        Self { haystack: Normalised::new(text), needle: Normalised::new(old).text }
    }

    /// A match runs from its first visible character to its last.
    pub fn matches(&self) -> impl Iterator<Item = Range<usize>> {
        occurrences(&self.haystack.text, self.needle.trim())
            .filter(|found| self.has_boundaries(found))
            .map(|found| self.haystack.original_offset(found.start)..self.haystack.original_offset(found.end))
    }

    /// A match never starts or ends inside a word, nor inside a line if the old text has a line break there.
    fn has_boundaries(&self, found: &Range<usize>) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_boundary = |edge: Option<char>, beyond: Option<char>| match edge.zip(beyond) {
            Some(('\n', beyond)) => beyond == '\n',
            Some((' ', beyond)) => beyond.is_whitespace(),
            Some((edge, beyond)) => !(is_word(edge) && is_word(beyond)),
            None => true,
        };
        let text = &self.haystack.text;
        is_boundary(self.needle.chars().next(), text[..found.start].trim_start_matches(' ').chars().next_back())
            && is_boundary(self.needle.chars().next_back(), text[found.end..].chars().next())
    }
}

impl Normalised {
    fn new(original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut shifts = Vec::new();
        let mut distance = 0;
        for (offset, c) in original.char_indices() {
            match plain(c) {
                '\n' if text.ends_with(' ') => text.replace_range(text.len() - 1.., "\n"),
                ' ' | '\n' if text.ends_with([' ', '\n']) => {}
                c => {
                    if offset - text.len() != distance {
                        distance = offset - text.len();
                        shifts.push((text.len() as u32, offset as u32));
                    }
                    text.push(c);
                }
            }
        }
        shifts.push((text.len() as u32, original.len() as u32));
        Self { text, shifts }
    }

    /// `offset` is at the start of a character, or at the end of the text.
    fn original_offset(&self, offset: usize) -> usize {
        let earlier = &self.shifts[..self.shifts.partition_point(|(start, _)| *start as usize <= offset)];
        earlier.last().map_or(offset, |(start, original)| offset + (original - start) as usize)
    }
}

/// Returns the range of `text` to replace for a loose match, and its replacement: `new` with the file's indentation.
///
/// Lines that the model did not change are copied from the file, so that its misquotes are not written.
pub fn adapt(text: &str, found: Range<usize>, old: &str, new: &str) -> (Range<usize>, String) {
    let before = text[..found.start].trim_end_matches([' ', '\t']);
    let starts_line = before.is_empty() || before.ends_with('\n');
    let range = if starts_line { before.len() } else { found.start }..found.end;
    let (old_core, new_core) = trim_edges(old, new, starts_line);
    let replacement = reindent(&text[range.clone()], old_core, new_core, starts_line);

    // Blank lines that the old text has at its edges, and the new text does not, are removed from the file.
    let deletes_lines = starts_line && new.is_empty() && trailing_space(old).contains('\n');
    let line_breaks = |space: &str| space.matches('\n').count();
    let removed_above = line_breaks(leading_space(old)).saturating_sub(line_breaks(leading_space(new)));
    let removed_below = line_breaks(trailing_space(old)).saturating_sub(line_breaks(trailing_space(new)).max(1));
    let blank_above = text[..range.start].split_inclusive('\n').rev().take_while(|line| line.trim().is_empty());
    let above: usize = blank_above.take(if starts_line { removed_above } else { 0 }).map(str::len).sum();
    let blank_below = text[range.end..].split_inclusive('\n').take_while(|line| line.trim().is_empty());
    let below: Vec<&str> = blank_below.take(removed_below + 1).collect();
    let below_bytes: usize = below.iter().map(|line| line.len()).sum();
    let end = match below[..] {
        _ if deletes_lines => range.end + below_bytes,
        [_, .., last] => range.end + below_bytes - usize::from(last.ends_with('\n')),
        _ => range.end,
    };
    (range.start - above..end, replacement)
}

fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '‐'..='―' | '−' => '-',
        '\n' => c,
        _ if c.is_whitespace() => ' ',
        _ if is_escape(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// Returns `new` with the indentation of `matched`, which is the file's text that the model quoted as `old`.
fn reindent(matched: &str, old: &str, new: &str, starts_line: bool) -> String {
    let quoted: Vec<&str> = old.split('\n').collect();
    let real: Vec<&str> = matched.split('\n').collect();
    let written: Vec<&str> = new.split('\n').collect();

    // The lines with text on them correspond one to one. Blank lines may not.
    let with_text =
        |lines: &[&str]| (0..lines.len()).filter(|line| !lines[*line].trim().is_empty()).collect::<Vec<_>>();
    let real_line_of: HashMap<usize, usize> = with_text(&quoted).into_iter().zip(with_text(&real)).collect();
    let mut pairs: Vec<_> = (usize::from(!starts_line)..quoted.len())
        .filter_map(|line| Some((indentation(quoted[line]), indentation(real[*real_line_of.get(&line)?]))))
        .collect();
    // Models often start a quote at its first word, and then give the other lines their true depth.
    let lacks_only_first_indent = starts_line
        && match &pairs[..] {
            [("", real)] if indentation(new).is_empty() => !real.is_empty() && !starts_at_margin(new, real),
            [("", real)] => indentation(new) == *real,
            [("", _), rest @ ..] => rest.iter().all(|(quoted, real)| quoted == real),
            _ => false,
        };
    let first_indent = lacks_only_first_indent.then(|| pairs.remove(0).1);
    let indents = IndentMap::new(pairs, new);

    let origins = origins(&quoted, &written);
    let mut lines = Vec::new();
    for (index, line) in written.iter().enumerate() {
        match (origins[index].map(|origin| real_line_of.get(&origin)), first_indent) {
            (Some(Some(&real_line)), _) => {
                lines.push(real[real_line].to_owned());
                // Between two lines that are both unchanged, the file keeps its own blank lines.
                let next = (index + 1..written.len()).find(|next| !written[*next].trim().is_empty());
                if let Some(next) = next.filter(|next| is_copied_in_one_piece(&origins[index..=*next])) {
                    let end =
                        origins[next].and_then(|origin| real_line_of.get(&origin)).map_or(real_line + 1, |end| *end);
                    lines.extend(real[real_line + 1..end].iter().map(|blank| (*blank).to_owned()));
                }
            }
            (Some(None), _) if is_between_unchanged_lines(&origins, &written, index) => {}
            _ if line.trim().is_empty() => lines.push(String::new()),
            _ if index == 0 && !starts_line => lines.push((*line).to_owned()),
            (_, Some(indent)) if index == 0 && indentation(line).is_empty() => lines.push(format!("{indent}{line}")),
            _ => lines.push(indents.reindent(line, index.checked_sub(1).map_or("", |previous| written[previous]))),
        }
    }
    lines.join("\n")
}

fn is_copied_in_one_piece(origins: &[Option<usize>]) -> bool {
    origins.windows(2).all(|pair| matches!(pair, [Some(a), Some(b)] if a + 1 == *b))
}

/// Whether the blank line at `index` lies between two lines that were copied along with it.
fn is_between_unchanged_lines(origins: &[Option<usize>], written: &[&str], index: usize) -> bool {
    let has_text = |line: &usize| !written[*line].trim().is_empty();
    let neighbours = (0..index).rev().find(has_text).zip((index..written.len()).find(has_text));
    neighbours.is_some_and(|(before, after)| is_copied_in_one_piece(&origins[before..=after]))
}

/// Removes the white space at both ends of `old`, except its first indentation, and no more than that from `new`.
fn trim_edges<'a>(old: &'a str, new: &'a str, starts_line: bool) -> (&'a str, &'a str) {
    let blank_lines = |text: &'a str| &text[..leading_space(text).rfind('\n').map_or(0, |last| last + 1)];
    let lead = if starts_line { blank_lines(old) } else { leading_space(old) };
    let trail = trailing_space(old);
    let shorter_lead = if starts_line && !lead.is_empty() { blank_lines(new) } else { "" };
    let rest = new.strip_prefix(lead).unwrap_or(&new[shorter_lead.len()..]);
    let rest = rest.strip_suffix(trail).unwrap_or(if trail.is_empty() { rest } else { rest.trim_end() });
    (&old[lead.len()..old.len() - trail.len()], rest)
}

fn leading_space(text: &str) -> &str {
    &text[..text.len() - text.trim_start().len()]
}

fn trailing_space(text: &str) -> &str {
    &text[text.trim_end().len()..]
}
