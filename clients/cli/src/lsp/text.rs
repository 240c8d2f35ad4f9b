//! Converts between LSP's positions and the daemon's lines, and compares the lines of two texts.
//!
//! Only `\n` ends a line here. LSP also counts a lone `\r`, but editors either replace that character when they load a
//! file, or treat it as text.

use std::ops::Range as Span;

use lsp_types::{Position, Range, TextEdit};
use serde_json::Value;
use vantage_changes::text::{Chunk, chunks};
use vantage_protocol::Splice;

const BOM: &str = "\u{feff}";

/// The unit in which a position counts the characters of its line.
#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

/// A text with an index of its lines. Lines count from 0.
pub struct Lines<'a> {
    text: &'a str,
    encoding: Encoding,
    /// The offset of each line. If the text ends with a newline, the last offset is the text's length.
    starts: Vec<usize>,
}

impl Encoding {
    /// Returns the first of the editor's encodings that is known. Every editor supports UTF-16.
    pub fn choose(offered: &Value) -> Self {
        let known = |name: &Value| [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|it| name == it.name());
        offered.as_array().into_iter().flatten().find_map(known).unwrap_or(Self::Utf16)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    /// Returns the position's byte offset. A position past the end of its line or of the text means that end.
    pub fn offset(self, text: &str, position: Position) -> usize {
        let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
        let line = text[start..].lines().next().unwrap_or_default();
        let mut units = 0;
        let is_past = |(_, character): &(usize, char)| {
            units += self.width(*character);
            units > position.character
        };
        start + line.char_indices().find(is_past).map_or(line.len(), |(offset, _)| offset)
    }

    fn width(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, encoding: Encoding) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Self { text, encoding, starts }
    }

    /// An empty text has one line.
    pub fn count(&self) -> usize {
        self.starts.len() - usize::from(self.text.ends_with('\n'))
    }

    /// Returns the line without its ending and without a byte order mark. A line past the end is empty.
    pub fn get(&self, line: usize) -> &'a str {
        self.text[self.start(line)..].lines().next().unwrap_or_default()
    }

    /// Returns the range of the line without its indentation. A line past the end means the last line.
    pub fn content_range(&self, line: usize) -> Range {
        let line = line.min(self.count() - 1);
        let end = self.start(line) + self.get(line).len();
        self.range(end - self.get(line).trim_start().len()..end)
    }

    /// Returns the edits that carry out the splices, and the resulting text. Returns `None` if the splices overlap, are
    /// not ordered from the bottom up, or lie outside the text.
    pub fn edits(&self, splices: &[Splice]) -> Option<(Vec<TextEdit>, String)> {
        let mut edits = Vec::new();
        let mut result = String::new();
        let mut copied = 0;
        for splice in splices.iter().rev() {
            let (span, new_text) = self.replacement(splice)?;
            result.extend([self.text.get(copied..span.start)?, &new_text]);
            copied = span.end;
            edits.push(TextEdit { range: self.range(span), new_text });
        }
        Some((edits, result + &self.text[copied..]))
    }

    /// Returns the splices that turn these lines into the other lines, ordered from the bottom up.
    pub fn splices_to(&self, other: &Lines<'_>) -> Vec<Splice> {
        let old: Vec<_> = (0..self.count()).map(|line| self.get(line)).collect();
        let new: Vec<_> = (0..other.count()).map(|line| other.get(line)).collect();
        let splice = |Chunk { old, new: added }| Splice {
            start: old.start,
            end: old.end,
            lines: new[added].iter().map(|line| (*line).into()).collect(),
        };
        chunks(&old, &new).into_iter().rev().map(splice).collect()
    }

    /// Takes splices for these lines, and returns them for a later version of the text. Returns `None` if the later
    /// version has changed a splice's lines, or a line next to an insertion.
    pub fn moved(&self, splices: &[Splice], later: &Lines<'_>) -> Option<Vec<Splice>> {
        let changes = self.splices_to(later);
        let move_splice = |Splice { start, end, lines }: &Splice| {
            let conflicts = |change: &Splice| match start == end {
                true => (change.start..=change.end).contains(start),
                false => change.start < *end && *start < change.end,
            };
            let moved_start = line_after(&changes, *start);
            let moved =
                Splice { start: moved_start, end: moved_start + end.checked_sub(*start)?, lines: lines.clone() };
            (!changes.iter().any(conflicts)).then_some(moved)
        };
        splices.iter().map(move_splice).collect()
    }

    fn replacement(&self, Splice { start, end, lines }: &Splice) -> Option<(Span<usize>, String)> {
        if start > end || *end > self.count() {
            return None;
        }
        let ending = if self.text[..self.start(1)].ends_with("\r\n") { "\r\n" } else { "\n" };
        // Neovim adds a blank line to an edit that starts past the last line, so this edit starts on the last line.
        if *start == self.count() {
            let offset = self.start(start - 1) + self.get(start - 1).len();
            return Some((offset..offset, lines.iter().flat_map(|line| [ending, line]).collect()));
        }
        let mut span = self.start(*start)..self.start(*end);
        if *end < self.count() || self.text.ends_with('\n') {
            return Some((span, lines.iter().flat_map(|line| [line, ending]).collect()));
        }
        // The last line has no ending, and the new last line gets none either.
        if lines.is_empty() && *start > 0 {
            span.start = self.start(start - 1) + self.get(start - 1).len();
        }
        Some((span, lines.join(ending)))
    }

    fn start(&self, line: usize) -> usize {
        match line {
            0 if self.text.starts_with(BOM) => BOM.len(),
            _ => self.starts.get(line).copied().unwrap_or(self.text.len()),
        }
    }

    fn range(&self, span: Span<usize>) -> Range {
        let position = |offset: usize| {
            let line = self.starts.partition_point(|start| *start <= offset) - 1;
            let widths = self.text[self.starts[line]..offset].chars().map(|character| self.encoding.width(character));
            Position::new(line as u32, widths.sum())
        };
        Range::new(position(span.start), position(span.end))
    }
}

/// Returns where a line is after the changes, which are ordered from the bottom up. A line that was changed moves to the
/// start of its change.
pub fn line_after(changes: &[Splice], line: usize) -> usize {
    changes.iter().fold(line, |line, change| match change.end <= line {
        true => line - (change.end - change.start) + change.lines.len(),
        false => line.min(change.start),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn config() -> ProptestConfig {
        let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
        if config.rng_seed == RngSeed::Random {
            config.rng_seed = RngSeed::Fixed(1);
        }
        config
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn edits_give_the_new_lines_in_the_old_format(
            old in prop::collection::vec("[aé😀]{1,2}", 1..5),
            new in prop::collection::vec("[aé😀]{1,2}", 1..5),
            ending in prop::sample::select(&["\n", "\r\n"]),
            bom in prop::sample::select(&["", BOM]),
            has_last_ending: bool,
            encoding in prop::sample::select(&[Encoding::Utf8, Encoding::Utf16, Encoding::Utf32]),
        ) {
            let ending = if old.len() == 1 && !has_last_ending { "\n" } else { ending };
            let file = |lines: &[String]| [bom, &lines.join(ending), if has_last_ending { ending } else { "" }].concat();
            let mut text = file(&old);
            let lines = Lines::new(&text, encoding);
            let (edits, result) = lines.edits(&lines.splices_to(&Lines::new(&new.join("\n"), encoding))).unwrap();
            prop_assert_eq!(&result, &file(&new));
            for TextEdit { range, new_text } in edits.into_iter().rev() {
                text.replace_range(encoding.offset(&text, range.start)..encoding.offset(&text, range.end), &new_text);
            }
            prop_assert_eq!(text, result);
        }
    }
}
