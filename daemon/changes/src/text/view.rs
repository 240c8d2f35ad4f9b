//! Hunks as clients draw them: their old and new lines, and the words that differ.

use vantage_protocol::{Hunk, Span};

use super::Tracked;
use super::diff::lines;
use super::document::split_ending;

/// In a larger hunk, marked words are noise.
const WORD_DIFF_BYTES: usize = 4000;
const SUMMARY_CHARS: usize = 80;
const QUOTED_LINES: usize = 12;
const QUOTED_LINE_BYTES: usize = 200;

/// `decode` turns the bytes of a line into the text that the client has for it.
pub fn describe(tracked: &Tracked, decode: impl Fn(&[u8]) -> String) -> Vec<Hunk> {
    let text = tracked.lines();
    let read = |lines: &[&[u8]]| lines.iter().map(|line| decode(split_ending(line).0)).collect::<Vec<_>>();
    let describe = |hunk: &super::tracked::Hunk| {
        let old = read(&lines(&hunk.old));
        let new = read(&text[hunk.lines.clone()]);
        let (removed, added) = changed_words(&old.join("\n"), &new.join("\n"));
        let id = hunk.id.clone();
        let session = hunk.origin.session.clone();
        let summary = new.iter().chain(&old).map(|line| line.trim()).find(|line| !line.is_empty()).unwrap_or_default();
        let summary = summary.chars().take(SUMMARY_CHARS).collect();
        Hunk {
            id,
            session,
            line: hunk.lines.start + 1,
            count: new.len(),
            summary,
            old,
            new,
            removed,
            added,
            author_unknown: hunk.origin.is_unknown(),
            mixed: hunk.is_mixed,
            whole_file: false,
        }
    };
    tracked.hunks.iter().map(describe).collect()
}

/// The removed and the added words. Both lists are empty if more than three quarters of the text changed.
fn changed_words(old: &str, new: &str) -> (Vec<Span>, Vec<Span>) {
    if old.len() + new.len() > WORD_DIFF_BYTES {
        return Default::default();
    }
    let old_tokens = tokens(old);
    let new_tokens = tokens(new);
    let changes = super::chunks(&old_tokens, &new_tokens);
    let removed = spans(&old_tokens, changes.iter().map(|chunk| chunk.old.clone()));
    let added = spans(&new_tokens, changes.iter().map(|chunk| chunk.new.clone()));
    let changed: usize = removed.iter().chain(&added).map(|span| span.end - span.start).sum();
    if changed * 4 > (old.trim().len() + new.trim().len()) * 3 { Default::default() } else { (removed, added) }
}

/// Splits a text into words and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn spans(tokens: &[&str], changed: impl Iterator<Item = std::ops::Range<usize>>) -> Vec<Span> {
    let mut changed = changed.flatten().peekable();
    let mut spans = Vec::<Span>::new();
    let mut line = 0;
    let mut column = 0;
    for (index, token) in tokens.iter().enumerate() {
        let is_changed = changed.next_if_eq(&index).is_some();
        if *token == "\n" {
            (line, column) = (line + 1, 0);
            continue;
        }
        let end = column + token.len();
        match spans.last_mut() {
            _ if !is_changed => {}
            Some(last) if (last.line, last.end) == (line, column) => last.end = end,
            _ => spans.push(Span { line, start: column, end }),
        }
        column = end;
    }
    spans
}

/// The start of a hunk's old and new lines, marked with `-` and `+`. `text` has the lines of the hunk's file.
pub fn quote(text: &[&[u8]], hunk: &super::Hunk) -> String {
    let side = |sign: char, lines: &[&[u8]]| {
        let marked = lines.iter().take(QUOTED_LINES).map(|line| {
            let line = String::from_utf8_lossy(split_ending(line).0);
            format!("{sign}{}", &line[..line.floor_char_boundary(QUOTED_LINE_BYTES)])
        });
        marked.collect::<Vec<_>>()
    };
    [side('-', &lines(&hunk.old)), side('+', &text[hunk.lines.clone()])].concat().join("\n")
}
