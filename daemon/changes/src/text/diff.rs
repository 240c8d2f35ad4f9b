//! Differences between lists of lines.

use std::hash::Hash;
use std::ops::Range;

use vantage_workspace::diff::patch_hunks;
pub use vantage_workspace::diff::{Chunk, chunks, common_ends};

/// Splits a text into lines, each with its line ending.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The number of items that must be removed or added to turn one list into the other.
pub fn distance<T: Eq + Hash>(old: &[T], new: &[T]) -> usize {
    chunks(old, new).iter().map(|chunk| chunk.old.len() + chunk.new.len()).sum()
}

/// For each item of `new`, the item of `old` that it is a copy of.
pub fn origins<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Option<usize>> {
    let mut origins = Vec::with_capacity(new.len());
    let mut next = 0;
    for chunk in chunks(old, new) {
        origins.extend((next..chunk.old.start).map(Some));
        origins.extend(chunk.new.map(|_| None));
        next = chunk.old.end;
    }
    origins.extend((next..old.len()).map(Some));
    origins
}

/// Where lines `range` of `then` are in `now`, unless they have changed.
pub fn map_lines(then: &str, now: &str, range: Range<usize>) -> Option<Range<usize>> {
    let mut start = range.start;
    for Chunk { old, new } in chunks(&then.lines().collect::<Vec<_>>(), &now.lines().collect::<Vec<_>>()) {
        if old.end <= range.start {
            start = range.start - old.end + new.end;
        } else if old.start < range.end {
            return None;
        }
    }
    Some(start..start + range.len())
}

/// A patch for a person to read. A side that is `None` does not exist.
pub fn unified(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let text = |side: Option<&[u8]>| String::from_utf8_lossy(side.unwrap_or_default()).replace("\r\n", "\n");
    let header =
        |prefix: &str, side: Option<&[u8]>| side.map_or_else(|| "/dev/null".into(), |_| format!("{prefix}/{name}"));
    let hunks = patch_hunks(&text(before), &text(after));
    if hunks.is_empty() { hunks } else { format!("--- {}\n+++ {}\n{hunks}", header("a", before), header("b", after)) }
}
