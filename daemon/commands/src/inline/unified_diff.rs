//! Parses a unified diff that a model wrote. Its line counts are ignored, because models get them wrong.

use super::patch::{Block, Reading};

pub fn parse(answer: &str) -> Vec<Block> {
    let lines: Vec<&str> = answer.lines().collect();
    let is_file_header = |index: usize| {
        let next = lines.get(index + 1).copied().unwrap_or_default();
        let is_followed_by_hunk = lines.get(index + 2).is_some_and(|line| is_hunk_header(line));
        lines[index].starts_with("--- ")
            && next.starts_with("+++ ")
            && (is_followed_by_hunk || next.contains(['/', '.']))
    };
    let ends_hunk = |index: usize| {
        let line = lines[index];
        is_file_header(index)
            || is_hunk_header(line)
            || ["```", "diff --git ", "*** "].iter().any(|start| line.starts_with(start))
    };
    let mut blocks = Vec::new();
    let mut file = None;
    let mut index = 0;
    while index < lines.len() {
        let line = lines[index];
        let has_file_header = is_file_header(index);
        if has_file_header {
            index += 1;
            file = lines[index]["+++ ".len()..].split('\t').next().map(|name| name.trim().to_owned());
        } else if let Some(name) = line.strip_prefix("*** Update File:") {
            file = Some(name.trim().into());
        }
        index += 1;
        if has_file_header || is_hunk_header(line) || matches!(line.trim_end(), "```diff" | "```patch") {
            let end = (index..lines.len()).find(|index| ends_hunk(*index)).unwrap_or(lines.len());
            let readings: Vec<_> = read_hunk(&lines[index..end]).into_iter().collect();
            if !readings.is_empty() {
                blocks.push(Block { file: file.clone(), line: first_line(line), readings });
            }
            index = end;
        }
    }
    blocks
}

/// Ruby and SQL have names that start with `@@`.
fn is_hunk_header(line: &str) -> bool {
    line.trim_end() == "@@" || line.starts_with("@@ ")
}

/// The 12 of `@@ -12,3 +12,4 @@`, counted from 0.
fn first_line(header: &str) -> Option<usize> {
    header.strip_prefix("@@ -")?.split([',', ' ']).next()?.parse::<usize>().ok()?.checked_sub(1)
}

/// Returns nothing if no line is added or removed.
fn read_hunk(lines: &[&str]) -> Option<Reading> {
    let last_change = lines.iter().rposition(|line| line.starts_with(['+', '-']))?;
    // Up to the last change, a line with no mark is context that lost its space. After that, it starts a remark.
    let after = &lines[last_change + 1..];
    let after =
        &after[..after.iter().position(|line| !line.is_empty() && !line.starts_with(' ')).unwrap_or(after.len())];
    let context_after = after.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    let mut old = String::new();
    let mut new = String::new();
    for line in lines[..last_change + 1 + context_after].iter().filter(|line| !line.starts_with("\\ No newline")) {
        let text = line.strip_prefix([' ', '+', '-']).unwrap_or(line);
        if !line.starts_with('+') {
            old.extend([text, "\n"]);
        }
        if !line.starts_with('-') {
            new.extend([text, "\n"]);
        }
    }
    Some(Reading { old, new: Ok(new) })
}
