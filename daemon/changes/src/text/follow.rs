//! Carries hunks through a change that makes no hunks of its own: the user's typing, another program, or an undo.

use std::collections::HashSet;

use vantage_protocol::HunkId;

use super::cluster::{Cluster, clusters};
use super::diff::{Chunk, chunks, common_ends, lines};
use super::document::split_ending;
use super::layout::{has_word, is_reformatted, split_at_reformatted_lines, words};
use super::reflow::{Alignment, align};
use super::shift::{Shift, differ_only_in_indent};
use super::slide::{slide_apart, slide_off_hunks, touched, touches};
use super::taken_back::taken_back;
use super::tracked::{Hunk, Origin, Tracked, differences, without_bom};
use super::word_moves::WordMoves;

/// Who changed a text. This decides what happens to a hunk that the change touches.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// The user typed. The hunk is accepted, unless it was only indented along with its neighbours.
    Typing,
    /// A formatter ran while the user saved. The hunk stays pending, and holds none of the user's words.
    Formatting,
    /// Vantage made the change for the user, as in an undo. The hunk stays pending.
    Vantage,
    /// Some program made the change. The hunk stays pending, and becomes mixed if its words changed.
    Unknown,
}

/// What became of a hunk that is not simply still pending.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// The lines that the hunk replaced are back.
    TakenBack,
    /// The hunk's lines were deleted, and the lines that it replaced are not back.
    Deleted,
    /// The hunk is still pending, but its lines now also hold someone else's words.
    Mixed,
    /// The user typed in the hunk.
    Accepted,
}

/// The two texts of a change, as lines.
struct Change<'t> {
    old: &'t [&'t [u8]],
    new: &'t [&'t [u8]],
    cause: Cause,
    /// `None` unless the words of some hunk have changed.
    word_moves: Option<WordMoves<'t>>,
}

impl Tracked {
    /// Replaces the text, and carries the hunks along. Returns the outcome of each hunk that is not simply still pending.
    pub fn follow(&mut self, bytes: &[u8], cause: Cause) -> Vec<(HunkId, Outcome)> {
        let mut before = std::mem::replace(self, Self::new(bytes.to_vec()));
        if before.bytes == bytes || before.hunks.is_empty() {
            self.hunks = before.hunks;
            return Vec::new();
        }
        let new = lines(without_bom(bytes));
        let compare = |text: &Self| match cause {
            Cause::Formatting | Cause::Unknown => align(&text.lines(), &new),
            _ => Alignment { changes: chunks(&text.lines(), &new), reworded: 0, is_reflowed: false },
        };
        let mut alignment = compare(&before);
        let mut gone = taken_back(&before, &new, &alignment.changes);
        if !gone.is_empty() && matches!(cause, Cause::Formatting | Cause::Unknown) {
            let reverted = before.rejecting(|hunk| gone.contains(&hunk.id));
            let reverted_lines = reverted.lines();
            let moves = WordMoves::new(&reverted_lines, &new, &compare(&reverted).changes);
            let old = before.lines();
            let has_moved = |hunk: &&Hunk| moves.has_gained(&old[hunk.lines.clone()], &lines(&hunk.old));
            for hunk in before.hunks.iter().filter(has_moved) {
                gone.remove(&hunk.id);
            }
        }
        if !gone.is_empty() {
            let reverted = before.rejecting(|hunk| gone.contains(&hunk.id));
            let from_reverted = compare(&reverted);
            // The lines that a formatter has wrapped may only look like those that a hunk replaced.
            if alignment.is_reflowed && from_reverted.reworded > alignment.reworded {
                gone.clear();
            } else {
                before = reverted;
                alignment = from_reverted;
            }
        }
        let mut outcomes: Vec<_> = gone.into_iter().map(|id| (id, Outcome::TakenBack)).collect();

        let Self { bytes: old_bytes, mut hunks } = before;
        let old = lines(without_bom(&old_bytes));
        convert_line_endings(&mut hunks, &old, &new);
        let mut change = Change { old: &old, new: &new, cause, word_moves: None };
        for cluster in change.clusters(hunks, alignment.changes) {
            let ids: Vec<_> = cluster.hunks.iter().map(|hunk| hunk.id.clone()).collect();
            let (hunks, outcome) = change.carry(cluster);
            self.hunks.extend(hunks);
            outcomes.extend(outcome.into_iter().flat_map(|outcome| ids.iter().map(move |id| (id.clone(), outcome))));
        }
        outcomes
    }
}

impl Change<'_> {
    /// Returns the clusters that have hunks, after making the changes fit the hunks as closely as they can.
    fn clusters(&mut self, mut hunks: Vec<Hunk>, mut changes: Vec<Chunk>) -> Vec<Cluster> {
        if self.cause == Cause::Vantage {
            slide_apart(self.old, self.new, &mut changes, &mut hunks);
        } else {
            slide_off_hunks(self.old, self.new, &mut changes, &hunks);
            changes = changes.into_iter().flat_map(|change| self.split(change, &hunks)).collect();
        }
        if matches!(self.cause, Cause::Formatting | Cause::Unknown) {
            let mut reworded = clusters(hunks.clone(), &changes);
            reworded.retain(|cluster| cluster.is_changed && !cluster.hunks.is_empty() && !self.keeps_words(cluster));
            if !reworded.is_empty() {
                let word_moves = WordMoves::new(self.old, self.new, &changes);
                changes = word_moves.join_related(changes, &reworded);
                self.word_moves = Some(word_moves);
            }
        }
        clusters(hunks, &changes).into_iter().filter(|cluster| !cluster.hunks.is_empty()).collect()
    }

    /// Returns the hunks that remain of a cluster, and the outcome of its old hunks.
    fn carry(&self, mut cluster: Cluster) -> (Vec<Hunk>, Option<Outcome>) {
        let shift = Shift::shared(self.old, cluster.old.clone(), self.new, cluster.new.clone());
        if let Some(shift) = shift.filter(|_| self.cause != Cause::Vantage) {
            for hunk in &mut cluster.hunks {
                hunk.old = lines(&hunk.old).into_iter().flat_map(|line| shift.apply(line)).collect();
            }
        }
        if !cluster.is_changed {
            return (cluster.unchanged_hunks().collect(), None);
        }
        let was = &self.old[cluster.old.clone()];
        let is = &self.new[cluster.new.clone()];
        let mut baseline = cluster.baseline(self.old);
        if self.cause == Cause::Vantage && baseline != is.concat() {
            baseline = with_removals(baseline, was, is, &cluster.hunks[0].origin);
        }
        let is_only_indented = shift.is_some() && differ_only_in_indent(was, is);
        let outcome = match self.cause {
            _ if baseline == is.concat() => Some(Outcome::TakenBack),
            Cause::Vantage => None,
            // Lines that are inserted where others were deleted belong to no hunk.
            _ if was.is_empty() && !share_a_line(&lines(&baseline), is) => {
                cluster.new.end = cluster.new.start;
                return (cluster.unchanged_hunks().collect(), None);
            }
            Cause::Typing if was.is_empty() => return (still_deleted(&cluster, &baseline, is), None),
            Cause::Typing if is_only_indented || differ_only_in_endings(was, is) => None,
            Cause::Typing => Some(Outcome::Accepted),
            _ if self.keeps_words(&cluster) => None,
            _ if was.is_empty() && has_only_outer_lines(is, &lines(&baseline)) => None,
            _ if is_reformatted(&baseline, &is.concat()) => Some(Outcome::TakenBack),
            // It is not known which of two twins was deleted, so the lines that the hunk replaced can still be restored.
            _ if is.is_empty() && self.has_twin_next_to(&cluster) => None,
            _ if is.is_empty() => Some(Outcome::Deleted),
            Cause::Formatting if !self.has_words_from_elsewhere(&cluster) => None,
            _ if self.only_lost_insertions(&cluster) => Some(Outcome::TakenBack),
            _ => Some(Outcome::Mixed),
        };
        let first = &cluster.hunks[0];
        let origin = first.origin.joined(cluster.hunks.iter().map(|hunk| &hunk.origin));
        let is_mixed = outcome == Some(Outcome::Mixed) || cluster.hunks.iter().any(|hunk| hunk.is_mixed);
        let hunks = match outcome {
            None if self.cause == Cause::Vantage => differences(&baseline, is, cluster.new.start, &origin, is_mixed),
            None | Some(Outcome::Mixed) => {
                let baseline = lines(&baseline);
                let (head, tail) = common_ends(&baseline, is);
                let lines = cluster.new.start + head..cluster.new.end - tail;
                let old = baseline[head..baseline.len() - tail].concat();
                vec![Hunk { id: first.id.clone(), origin, lines, old, is_mixed }]
            }
            Some(_) => Vec::new(),
        };
        (hunks, outcome)
    }

    fn keeps_words(&self, cluster: &Cluster) -> bool {
        is_reformatted(&self.old[cluster.old.clone()].concat(), &self.new[cluster.new.clone()].concat())
    }

    fn has_twin_next_to(&self, cluster: &Cluster) -> bool {
        let (above, rest) = self.old.split_at(cluster.old.start);
        let (was, below) = rest.split_at(cluster.old.len());
        above.ends_with(was) || below.starts_with(was)
    }

    fn has_words_from_elsewhere(&self, cluster: &Cluster) -> bool {
        self.word_moves.as_ref().is_some_and(|moves| moves.has_words_from_elsewhere(cluster))
    }

    /// Whether the cluster's hunks only added lines, and none of their words, nor a line such as `}`, is left.
    fn only_lost_insertions(&self, cluster: &Cluster) -> bool {
        let is = &self.new[cluster.new.clone()];
        let left = words(is);
        let is_lost = |was: &[&[u8]]| {
            let mut signs = was.iter().map(|line| line.trim_ascii()).filter(|line| !line.is_empty() && !has_word(line));
            let is_extended = signs.any(|sign| is.iter().any(|line| line.trim_ascii().starts_with(sign)));
            words(was).is_disjoint(&left) && !is_extended
        };
        cluster.hunks.iter().all(|hunk| hunk.old.is_empty() && is_lost(&self.old[hunk.lines.clone()]))
    }

    /// Cuts a change that touches a hunk into the smallest parts that certainly correspond.
    fn split(&self, change: Chunk, hunks: &[Hunk]) -> Vec<Chunk> {
        if !touches(&change.old, hunks) {
            return vec![change];
        }
        let by_line = |part: Chunk| {
            let only_deletions = touched(&part.old, hunks).all(|hunk| hunk.lines.is_empty());
            // The user has changed the lines around a deletion, one for one. The deletion stays between them.
            if self.cause == Cause::Typing && only_deletions && part.old.len() == part.new.len() {
                part.old.zip(part.new).map(|(from, to)| Chunk { old: from..from + 1, new: to..to + 1 }).collect()
            } else {
                vec![part]
            }
        };
        split_at_reformatted_lines(change, self.old, self.new).into_iter().flat_map(by_line).collect()
    }
}

/// The user has typed the lines `is` where a hunk deleted the lines `baseline`, and some lines are in both. Returns a
/// deletion for each stretch that the user has not typed again. The first keeps the hunk's id.
fn still_deleted(cluster: &Cluster, baseline: &[u8], is: &[&[u8]]) -> Vec<Hunk> {
    let first = &cluster.hunks[0];
    let mut hunks = differences(baseline, is, cluster.new.start, &first.origin, first.is_mixed);
    hunks.retain(|hunk| !hunk.old.is_empty());
    hunks.iter_mut().for_each(|hunk| hunk.lines.end = hunk.lines.start);
    hunks.iter_mut().take(1).for_each(|hunk| hunk.id = first.id.clone());
    hunks
}

/// Repeats the change from `was` to `is` in the lines that a hunk replaced, where those lines have the text that the change
/// removes. A formatter's hunk may hold a line that an undo removes, and its reject must not bring that line back.
fn with_removals(baseline: Vec<u8>, was: &[&[u8]], is: &[&[u8]], origin: &Origin) -> Vec<u8> {
    let mut hunks = differences(&was.concat(), is, 0, origin, false);
    hunks.retain(|hunk| has_word(&hunk.old));
    Tracked { bytes: is.concat(), hunks }.applied_to(&baseline).map_or(baseline, |changed| changed.bytes)
}

pub(super) fn share_a_line(one: &[&[u8]], other: &[&[u8]]) -> bool {
    let with_words: HashSet<_> = one.iter().filter(|line| has_word(line)).map(|line| line.trim_ascii()).collect();
    other.iter().any(|line| with_words.contains(line.trim_ascii()))
}

/// Whether `part` is `whole` without one stretch of lines.
fn has_only_outer_lines(part: &[&[u8]], whole: &[&[u8]]) -> bool {
    let (head, tail) = common_ends(whole, part);
    head + tail == part.len()
}

fn differ_only_in_endings(was: &[&[u8]], is: &[&[u8]]) -> bool {
    was.iter().map(|line| split_ending(line).0).eq(is.iter().map(|line| split_ending(line).0))
}

/// If the file's line endings changed, the lines that a reject restores need the new ending too.
fn convert_line_endings(hunks: &mut [Hunk], old: &[&[u8]], new: &[&[u8]]) {
    let Some((from, to)) = uniform_line_ending(old).zip(uniform_line_ending(new)).filter(|(from, to)| from != to)
    else {
        return;
    };
    let convert = |line: &[u8]| match split_ending(line) {
        (content, ending) if ending == from => [content, to].concat(),
        _ => line.into(),
    };
    hunks.iter_mut().for_each(|hunk| hunk.old = lines(&hunk.old).into_iter().flat_map(convert).collect());
}

fn uniform_line_ending<'a>(lines: &[&'a [u8]]) -> Option<&'a [u8]> {
    let mut endings = lines.iter().map(|line| split_ending(line).1).filter(|ending| !ending.is_empty());
    endings.next().filter(|first| endings.all(|ending| ending == *first))
}
