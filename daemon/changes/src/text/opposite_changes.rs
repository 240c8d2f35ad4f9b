//! Finds hunks of which one adds a line that another removes, and compares their lines again.
//!
//! Such hunks come from two diffs that have matched repeated lines in different ways. A reject of only one of the hunks
//! would repeat or lose that line.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::lines;
use super::follow::share_a_line;
use super::layout::{count_words, words};
use super::tracked::{Hunk, Tracked, differences, join};

impl Tracked {
    /// The baseline stays the same. Hunks that really move a line stay as they are.
    pub fn cancel_opposite_changes(&mut self) {
        if self.hunks.len() < 2 {
            return;
        }
        let text = self.lines();
        let baseline = self.baseline();
        let [mut unique, in_baseline] = [&self.bytes, &baseline].map(|text| count_words(text));
        unique.retain(|word, count| *count == 1 && in_baseline.get(word) == Some(&1));
        let size = |hunks: &[Hunk]| {
            let moved_words =
                hunks.iter().flat_map(|hunk| words(&[&hunk.old])).filter(|word| unique.contains_key(word));
            (moved_words.count(), hunks.iter().map(|hunk| hunk.lines.len() + lines(&hunk.old).len()).sum::<usize>())
        };
        let mut hunks = Vec::new();
        for group in self.related_hunks(&text, &unique) {
            let group = &self.hunks[group];
            let compared = compared_again(group, &text).filter(|hunks| size(hunks) < size(group));
            hunks.extend(compared.unwrap_or_else(|| group.to_vec()));
        }
        self.hunks = hunks;
    }

    /// Cuts the list of hunks into groups. Hunks that touch are in one group. So is everything from a hunk that removes a
    /// word to the hunk that adds it, if that word is in `unique`.
    fn related_hunks(&self, text: &[&[u8]], unique: &HashMap<&[u8], usize>) -> Vec<Range<usize>> {
        let mut added_by = HashMap::new();
        for (index, hunk) in self.hunks.iter().enumerate() {
            let added = words(&text[hunk.lines.clone()]).into_iter().filter(|word| unique.contains_key(word));
            added_by.extend(added.map(|word| (word, index)));
        }
        let mut last_related: Vec<_> = (0..self.hunks.len()).collect();
        for (index, hunk) in self.hunks.iter().enumerate() {
            let touching = self.hunks.get(index + 1).filter(|next| next.lines.start == hunk.lines.end);
            let opposite = words(&[&hunk.old]).into_iter().filter_map(|word| added_by.get(word).copied());
            for other in opposite.chain(touching.map(|_| index + 1)) {
                let last = &mut last_related[index.min(other)];
                *last = index.max(other).max(*last);
            }
        }
        let mut groups: Vec<Range<usize>> = Vec::new();
        for (index, last) in last_related.into_iter().enumerate() {
            match groups.last_mut().filter(|group| group.contains(&index)) {
                Some(group) => group.end = group.end.max(last + 1),
                None => groups.push(index..last + 1),
            }
        }
        groups
    }
}

/// Returns `None` for a single hunk, and for hunks that add none of the lines that they remove.
fn compared_again(group: &[Hunk], text: &[&[u8]]) -> Option<Vec<Hunk>> {
    let [first, .., last] = group else { return None };
    let removed: Vec<_> = group.iter().flat_map(|hunk| lines(&hunk.old)).collect();
    let added: Vec<_> = group.iter().flat_map(|hunk| &text[hunk.lines.clone()]).copied().collect();
    if !share_a_line(&removed, &added) {
        return None;
    }
    let mut baseline = Vec::new();
    let mut next = first.lines.start;
    for hunk in group {
        baseline.extend(&text[next..hunk.lines.start]);
        baseline.extend(lines(&hunk.old));
        next = hunk.lines.end;
    }
    let origin = first.origin.joined(group.iter().map(|hunk| &hunk.origin));
    let is = &text[first.lines.start..last.lines.end];
    let mut hunks = differences(&join(&baseline), is, first.lines.start, &origin, false);
    let mixed: Vec<_> = group.iter().filter(|hunk| hunk.is_mixed).collect();
    for hunk in &mut hunks {
        hunk.is_mixed = mixed.iter().any(|mixed| mixed.overlaps(hunk));
    }
    Some(hunks)
}
