//! Reads the user's words from a comment such as `// vantage: make this async`, because LSP has no text input.

use vantage_protocol::LineRange;

use super::text::Lines;

const MARKER: &str = "vantage:";
const COMMENT_STARTS: [char; 12] = ['/', '#', '-', ';', '%', '*', '<', '(', '{', '"', '!', '\''];
const COMMENT_ENDS: [&str; 5] = ["*/}", "*/", "-->", "*)", "-}"];

/// Lines count from 1.
#[derive(Debug, PartialEq)]
pub struct Instruction {
    pub text: String,
    /// The lines of the comment.
    pub comment: LineRange,
    /// The lines that the instruction is about, once the comment has been removed.
    pub target: LineRange,
}

/// Finds the comment that is in the selection, or on the line above it. Each line of the comment has the marker.
pub fn find(lines: &Lines<'_>, selection: LineRange) -> Option<Instruction> {
    let words = |line: usize| words_of(lines.get(line.checked_sub(1)?));
    let has_words = |line: &usize| words(*line).is_some();
    let found = (selection.start..=selection.end.min(lines.count())).chain([selection.start - 1]).find(has_words)?;
    let start = (1..=found).rev().take_while(has_words).last()?;
    let end = (found..).take_while(has_words).last()?;
    let count = end - start + 1;

    let is_only_comment = start <= selection.start && selection.end <= end;
    let last = if is_only_comment { end_of_block(lines, end + 1) } else { selection.end.max(end) };
    let remaining = lines.count().saturating_sub(count).max(1);
    let first = selection.start.min(start).min(remaining);
    let target = LineRange { start: first, end: last.saturating_sub(count).clamp(first, remaining) };
    let text = (start..=end).filter_map(words).collect::<Vec<_>>().join(" ");
    Some(Instruction { text, comment: LineRange { start, end }, target })
}

fn words_of(line: &str) -> Option<&str> {
    let comment = line.trim().strip_prefix(COMMENT_STARTS)?;
    // A string in a list, such as `"vantage: x",`, is code.
    if comment.starts_with(char::is_alphanumeric) && line.trim_start().starts_with(['"', '\'', '(', '{', '<']) {
        return None;
    }
    let (marker, words) = comment.trim_start_matches(COMMENT_STARTS).trim_start().split_at_checked(MARKER.len())?;
    let words = COMMENT_ENDS.iter().find_map(|end| words.strip_suffix(end)).unwrap_or(words).trim();
    (marker.eq_ignore_ascii_case(MARKER) && !words.is_empty()).then_some(words)
}

/// A block ends before a line that is indented less than its first line. A blank line ends it too, unless the next line
/// is indented more than the first.
fn end_of_block(lines: &Lines<'_>, first: usize) -> usize {
    let indentation = |line: usize| lines.get(line - 1).find(|character: char| !character.is_whitespace());
    let depth = indentation(first).unwrap_or(0);
    let mut last = first;
    for line in first + 1..=lines.count() {
        match indentation(line) {
            Some(found) if found > depth || (found == depth && line == last + 1) => last = line,
            Some(_) => break,
            None => {}
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lsp::text::Encoding;

    #[track_caller]
    fn check(text: &str, [start, end]: [usize; 2], expected: Option<(&str, [usize; 2])>) {
        let found = find(&Lines::new(text, Encoding::Utf8), LineRange { start, end });
        assert_eq!(found.as_ref().map(|it| (&*it.text, [it.target.start, it.target.end])), expected);
    }

    #[test]
    fn a_marked_comment_is_about_the_selection_or_the_block_below() {
        let function = "# vantage: add\n# Vantage: types\ndef f():\n    a\n\n    b\n\ndef g():\n";
        check(function, [1, 1], Some(("add types", [1, 4])));
        check(function, [3, 4], Some(("add types", [1, 2])));
        check(function, [4, 4], None);
        check("a\r\n/* vantage: why? */\r\nb\r\nc\r\n", [1, 3], Some(("why?", [1, 2])));
        check("if a {\n  // vantage: why?\n  b\n}\n", [2, 2], Some(("why?", [2, 2])));
        check("a\n<!-- vantage: more -->", [2, 2], Some(("more", [1, 1])));
        check("\u{feff}-- vantage: write it", [1, 1], Some(("write it", [1, 1])));
        for code in ["vantage: true", "\"vantage: x\",", "// vantage:", "// advantage: none", "# é😀😀😀"] {
            check(code, [1, 1], None);
        }
    }
}
