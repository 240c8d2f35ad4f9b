//! Finds the hunks that someone has taken back, even where repeated lines make a diff ambiguous.
//!
//! A diff may show the return of a deleted function as the insertion of its twin, somewhere else. So the new text is
//! compared with the baseline too. The lines on which both diffs agree cut the file into segments, and each segment is
//! then judged by itself.

use std::collections::HashSet;
use std::ops::Range;

use vantage_protocol::HunkId;

use super::diff::{Chunk, chunks, distance, lines, origins};
use super::tracked::{Hunk, Tracked};

/// The hunks of a segment are tried one by one only if their number, times the segment's lines, is below this.
const WORK_LIMIT: usize = 2_000_000;

/// `changes` are the differences between the tracked text and `new`.
pub fn taken_back(tracked: &Tracked, new: &[&[u8]], changes: &[Chunk]) -> HashSet<HunkId> {
    let old = tracked.lines();
    let changed_lines =
        changes.iter().flat_map(|change| old[change.old.clone()].iter().chain(&new[change.new.clone()]));
    let changed_lines: HashSet<&[u8]> = changed_lines.copied().collect();
    let is_candidate =
        |hunk: &Hunk| old[hunk.lines.clone()].iter().chain(&lines(&hunk.old)).any(|line| changed_lines.contains(line));
    let mut found = HashSet::new();
    // If a hunk swapped lines, the diff may show the other lines as the ones that moved back.
    let is_beside_change = |hunk: &Hunk| {
        let next = changes.partition_point(|change| change.old.end < hunk.lines.start);
        changes.get(next).is_some_and(|change| change.old.start <= hunk.lines.end)
    };
    if !tracked.hunks.iter().any(|hunk| is_candidate(hunk) || is_beside_change(hunk)) {
        return found;
    }
    let mut hunks = &tracked.hunks[..];
    for segment in segments(tracked, &old, new) {
        let count = hunks.iter().take_while(|hunk| hunk.lines.end <= segment.old.end).count();
        let own = hunks.split_off(..count).unwrap_or_default();
        let new = &new[segment.new];
        if own.is_empty() || old[segment.old.clone()] == *new {
            continue;
        }
        if reverted(&old, &segment.old, own) == new {
            found.extend(own.iter().map(|hunk| hunk.id.clone()));
        } else if own.len() * (segment.old.len() + new.len()) < WORK_LIMIT {
            found.extend(one_by_one(&old, &segment.old, own.iter().filter(|hunk| is_candidate(hunk)), new));
        }
    }
    found
}

/// The stretches between the lines that are in no hunk, and that both diffs map to the same new line.
fn segments(tracked: &Tracked, old: &[&[u8]], new: &[&[u8]]) -> Vec<Chunk> {
    let mut in_baseline = vec![None; old.len()];
    let mut baseline = Vec::new();
    let mut next = 0;
    let ends = tracked.hunks.iter().map(|hunk| (hunk.lines.clone(), &hunk.old[..]));
    for (hunk_lines, replaced) in ends.chain([(old.len()..old.len(), &[][..])]) {
        for line in next..hunk_lines.start {
            in_baseline[line] = Some(baseline.len());
            baseline.push(old[line]);
        }
        baseline.extend(lines(replaced));
        next = hunk_lines.end;
    }
    let pairs = origins(old, new).into_iter().zip(origins(&baseline, new)).enumerate();
    let anchors = pairs.filter_map(|(to, (from, from_baseline))| {
        from.filter(|from| from_baseline.is_some() && in_baseline[*from] == from_baseline).map(|from| (from, to))
    });
    let mut segments = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    for (from, to) in anchors.chain([(old.len(), new.len())]) {
        segments.push(Chunk { old: old_start..from, new: new_start..to });
        old_start = from + 1;
        new_start = to + 1;
    }
    segments
}

/// A hunk was taken back if reverting it explains as many changed lines as the hunk has.
fn one_by_one<'h>(
    old: &[&'h [u8]],
    segment: &Range<usize>,
    candidates: impl DoubleEndedIterator<Item = &'h Hunk>,
    new: &[&'h [u8]],
) -> Vec<HunkId> {
    let mut text = old[segment.clone()].to_vec();
    let mut remaining = distance(&text, new);
    let mut found = Vec::new();
    // From the bottom up, so that the places of the hunks still to try stay the same.
    for hunk in candidates.rev() {
        let start = hunk.lines.start - segment.start;
        let replaced = lines(&hunk.old);
        let end = start + replaced.len();
        let mut without = text.clone();
        without.splice(start..start + hunk.lines.len(), replaced);
        let changes = chunks(&without, new);
        let left: usize = changes.iter().map(|change| change.old.len() + change.new.len()).sum();
        // New lines at the hunk's place may be the hunk's own lines, rewritten.
        let is_at_hunk = |change: &Chunk| !change.new.is_empty() && change.old.start <= end && start <= change.old.end;
        let may_be_rewritten = !hunk.lines.is_empty() && changes.iter().any(is_at_hunk);
        if !may_be_rewritten && left + distance(&text, &without) <= remaining {
            found.push(hunk.id.clone());
            text = without;
            remaining = left;
        }
    }
    found
}

fn reverted<'t>(old: &[&'t [u8]], segment: &Range<usize>, hunks: &'t [Hunk]) -> Vec<&'t [u8]> {
    let mut kept = Vec::new();
    let mut next = segment.start;
    for hunk in hunks {
        kept.extend(&old[next..hunk.lines.start]);
        kept.extend(lines(&hunk.old));
        next = hunk.lines.end;
    }
    kept.extend(&old[next..segment.end]);
    kept
}
