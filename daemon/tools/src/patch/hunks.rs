//! Finds a patch's hunks in a file, and applies them.
//!
//! The format has no line numbers. A hunk applies at the first match after its `@@` lines and after the hunk before it.
//! A first hunk with no `@@` line has neither to go by, so it is refused if it could apply in two places.

use std::ops::Range;
use std::path::Path;

use vantage_changes::text::{Document, check_placeholders, common_ends, replace_lines, strip_line_numbers};

use super::parse::{Hunk, Kind};
use crate::splice::splice_all;

/// Compares a line of the file with a line of the patch.
type Comparison = fn(&str, &str) -> bool;

/// The comparisons to try, from the strictest to the loosest.
const LINE_COMPARISONS: [Comparison; 3] = [
    |line, quoted| line == quoted,
    |line, quoted| line.trim_end() == quoted.trim_end(),
    |line, quoted| line.trim() == quoted.trim(),
];
const ANCHOR_COMPARISONS: [Comparison; 4] = [
    LINE_COMPARISONS[1],
    LINE_COMPARISONS[2],
    |line, anchor| find_words(line.trim(), anchor.trim()) == Some(0),
    |line, anchor| find_words(line, anchor.trim()).is_some(),
];

#[derive(Debug, PartialEq)]
pub struct Applied {
    pub bytes: Vec<u8>,
    /// What the model should check. Each sentence starts with a space.
    pub remarks: String,
}

/// Applies the hunks. The file keeps its line endings, its byte order mark, and its final newline or its lack of one.
pub fn apply(path: &Path, file: &[u8], hunks: &[Hunk]) -> Result<Applied, String> {
    let lacks_final_newline = !file.ends_with(b"\n") && !Document::new(file).text().is_empty();
    let file = [file, if lacks_final_newline { final_newline_for(file) } else { b"" }].concat();
    let document = Document::new(&file);
    let mut finder = Finder { text: document.text(), lines: document.text().split_terminator('\n').collect(), next: 0 };
    let name = |index: usize, cause: String| format!("hunk {} of {}: {cause}", index + 1, hunks.len());
    let mut found = Vec::new();
    for (index, hunk) in hunks.iter().enumerate() {
        let hunk = cleaned(hunk, path, document.text()).map_err(|cause| name(index, cause))?;
        found.push(finder.find(&hunk).map_err(|cause| name(index, cause))?);
    }
    let remarks = check_ambiguity(&found).map_err(|cause| name(0, cause))?;

    let mut changes: Vec<&Change> = found.iter().flat_map(|found| &found.changes).collect();
    changes.sort_by_key(|change| (change.lines.start, change.lines.end));
    if let Some(pair) = changes.windows(2).find(|pair| pair[0].lines.end > pair[1].lines.start) {
        return Err(format!("two hunks change line {}. Join them into one hunk", pair[1].lines.start + 1));
    }
    let replacements: Vec<_> = changes.iter().map(|it| (document.span(it.lines.clone()), it.text.as_str())).collect();
    let mut bytes = splice_all(&file, &document, &replacements);
    if lacks_final_newline {
        let trimmed = bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).map(<[u8]>::len);
        bytes.truncate(trimmed.unwrap_or(bytes.len()));
    }
    Ok(Applied { bytes, remarks })
}

/// New text for a range of lines, counted from 0.
struct Change {
    lines: Range<usize>,
    text: String,
}

/// Where a hunk applies, and what it changes there.
struct Found {
    lines: Range<usize>,
    changes: Vec<Change>,
    /// The next line at which the hunk also matches, if no `@@` line chose between the two.
    other_start: Option<usize>,
}

struct Finder<'a> {
    text: &'a str,
    lines: Vec<&'a str>,
    /// The line after the previous hunk.
    next: usize,
}

impl Finder<'_> {
    fn find(&mut self, hunk: &Hunk) -> Result<Found, String> {
        // A hunk may repeat the `@@` line of the hunk before it, or come out of order.
        let anchors: Vec<usize> = [self.next, 0].into_iter().filter_map(|from| self.anchor(hunk, from)).collect();
        if anchors.is_empty() && !hunk.anchors.is_empty() {
            let quoted = hunk.anchors.join("`, then `");
            return Err(format!("the file has no line `{quoted}`. After @@, quote a line above the hunk, or nothing"));
        }
        let found = match hunk.old_lines().next() {
            None => {
                let after_anchor = anchors.first().filter(|_| !hunk.is_at_end).map(|anchor| anchor + 1);
                self.found_at(hunk, after_anchor.unwrap_or(self.lines.len()))
            }
            Some(_) => {
                let trimmed = without_blank_edges(hunk);
                let found = [hunk, &trimmed].into_iter().find_map(|hunk| self.search(hunk, &anchors));
                found.map_or_else(|| self.search_loosely(&trimmed, &anchors), Ok)?
            }
        };
        self.next = found.lines.end;
        Ok(found)
    }

    /// Returns the line that the hunk's last `@@` line names.
    fn anchor(&self, hunk: &Hunk, mut from: usize) -> Option<usize> {
        let mut found = None;
        for anchor in &hunk.anchors {
            let search = |same: &Comparison| (from..self.lines.len()).find(|line| same(self.lines[*line], anchor));
            let line = ANCHOR_COMPARISONS.iter().find_map(search)?;
            found = Some(line);
            from = line + 1;
        }
        found
    }

    fn search(&self, hunk: &Hunk, anchors: &[usize]) -> Option<Found> {
        let old: Vec<&str> = hunk.old_lines().collect();
        if hunk.is_at_end {
            let start = self.lines.len().checked_sub(old.len())?;
            return self.first_matches(&old, start).map(|(start, _)| self.found_at(hunk, start));
        }
        if !anchors.is_empty() {
            // The hunk's context may include the line that `@@` names.
            let earliest = anchors.iter().map(|anchor| (anchor + 1).saturating_sub(old.len()));
            let mut starts = earliest.flat_map(|earliest| [earliest.max(self.next), earliest]);
            return starts.find_map(|from| self.first_matches(&old, from)).map(|(start, _)| self.found_at(hunk, start));
        }
        let only_match = || self.first_matches(&old, 0).filter(|(_, other)| other.is_none());
        let (start, other_start) = self.first_matches(&old, self.next).or_else(only_match)?;
        Some(Found { other_start, ..self.found_at(hunk, start) })
    }

    /// Returns the first two lines from `from` on at which `old` matches, by the strictest comparison that finds any.
    fn first_matches(&self, old: &[&str], from: usize) -> Option<(usize, Option<usize>)> {
        LINE_COMPARISONS.iter().find_map(|same| {
            let windows = self.lines.windows(old.len()).zip(0..).skip(from);
            let mut starts =
                windows.filter(|(lines, _)| lines.iter().zip(old).all(|(line, quoted)| same(line, quoted)));
            Some((starts.next()?.1, starts.next().map(|(_, start)| start)))
        })
    }

    /// Matches as `edit` does, which also forgives blank lines and typographic characters, but needs a single match.
    fn search_loosely(&self, hunk: &Hunk, anchors: &[usize]) -> Result<Found, String> {
        let replaced = replace_lines(self.text.as_bytes(), &hunk.old_text(), &hunk.new_text())
            .map_err(|mismatch| format!("its context and - lines are the old text, and {mismatch}"))?;
        let replaced = String::from_utf8_lossy(&replaced);
        let new: Vec<&str> = replaced.split_terminator('\n').collect();
        let (head, tail) = common_ends(&self.lines, &new);
        let lines = head..self.lines.len() - tail;
        if anchors.iter().min().is_some_and(|anchor| lines.end <= *anchor) {
            return Err("its lines are in the file, but not below the line that @@ quotes".into());
        }
        let text = new[head..new.len() - tail].iter().flat_map(|line| [line, "\n"]).collect();
        Ok(Found { lines: lines.clone(), changes: vec![Change { lines, text }], other_start: None })
    }

    /// Returns the changes of a hunk that matches at line `start`. Context lines keep the file's own text.
    fn found_at(&self, hunk: &Hunk, start: usize) -> Found {
        let lines = start..start + hunk.old_lines().count();
        if let Some(text) = self.reindented(hunk, lines.clone()) {
            return Found { lines: lines.clone(), changes: vec![Change { lines, text }], other_start: None };
        }
        let mut changes = Vec::new();
        let mut line = start;
        for run in hunk.lines.chunk_by(|one, next| (one.0 == Kind::Context) == (next.0 == Kind::Context)) {
            let end = line + run.iter().filter(|(kind, _)| *kind != Kind::Added).count();
            if run[0].0 != Kind::Context {
                let added = run.iter().filter(|(kind, _)| *kind == Kind::Added);
                changes.push(Change { lines: line..end, text: added.flat_map(|(_, text)| [text, "\n"]).collect() });
            }
            line = end;
        }
        Found { lines, changes, other_start: None }
    }

    /// Returns the new text of `lines` in the file's indentation, if the hunk has another indentation.
    fn reindented(&self, hunk: &Hunk, lines: Range<usize>) -> Option<String> {
        let quoted = hunk.lines.iter().filter(|(kind, _)| *kind != Kind::Added);
        let mut pairs = quoted.zip(&self.lines[lines.clone()]).filter(|(_, line)| !line.trim().is_empty());
        let has_same_indentation = pairs.all(|((kind, quoted), line)| {
            // A context line that was written without its leading space has lost one space of indentation.
            let unmarked = line.strip_prefix(' ').filter(|_| *kind == Kind::Context);
            [Some(*line), unmarked].into_iter().flatten().any(|line| line.trim_end() == quoted.trim_end())
        });
        if has_same_indentation || !hunk.has_changes() {
            return None;
        }
        let text: String = self.lines[lines].iter().flat_map(|line| [line, "\n"]).collect();
        String::from_utf8(replace_lines(text.as_bytes(), &hunk.old_text(), &hunk.new_text()).ok()?).ok()
    }
}

/// Refuses an ambiguous first hunk. For any later one, returns a remark that says where it was applied.
fn check_ambiguity(found: &[Found]) -> Result<String, String> {
    let mut remarks = String::new();
    for (index, hunk) in found.iter().enumerate().filter(|(_, hunk)| !hunk.changes.is_empty()) {
        let next_hunk = found.get(index + 1).map(|next| next.lines.start).filter(|next| *next > hunk.lines.start);
        let Some(other) = hunk.other_start.filter(|other| next_hunk.is_none_or(|next| *other < next)) else { continue };
        let places = format!("matches at line {} and again at line {}", hunk.lines.start + 1, other + 1);
        if found[..index].iter().all(|earlier| earlier.changes.is_empty() && earlier.other_start.is_some()) {
            return Err(format!("it {places}. Add more context lines, or quote its function's first line after @@"));
        }
        remarks += &format!(" Hunk {} {places} of the old text, and was applied at the first.", index + 1);
    }
    Ok(remarks)
}

/// Returns the hunk without line numbers that were copied from `read`. It fails if a placeholder comment replaces
/// lines.
fn cleaned(hunk: &Hunk, path: &Path, file: &str) -> Result<Hunk, String> {
    let old_text = hunk.old_text();
    let new_text = hunk.new_text();
    let (old, new) = strip_line_numbers(path, file, &old_text, &new_text).map_err(|error| error.to_string())?;
    check_placeholders(&old, &new).map_err(|error| error.to_string())?;
    let mut old = old.split_terminator('\n');
    let mut new = new.split_terminator('\n');
    let lines = hunk.lines.iter().map(|(kind, _)| {
        let old = if *kind == Kind::Added { None } else { old.next() };
        let new = if *kind == Kind::Removed { None } else { new.next() };
        (*kind, old.or(new).unwrap_or_default().to_owned())
    });
    Ok(Hunk { lines: lines.collect(), ..hunk.clone() })
}

/// Models often add a blank context line at either end of a hunk. A hunk that quotes nothing else keeps them.
fn without_blank_edges(hunk: &Hunk) -> Hunk {
    let counts = |(kind, text): &(Kind, String)| *kind != Kind::Context || !text.trim().is_empty();
    let first = hunk.lines.iter().position(counts).unwrap_or(0);
    let last = hunk.lines.iter().rposition(counts).unwrap_or(0);
    let trimmed = Hunk { lines: hunk.lines[first..=last].to_vec(), ..hunk.clone() };
    if trimmed.old_lines().next().is_some() { trimmed } else { hunk.clone() }
}

/// Returns the line ending to give the last line while the hunks are applied.
fn final_newline_for(file: &[u8]) -> &'static [u8] {
    let last_newline = file.iter().rposition(|byte| *byte == b'\n');
    let is_crlf = last_newline.is_some_and(|at| file[..at].ends_with(b"\r")) || file.ends_with(b"\r");
    if is_crlf { b"\r\n" } else { b"\n" }
}

/// Returns where `words` first occurs in `line` without starting or ending inside a word.
fn find_words(line: &str, words: &str) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(words).map(|(at, _)| at).find(|at| {
        let splits_at_start = line[..*at].ends_with(is_word) && words.starts_with(is_word);
        let splits_at_end = line[at + words.len()..].starts_with(is_word) && words.ends_with(is_word);
        !splits_at_start && !splits_at_end
    })
}
