//! Parses SEARCH/REPLACE blocks as models really write them.
//!
//! The text of a block may have its own rows of `=`, from a merge conflict or a heading. So a block is read once for
//! each row that could be its divider, and the file decides which reading is right.

use super::patch::{Block, NO_END, Reading};

/// Each reading costs a search of the file.
const MAX_READINGS: usize = 32;

pub fn parse(answer: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut file = None;
    let mut lines = answer.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(width) = opening_marker(line) else {
            file = file_name(line).or(file);
            continue;
        };
        let is_inside = |line: &&str| !is_closing_marker(line) && opening_marker(line).is_none();
        let mut body: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_inside)).collect();
        let mut is_closed = lines.next_if(|line| is_closing_marker(line)).is_some();
        let bare_marker = body.iter().rposition(|line| marker(line, '>', "") == Some(width)).filter(|_| !is_closed);
        let mut after = Vec::new();
        if let Some(end) = bare_marker {
            after = body.split_off(end);
            is_closed = true;
        } else if !is_closed {
            after.extend(body.iter().rev().take_while(|line| marker(line, '=', "").is_none()).take(3));
            after.reverse();
        }
        blocks.push(Block { file: file.clone(), line: None, readings: readings(&body, width, is_closed) });
        file = after.into_iter().rev().find_map(file_name).or(file);
    }
    blocks
}

/// The readings with the longest old text come first.
fn readings(body: &[&str], marker_width: usize, is_closed: bool) -> Vec<Reading> {
    let mut dividers: Vec<usize> = (0..body.len()).filter(|index| marker(body[*index], '=', "").is_some()).collect();
    let is_as_wide_as_marker = |index: &usize| body[*index].trim().len() == marker_width;
    if dividers.iter().any(is_as_wide_as_marker) {
        dividers.retain(is_as_wide_as_marker);
    }
    let Some(&last) = dividers.last().filter(|_| is_closed || dividers.len() > 1) else { return Vec::new() };
    let reading = |&divider: &usize| {
        let old = &body[..divider];
        let divider_text = body[divider].trim_end();
        let is_divider = |line: &&str| line.trim_end() == divider_text;
        let new = match &body[divider + 1..] {
            _ if !is_closed && divider == last => return Reading { old: join(old), new: Err(NO_END) },
            // A second divider may end the block, with or without the closing marker.
            _ if !is_closed => &body[divider + 1..last],
            [new @ .., end] if is_divider(end) && !old.last().is_some_and(is_divider) => new,
            new => new,
        };
        let is_doubtful =
            stray_markers(new, divider_text) > old.iter().filter(|line| is_marker(line, divider_text)).count();
        Reading {
            old: join(old),
            new: if is_doubtful { Err("it is not clear which line is its divider") } else { Ok(join(new)) },
        }
    };
    dividers.iter().take(MAX_READINGS).rev().map(reading).collect()
}

/// Counts the lines of new text that look like a divider or the end of a merge conflict, and have no reason to be there.
fn stray_markers(new: &[&str], divider: &str) -> usize {
    if new.iter().any(|line| line.starts_with("<<<<<<<")) {
        return 0;
    }
    let is_underline =
        |index: usize| index > 0 && new[index] == divider && new[index - 1].chars().count() == divider.len();
    (0..new.len()).filter(|index| is_marker(new[*index], divider) && !is_underline(*index)).count()
}

fn is_marker(line: &str, divider: &str) -> bool {
    line.trim_end() == divider || line.starts_with(">>>>>>> ")
}

fn join(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn opening_marker(line: &str) -> Option<usize> {
    marker(line, '<', "SEARCH").or_else(|| marker(line, '-', "SEARCH").filter(|width| *width == 7))
}

fn is_closing_marker(line: &str) -> bool {
    marker(line, '>', "REPLACE").or_else(|| marker(line, '+', "REPLACE")).is_some()
}

/// The width of the marker, if the line is three or more of `sign` and then `word`.
fn marker(line: &str, sign: char, word: &str) -> Option<usize> {
    let rest = line.trim().trim_start_matches(sign);
    let width = line.trim().len() - rest.len();
    (width >= 3 && rest.trim().trim_end_matches([':', '>']).eq_ignore_ascii_case(word)).then_some(width)
}

/// The path in a line that has nothing else but decoration, such as `### **src/a.rs**:` or "File: `a b.lua`".
fn file_name(line: &str) -> Option<String> {
    let line = line.trim();
    let line = line.strip_prefix("```").map_or(line, |info| info.rsplit([' ', ':']).next().unwrap_or_default());
    let undecorated = |text| str::trim_matches(text, [' ', '*', '#', ':']);
    let line = undecorated(line);
    let labels = ["File:", "file:", "Path:", "//", "-- "];
    let line = labels.iter().find_map(|label| line.strip_prefix(label)).map_or(line, undecorated);
    let name = line.trim_matches('`');
    let is_quoted = line.starts_with('`') && line.ends_with('`');
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| !extension.is_empty() && extension.chars().all(char::is_alphanumeric));
    let is_path = (has_extension || name.contains('/')) && !name.contains('`') && (is_quoted || !name.contains(' '));
    is_path.then(|| name.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::location::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn blocks_survive_whatever_is_written_around_them(
            header in select(&["src/a.rs", "`src/a.rs`", "**src/a.rs**:", "### File: `src/a.rs`", "```rust src/a.rs", "// src/a.rs"][..]),
            noise in select(&["", "```\n", "```rust\n", "Now `vim.fn` has to go, e.g. here.\n", "Done.\n\n"][..]),
            widths in [3..10usize, 3..10usize, 3..10usize],
            ending in select(&["\n", "\r\n", " \n"][..]),
            sides in proptest::collection::vec(("([a-z ()<=]{0,2}\n){0,3}", "([a-z ()>=]{0,2}\n){0,3}"), 1..4),
        ) {
            let [open, divider, close] = [("<", 0), ("=", 1), (">", 2)].map(|(sign, at)| sign.repeat(widths[at]));
            let write = |(old, new): &(String, String)| format!("{noise}{open} SEARCH{ending}{old}{divider}{ending}{new}{close} REPLACE{ending}");
            let answer = format!("Sure.\n{header}\n{}{noise}", sides.iter().map(write).collect::<String>());
            let block = |(old, new)| Block { file: Some("src/a.rs".into()), line: None, readings: vec![Reading { old, new: Ok(new) }] };
            prop_assert_eq!(parse(&answer), sides.into_iter().map(block).collect::<Vec<_>>());
        }
    }
}
