//! Groups the hunks of a text with the changes to that text that overlap them.

use std::ops::Range;

use super::diff::{Chunk, lines};
use super::tracked::{Hunk, join};

/// Hunks and changes that overlap one another.
pub struct Cluster {
    /// The cluster's lines in the text before the changes.
    pub old: Range<usize>,
    /// The cluster's lines in the text after the changes.
    pub new: Range<usize>,
    pub hunks: Vec<Hunk>,
    pub is_changed: bool,
}

impl Cluster {
    /// The cluster's lines as they were before its hunks. `text` is the text before the changes.
    pub fn baseline(&self, text: &[&[u8]]) -> Vec<u8> {
        let mut kept = Vec::new();
        let mut next = self.old.start;
        for hunk in &self.hunks {
            kept.extend(&text[next..hunk.lines.start]);
            kept.extend(lines(&hunk.old));
            next = hunk.lines.end;
        }
        kept.extend(&text[next..self.old.end]);
        join(&kept)
    }

    /// The hunk of a cluster that has no change, at its place in the new text.
    pub fn unchanged_hunks(self) -> impl Iterator<Item = Hunk> {
        self.hunks.into_iter().map(move |hunk| Hunk { lines: self.new.clone(), ..hunk })
    }
}

/// Returns the clusters in order. Neighbours stay apart, except a deletion and an insertion at one place.
pub fn clusters(hunks: Vec<Hunk>, changes: &[Chunk]) -> Vec<Cluster> {
    let of_hunks = hunks.into_iter().map(|hunk| (hunk.lines.clone(), Some(hunk), None));
    let of_changes = changes.iter().map(|change| (change.old.clone(), None, Some(change.new.len())));
    let mut items: Vec<_> = of_hunks.chain(of_changes).collect();
    items.sort_by_key(|(old, ..)| (old.start, old.end));

    let mut clusters: Vec<Cluster> = Vec::new();
    // How many lines the changes so far have added, and how many they have removed.
    let mut added = 0;
    let mut removed = 0;
    for (old, hunk, new_length) in items {
        let joins = |last: &Cluster| old.start < last.old.end || (new_length.is_some() && old == last.old);
        if !clusters.last().is_some_and(joins) {
            let start = old.start + added - removed;
            clusters.push(Cluster { old: old.clone(), new: start..start, hunks: Vec::new(), is_changed: false });
        }
        let Some(cluster) = clusters.last_mut() else { continue };
        if let Some(new_length) = new_length {
            added += new_length;
            removed += old.len();
            cluster.is_changed = true;
        }
        cluster.hunks.extend(hunk);
        cluster.old.end = cluster.old.end.max(old.end);
        cluster.new.end = cluster.old.end + added - removed;
    }
    clusters
}
