//! Finds the lines of a private key in PEM, OpenSSH, PGP or PuTTY format.
//!
//! Each line may have a prefix, such as a line number, a diff's `+` or a file's name. The lines may also be joined by
//! `\n` inside a string. Either the first or the last marker is enough, so a key that is cut off is found too.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use crate::classify::{is_word_start, looks_random};
use crate::filter::Match;
use crate::known::Origin;

pub const SOURCE: &str = "a private key";
pub const ANCHORS: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines:"];
pub const LONGEST_KEY: usize = 16 << 10;
const DASHES: &str = "-----";
/// The most bytes between two lines of a key. They hold the next line's prefix, or the headers of an encrypted key.
const LONGEST_GAP: usize = 300;
const SHORTEST_LINE: usize = 16;
/// A random word of this length counts as a line of the key even if other words come before it.
const LONG_LINE: usize = 40;
/// The widths at which programs wrap a key.
const WIDTHS: [usize; 3] = [64, 70, 76];

pub fn find(text: &str, anchor: Range<usize>, found: &mut Vec<Match>) {
    let bytes = text.as_bytes();
    let nearby = anchor.start.saturating_sub(32);
    let marker = memmem::rfind(&bytes[nearby..anchor.start], DASHES.as_bytes()).map_or(anchor.start, |at| nearby + at);
    let is_added = bytes[..marker].ends_with(b"+");
    let lines = match bytes[marker..].starts_with(b"-----END") {
        true => lines_before(text, marker, is_added),
        false => lines_after(text, anchor.end, is_added),
    };
    let Some(first) = lines.iter().find(|line| line.len() >= SHORTEST_LINE) else { return };
    let origin = Arc::new(Origin { source: SOURCE.into(), value: text[first.clone()].into() });
    found.extend(lines.into_iter().map(|range| Match { range, origin: origin.clone() }));
}

/// Returns where a key starts whose last marker has not arrived yet, or where its first marker may be arriving.
pub fn unfinished(text: &str) -> Option<usize> {
    let start = text.rfind("-----BEGIN").or_else(|| text.rfind("Private-Lines:"))?;
    let rest = &text[start..];
    let is_private = rest.split_once('\n').is_none_or(|(line, _)| ANCHORS.iter().any(|anchor| line.contains(anchor)));
    let last_line = lines_after(text, (start + DASHES.len() + 32).min(text.len()), false).pop();
    let is_growing = text.len() - last_line.map_or(start, |line| line.end) <= LONGEST_GAP;
    (is_private && is_growing && !rest.contains("-----END")).then_some(start)
}

fn lines_after(text: &str, start: usize, is_added: bool) -> Vec<Range<usize>> {
    let rest = &text.as_bytes()[start..text.len().min(start + LONGEST_KEY)];
    let end = start + memmem::find(rest, DASHES.as_bytes()).unwrap_or(rest.len());
    let mut previous_end = start;
    let is_next = |line: &Range<usize>| line.start - std::mem::replace(&mut previous_end, line.end) <= LONGEST_GAP;
    let mut lines: Vec<_> = candidates(text, start..end, is_added).take_while(is_next).collect();
    // Only the last line of a key is short.
    let full = lines.iter().rposition(|line| line.len() >= SHORTEST_LINE).map_or(0, |last| last + 1);
    lines.truncate(full + 1);
    lines
}

fn lines_before(text: &str, end: usize, is_added: bool) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let end = end - bytes[..end].iter().rev().take_while(|byte| **byte == b'-').count();
    let earliest = end.saturating_sub(LONGEST_KEY);
    let start =
        memmem::rfind(&bytes[earliest..end], DASHES.as_bytes()).map_or(earliest, |at| earliest + at + DASHES.len());
    let all: Vec<_> = candidates(text, start..end, is_added).collect();
    let mut next_start = end;
    let is_previous = |line: &Range<usize>| std::mem::replace(&mut next_start, line.start) - line.end <= LONGEST_GAP;
    let mut lines: Vec<_> = all.into_iter().rev().take_while(is_previous).collect();
    lines.reverse();
    // With no first marker, the text before the key could be anything.
    let first = lines.iter().position(|line| line.len() >= SHORTEST_LINE && looks_random(&text[line.clone()]));
    lines.split_off(first.unwrap_or(lines.len()))
}

/// Returns the base64 words in `range` that could be lines of a key.
fn candidates(text: &str, range: Range<usize>, is_added: bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut position = range.start;
    let mut follows_full_line = false;
    bytes[range].chunk_by(|a, b| is_base64(*a) == is_base64(*b)).filter_map(move |word| {
        let mut start = position;
        position += word.len();
        let end = position;
        if !is_base64(word[0]) {
            return None;
        }
        if bytes[..start].ends_with(b"\\") && b"nrt".contains(&word[0]) {
            start += 1;
        }
        // The end of a colour code, such as `32m`, is not part of the word.
        let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if word.get(digits) == Some(&b'm') && is_word_start(bytes, start + digits + 1) {
            start += digits + 1;
        }
        if bytes[start..end].starts_with(b"+") && (is_added || WIDTHS.contains(&(end - start - 1))) {
            start += 1;
        }
        let length = end - start;
        let ends_line = bytes.get(end).is_none_or(|next| b"\r\n\\\"'`\x1b".contains(next));
        let is_line = match length {
            0..2 => false,
            2..SHORTEST_LINE => follows_full_line && ends_line && starts_line(bytes, start),
            SHORTEST_LINE..LONG_LINE if ends_line => starts_line(bytes, start),
            SHORTEST_LINE..LONG_LINE => follows_full_line && bytes[end..].starts_with(b" -----"),
            _ => (ends_line && starts_line(bytes, start)) || looks_random(&text[start..end]),
        };
        if is_line {
            follows_full_line = length >= SHORTEST_LINE;
        }
        is_line.then_some(start..end)
    })
}

/// Whether the text before `at` on its line is only a prefix. A prefix has no letters, or ends as grep's does.
fn starts_line(bytes: &[u8], at: usize) -> bool {
    let before = &bytes[at.saturating_sub(LONGEST_GAP)..at];
    let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let Some(letter) = line.iter().rposition(u8::is_ascii_alphabetic) else { return true };
    let (words, rest) = line.split_at(letter + 1);
    let is_after_escape = words.ends_with(b"\\n") || (words.ends_with(b"m") && words.contains(&0x1b));
    is_after_escape || rest.starts_with(b":") || rest.starts_with(b"-")
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
