//! Differences between lists of lines.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};
use vantage_workspace::patch_hunks;

const MINIMAL_DIFF_LINES: usize = 2000;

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

/// The result is minimal for short lists. For long ones, heuristics keep the time near linear.
pub fn chunks<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Chunk> {
    let (head, tail) = common_ends(old, new);
    let old = &old[head..old.len() - tail];
    let new = &new[head..new.len() - tail];
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len() + new.len()) };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let algorithm =
        if old.len() + new.len() <= MINIMAL_DIFF_LINES { Algorithm::MyersMinimal } else { Algorithm::Myers };
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_no_heuristic(&input);
    let place = |range: Range<u32>| head + range.start as usize..head + range.end as usize;
    diff.hunks().map(|hunk| Chunk { old: place(hunk.before), new: place(hunk.after) }).collect()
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
    let hunks = patch_hunks(&text(before), &text(after));
    if hunks.is_empty() { hunks } else { format!("--- {}\n+++ {}\n{hunks}", header("a", before), header("b", after)) }
}
