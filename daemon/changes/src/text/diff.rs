//! Differences between lists of lines.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

/// Lines `old` of one text became lines `new` of the other.
#[derive(Debug, Clone, PartialEq)]
pub struct Chunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Splits a text into lines, each with its line ending.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

pub fn chunks<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Chunk> {
    let (head, tail) = common_ends(old, new);
    let old = &old[head..old.len() - tail];
    let new = &new[head..new.len() - tail];
    let mut chunks = Vec::<Chunk>::new();
    let mut at = (head, head);
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, old, new) = operation.as_tag_tuple();
        let chunk = Chunk { old: at.0..at.0 + old.len(), new: at.1..at.1 + new.len() };
        at = (chunk.old.end, chunk.new.end);
        match chunks.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.old.end == chunk.old.start && last.new.end == chunk.new.start => {
                (last.old.end, last.new.end) = at
            }
            _ => chunks.push(chunk),
        }
    }
    chunks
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

/// How many items two lists share at their start, and then at their end.
pub fn common_ends<T: Eq>(a: &[T], b: &[T]) -> (usize, usize) {
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (head, a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count())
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
    TextDiff::from_lines(text(before), text(after))
        .unified_diff()
        .header(&header("a", before), &header("b", after))
        .to_string()
}
