//! Matches the lines of two texts by their content, where a formatter has moved the line breaks.
//!
//! A diff of lines cannot do that. It may match a wrapped argument or a closing bracket with that of another statement.

use std::ops::Range;

use super::diff::{Chunk, chunks};
use super::layout::without_layout;

/// The changes between two texts.
pub struct Alignment {
    pub changes: Vec<Chunk>,
    /// The number of bytes, without layout, in the changes that are more than a change of layout.
    pub reworded: usize,
    /// The lines were matched by their content, because that explains the changes better than a diff of lines.
    pub is_reflowed: bool,
}

pub fn align(old: &[&[u8]], new: &[&[u8]]) -> Alignment {
    let measured = |changes: Vec<Chunk>, is_reflowed| {
        let reworded = changes.iter().map(|change| reworded(&old[change.old.clone()], &new[change.new.clone()])).sum();
        Alignment { changes, reworded, is_reflowed }
    };
    let by_lines = measured(chunks(old, new), false);
    let Some((first, last)) = by_lines.changes.first().zip(by_lines.changes.last()) else { return by_lines };
    let span = Chunk { old: first.old.start..last.old.end, new: first.new.start..last.new.end };
    let by_content = measured(changes_by_content(old, new, span), true);
    if by_content.reworded == 0 || by_content.reworded < by_lines.reworded { by_content } else { by_lines }
}

/// Matches the content at the start and at the end of `rest`. A diff of lines covers what remains between them.
fn changes_by_content(old: &[&[u8]], new: &[&[u8]], mut rest: Chunk) -> Vec<Chunk> {
    let forwards = |line: &&[u8]| content(&[line]);
    let backwards = |line: &&[u8]| content(&[line]).into_iter().rev().collect();
    let mut changes = Vec::new();
    while let Some((from, to)) =
        same_content(old[rest.old.clone()].iter().map(forwards), new[rest.new.clone()].iter().map(forwards))
    {
        changes.push(Chunk { old: take_first(&mut rest.old, from), new: take_first(&mut rest.new, to) });
    }
    let mut at_end = Vec::new();
    while let Some((from, to)) = same_content(
        old[rest.old.clone()].iter().rev().map(backwards),
        new[rest.new.clone()].iter().rev().map(backwards),
    ) {
        at_end.push(Chunk { old: take_last(&mut rest.old, from), new: take_last(&mut rest.new, to) });
    }
    let moved = |lines: Range<usize>, by: usize| lines.start + by..lines.end + by;
    let between = chunks(&old[rest.old.clone()], &new[rest.new.clone()]).into_iter();
    changes.extend(between.map(|it| Chunk { old: moved(it.old, rest.old.start), new: moved(it.new, rest.new.start) }));
    changes.extend(at_end.into_iter().rev());
    changes.retain(|change| old[change.old.clone()] != new[change.new.clone()]);
    changes
}

/// The fewest lines at the start of each side that have the same content. A blank line may match no line.
fn same_content(
    mut old: impl Iterator<Item = Vec<u8>>,
    mut new: impl Iterator<Item = Vec<u8>>,
) -> Option<(usize, usize)> {
    let first_lines = [old.next(), new.next()];
    let [old_is_blank, new_is_blank] = first_lines.each_ref().map(|line| line.as_ref().is_some_and(Vec::is_empty));
    if old_is_blank || new_is_blank {
        return Some((old_is_blank.into(), new_is_blank.into()));
    }
    let [Some(mut was), Some(mut is)] = first_lines else { return None };
    let mut counts = (1, 1);
    let mut compared = 0;
    loop {
        let shared = was.len().min(is.len());
        if was[compared..shared] != is[compared..shared] {
            return None;
        }
        compared = shared;
        if was.len() < is.len() {
            was.extend(old.next()?);
            counts.0 += 1;
        } else if is.len() < was.len() {
            is.extend(new.next()?);
            counts.1 += 1;
        } else {
            return Some(counts);
        }
    }
}

fn reworded(was: &[&[u8]], is: &[&[u8]]) -> usize {
    let [was, is] = [was, is].map(content);
    if was == is { 0 } else { was.len() + is.len() }
}

fn content(lines: &[&[u8]]) -> Vec<u8> {
    lines.iter().flat_map(|line| without_layout(line)).collect()
}

fn take_first(lines: &mut Range<usize>, count: usize) -> Range<usize> {
    lines.start += count;
    lines.start - count..lines.start
}

fn take_last(lines: &mut Range<usize>, count: usize) -> Range<usize> {
    lines.end -= count;
    lines.end..lines.end + count
}
