//! A text, and the hunks in it that the user has yet to review.
//!
//! Each hunk holds the lines that it replaced. So whatever is in no hunk is the user's, and a reject never touches it.
//! Hunks are carried through each change. They are not found again by a diff against an old version, because that diff
//! would also hold the user's own changes.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use vantage_protocol::{HunkId, SessionId};

use super::cluster::clusters;
use super::diff::{Chunk, chunks, lines};
use super::document::{BOM, split_ending};
use super::layout::{is_reformatted, without_layout};
use super::taken_back::taken_back;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tracked {
    /// The whole file. Lines are counted without its byte order mark.
    pub bytes: Vec<u8>,
    /// The hunks are in order, and do not overlap.
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub id: HunkId,
    pub origin: Origin,
    /// The hunk's lines, counted from 0. The range is empty for a deletion.
    pub lines: Range<usize>,
    pub old: Vec<u8>,
    /// The lines also hold words that someone else wrote, so a reject would lose those words.
    pub is_mixed: bool,
}

/// Who made a hunk.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The session that changed the hunk last. Its model is told of a reject.
    pub session: SessionId,
    /// Every run that has changed the hunk. The latest is first.
    pub owners: Vec<Owner>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner {
    pub id: String,
    /// The change was only seen during the run, and anyone may have made it.
    pub is_unknown: bool,
}

impl Origin {
    pub fn new(session: SessionId, owner: &str) -> Self {
        Self { session, owners: vec![Owner { id: owner.into(), is_unknown: false }] }
    }

    pub fn is_unknown(&self) -> bool {
        self.owners.iter().any(|owner| owner.is_unknown)
    }

    pub fn last_owner(&self) -> Option<&Owner> {
        self.owners.first()
    }

    /// Adds the owners of `others`.
    pub fn joined<'o>(&self, others: impl IntoIterator<Item = &'o Self>) -> Self {
        let mut joined = self.clone();
        for owner in others.into_iter().flat_map(|other| &other.owners) {
            if !joined.owners.contains(owner) {
                joined.owners.push(owner.clone());
            }
        }
        joined
    }

    /// Whether one of `owners` had a part in the change.
    pub fn has_any(&self, owners: &[Owner]) -> bool {
        self.owners.iter().any(|owner| owners.contains(owner))
    }

    pub fn is_only(&self, owners: &[Owner]) -> bool {
        self.owners.iter().all(|owner| owners.contains(owner))
    }
}

impl Hunk {
    /// Whether the two hunks share a line, or are deletions at one place.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.lines == other.lines || (self.lines.start < other.lines.end && other.lines.start < self.lines.end)
    }
}

impl Tracked {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, hunks: Vec::new() }
    }

    pub fn lines(&self) -> Vec<&[u8]> {
        lines(without_bom(&self.bytes))
    }

    pub fn ids(&self) -> HashSet<HunkId> {
        self.hunks.iter().map(|hunk| hunk.id.clone()).collect()
    }

    /// The runs that had a part in these hunks.
    pub fn owners_of(&self, ids: &HashSet<HunkId>) -> Vec<Owner> {
        let hunks = self.hunks.iter().filter(|hunk| ids.contains(&hunk.id));
        let owners: HashSet<_> = hunks.flat_map(|hunk| &hunk.origin.owners).collect();
        owners.into_iter().cloned().collect()
    }

    /// This text with only the chosen hunks. The others count as accepted.
    pub fn with_only(&self, chosen: impl Fn(&Hunk) -> bool) -> Self {
        Self { bytes: self.bytes.clone(), hunks: self.hunks.iter().filter(|hunk| chosen(hunk)).cloned().collect() }
    }

    /// The old and the new lines of each hunk, without their layout. They identify a change wherever its lines are.
    pub fn contents(&self) -> Vec<[Vec<u8>; 2]> {
        let text = self.lines();
        let sides =
            |hunk: &Hunk| [&hunk.old, &text[hunk.lines.clone()].concat()].map(|it| without_layout(it).collect());
        self.hunks.iter().map(sides).collect()
    }

    /// Whether the hunks of both texts remove the same characters and add the same characters, apart from their layout.
    /// Among repeated lines, two diffs of one change may begin on different lines, or be cut into different hunks.
    pub fn has_same_changes(&self, other: &Self) -> bool {
        let summary = |text: &Self| {
            let contents = text.contents();
            let mut counts = [[0_usize; 256]; 2];
            for (side, content) in contents.iter().flat_map(|sides| sides.iter().enumerate()) {
                content.iter().for_each(|byte| counts[side][usize::from(*byte)] += 1);
            }
            let blank_hunks = contents.iter().filter(|sides| sides.iter().all(Vec::is_empty)).count();
            (counts, blank_hunks)
        };
        summary(self) == summary(other)
    }

    /// The text as it would be without any hunk.
    pub fn baseline(&self) -> Vec<u8> {
        self.rejecting(|_| true).bytes
    }

    /// Replaces the text with one that `origin` wrote. Every change becomes a hunk, or joins the hunks that it overlaps.
    /// The baseline stays the same. Returns the hunks that the change has reverted.
    pub fn edit(&mut self, bytes: &[u8], origin: &Origin) -> Vec<HunkId> {
        let new = lines(without_bom(bytes));
        let mut changes = chunks(&self.lines(), &new);
        // Among repeated lines, the change that reverts a hunk may seem to be somewhere else.
        let mut gone = taken_back(self, &new, &changes);
        for mixed in self.hunks.iter().filter(|hunk| hunk.is_mixed) {
            gone.remove(&mixed.id);
        }
        if !gone.is_empty() {
            *self = self.rejecting(|hunk| gone.contains(&hunk.id));
            changes = chunks(&self.lines(), &new);
        }
        gone.into_iter().chain(self.make_changes(bytes, &changes, |_| origin.clone())).collect()
    }

    /// Like `edit`, for changes whose places and authors are known. They are the hunks of `changed`, whose baseline is this
    /// text. A diff could put them in other places.
    pub fn edit_as(&mut self, changed: &Self) -> Vec<HunkId> {
        let places = changed.inverse().hunks.into_iter().zip(&changed.hunks);
        let changes: Vec<_> = places.map(|(old, new)| Chunk { old: old.lines, new: new.lines.clone() }).collect();
        self.make_changes(&changed.bytes, &changes, |lines| {
            let first = changed.hunks.partition_point(|hunk| hunk.lines.start < lines.start);
            let inside = changed.hunks[first..].iter().take_while(|hunk| hunk.lines.end <= lines.end);
            changed.hunks[first].origin.joined(inside.map(|hunk| &hunk.origin))
        })
    }

    /// `origin_of` gives the author of the changes in some lines of the new text. Returns the reverted hunks.
    fn make_changes(
        &mut self,
        bytes: &[u8],
        changes: &[Chunk],
        origin_of: impl Fn(&Range<usize>) -> Origin,
    ) -> Vec<HunkId> {
        let mut reverted = Vec::new();
        let before = std::mem::replace(&mut self.bytes, bytes.to_vec());
        let old = lines(without_bom(&before));
        let new = lines(without_bom(bytes));
        for cluster in clusters(std::mem::take(&mut self.hunks), changes) {
            if !cluster.is_changed {
                self.hunks.extend(cluster.unchanged_hunks());
                continue;
            }
            let baseline = cluster.baseline(&old);
            let is = &new[cluster.new.clone()];
            if baseline == is.concat() {
                reverted.extend(cluster.hunks.into_iter().map(|hunk| hunk.id));
                continue;
            }
            let origin = origin_of(&cluster.new);
            let mixes_authors = origin.is_unknown()
                && cluster.hunks.iter().any(|hunk| !hunk.origin.is_unknown())
                && !is_reformatted(&old[cluster.old.clone()].concat(), &is.concat());
            let is_mixed = mixes_authors || cluster.hunks.iter().any(|hunk| hunk.is_mixed);
            let origin = origin.joined(cluster.hunks.iter().map(|hunk| &hunk.origin));
            self.hunks.extend(differences(&baseline, is, cluster.new.start, &origin, is_mixed));
        }
        reverted
    }

    /// This text with the chosen hunks reverted.
    pub fn rejecting(&self, chosen: impl Fn(&Hunk) -> bool) -> Self {
        let text = self.lines();
        let mut hunks = Vec::new();
        let mut kept: Vec<&[u8]> = Vec::new();
        let mut next = 0;
        for hunk in &self.hunks {
            kept.extend(&text[next..hunk.lines.start]);
            if chosen(hunk) {
                kept.extend(lines(&hunk.old));
            } else {
                hunks.push(Hunk { lines: kept.len()..kept.len() + hunk.lines.len(), ..hunk.clone() });
                kept.extend(&text[hunk.lines.clone()]);
            }
            next = hunk.lines.end;
        }
        kept.extend(&text[next..]);
        let bom = &self.bytes[..self.bytes.len() - without_bom(&self.bytes).len()];
        Self { bytes: [bom, &join(&kept)].concat(), hunks }
    }

    /// The baseline, with hunks whose reject gives this text.
    pub fn inverse(&self) -> Self {
        let text = self.lines();
        let mut hunks = Vec::new();
        let mut end_here = 0;
        let mut end_in_baseline = 0;
        for hunk in &self.hunks {
            let start = end_in_baseline + hunk.lines.start - end_here;
            end_here = hunk.lines.end;
            end_in_baseline = start + lines(&hunk.old).len();
            hunks.push(Hunk { lines: start..end_in_baseline, old: text[hunk.lines.clone()].concat(), ..hunk.clone() });
        }
        Self { bytes: self.baseline(), hunks }
    }
}

/// Makes a hunk of each difference between `baseline` and the lines `is`, which start at line `start`.
pub(super) fn differences(baseline: &[u8], is: &[&[u8]], start: usize, origin: &Origin, is_mixed: bool) -> Vec<Hunk> {
    let baseline = lines(baseline);
    let hunk = |Chunk { old, new }| Hunk {
        id: HunkId::random(),
        origin: origin.clone(),
        lines: start + new.start..start + new.end,
        old: baseline[old].concat(),
        is_mixed,
    };
    chunks(&baseline, is).into_iter().map(hunk).collect()
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Joins lines. A line with no ending, which was the last of its file, gets one if other lines follow.
pub(super) fn join(lines: &[&[u8]]) -> Vec<u8> {
    let ending = lines.iter().map(|line| split_ending(line).1).find(|ending| !ending.is_empty()).unwrap_or(b"\n");
    let mut bytes = Vec::new();
    for line in lines {
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.extend(ending);
        }
        bytes.extend(*line);
    }
    bytes
}
