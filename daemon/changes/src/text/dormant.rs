//! Looks for hunks in a text other than the one that they are tracked in.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use vantage_protocol::HunkId;

use super::diff::lines;
use super::follow::{Cause, Outcome};
use super::layout::{is_reformatted, without_layout, words};
use super::reflow::align;
use super::tracked::{Hunk, Tracked, without_bom};

impl Tracked {
    /// The ids of the hunks whose changes `bytes` has too.
    pub fn ids_in(&self, bytes: &[u8]) -> HashSet<HunkId> {
        let mut ids = self.ids();
        for (id, _) in self.clone().follow(bytes, Cause::Unknown) {
            ids.remove(&id);
        }
        ids
    }

    /// The hunks that `bytes` has too, at their places there.
    ///
    /// A hunk must have both of the lines next to it there too. One is enough if the hunk has a word of its own, which is
    /// nowhere in the baseline. A hunk that changes only the layout must have exactly its own lines there.
    pub fn found_in(&self, bytes: &[u8]) -> Vec<Hunk> {
        let mut there = self.clone();
        let changed: HashSet<_> = there.follow(bytes, Cause::Unknown).into_iter().map(|(id, _)| id).collect();
        let old = self.lines();
        let new = there.lines();
        let here: HashMap<_, _> = self.hunks.iter().map(|hunk| (&hunk.id, hunk)).collect();
        let baseline = self.baseline();
        let common_words = LazyCell::new(|| words(&[&baseline]));
        let has_own_word = |hunk: &Hunk| !words(&old[here[&hunk.id].lines.clone()]).is_subset(&common_words);
        let has_neighbours = |hunk: &Hunk| {
            let was = neighbours(&old, here[&hunk.id]);
            let is = neighbours(&new, hunk);
            // A formatter may have wrapped a neighbour, or joined it with other lines.
            let is_part = |side: usize, has: fn(&[u8], &[u8]) -> bool| {
                let [one, other] = [&was[side], &is[side]];
                one.is_empty() == other.is_empty() && (has(one, other) || has(other, one))
            };
            was == is || ((is_part(0, <[u8]>::ends_with) || is_part(1, <[u8]>::starts_with)) && has_own_word(hunk))
        };
        let has_own_change = |hunk: &Hunk| {
            let was = old[here[&hunk.id].lines.clone()].concat();
            was == new[hunk.lines.clone()].concat() || !is_reformatted(&here[&hunk.id].old, &was)
        };
        let is_found = |hunk: &&Hunk| !changed.contains(&hunk.id) && has_neighbours(hunk) && has_own_change(hunk);
        there.hunks.iter().filter(is_found).cloned().collect()
    }

    /// Keeps the hunks that are at or next to lines whose words have changed since the text was `earlier`.
    pub fn retain_reworded(&self, hunks: &mut Vec<Hunk>, earlier: &[u8]) {
        let old = lines(without_bom(earlier));
        let new = self.lines();
        let mut changes = align(&old, &new).changes;
        changes.retain(|it| !is_reformatted(&old[it.old.clone()].concat(), &new[it.new.clone()].concat()));
        hunks.retain(|hunk| changes.iter().any(|it| it.new.start <= hunk.lines.end && hunk.lines.start <= it.new.end));
    }

    /// Adds hunks that were found in this text. Returns the ids of those that are now pending.
    ///
    /// A found hunk replaces the hunks that it overlaps only if the baseline stays the same. So a mixed hunk is whole
    /// again when its earlier text returns.
    pub fn revive(&mut self, found: Vec<Hunk>) -> HashSet<HunkId> {
        let overlaps =
            |hunk: &Hunk, others: &[Hunk]| others.iter().any(|other| other.id == hunk.id || other.overlaps(hunk));
        let (replacing, free): (Vec<_>, Vec<_>) = found.into_iter().partition(|hunk| overlaps(hunk, &self.hunks));
        let mut revived: HashSet<_> = free.iter().map(|hunk| hunk.id.clone()).collect();
        self.add(free);
        if !replacing.is_empty() {
            let mut replaced = self.with_only(|hunk| !overlaps(hunk, &replacing));
            replaced.add(replacing.clone());
            if replaced.baseline() == self.baseline() {
                *self = replaced;
                revived.extend(replacing.into_iter().map(|hunk| hunk.id));
            }
        }
        revived
    }

    /// Makes the changes of this text's hunks to `bytes` too. Returns `None` if the lines that one of them replaces are
    /// different there. A change that `bytes` has already is left out.
    pub fn applied_to(&self, bytes: &[u8]) -> Option<Self> {
        let mut inverse = self.inverse();
        let outcomes = inverse.follow(bytes, Cause::Unknown);
        outcomes.iter().all(|(_, outcome)| *outcome == Outcome::TakenBack).then(|| inverse.inverse())
    }

    /// Makes the reject of `rejected`, which has the same text, in this text too. Returns `None` if that would cut a hunk.
    pub fn after_reject(mut self, rejected: &Self) -> Option<Self> {
        let ids = rejected.ids();
        self.add(rejected.hunks.clone());
        let is_apart = self.hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start);
        is_apart.then(|| self.rejecting(|hunk| ids.contains(&hunk.id)))
    }

    fn add(&mut self, hunks: Vec<Hunk>) {
        self.hunks.extend(hunks);
        self.hunks.sort_by_key(|hunk| (hunk.lines.start, hunk.lines.end));
    }
}

/// The nearest lines with text above the hunk and below it, without their layout. For a deletion, each side goes on past
/// any twins of the deleted lines, since one more twin means that those lines are back.
fn neighbours(text: &[&[u8]], hunk: &Hunk) -> [Vec<u8>; 2] {
    let content = |line: &&[u8]| without_layout(line).collect::<Vec<_>>();
    let replaced: HashSet<_> = lines(&hunk.old).iter().map(content).collect();
    let side = |lines: &mut dyn Iterator<Item = &&[u8]>| {
        let mut side = Vec::new();
        for line in lines.map(content).filter(|line| !line.is_empty()) {
            side.extend(&line);
            if !hunk.lines.is_empty() || !replaced.contains(&line) {
                break;
            }
        }
        side
    };
    [side(&mut text[..hunk.lines.start].iter().rev()), side(&mut text[hunk.lines.end..].iter())]
}
