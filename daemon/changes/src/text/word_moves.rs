//! Finds the words that a change has moved from some lines to others, as when a formatter sorts or merges imports.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::cluster::Cluster;
use super::diff::Chunk;
use super::layout::words;

/// Changes are joined with a hunk only if they are within this many lines of it.
const NEARBY_LINES: usize = 60;
/// A word that more changes than this have lost or gained is too common to show a move.
const MOST_PLACES: usize = 16;

/// For each word, the old lines of the changes that lost it, and of those that gained it.
pub struct WordMoves<'t> {
    old: &'t [&'t [u8]],
    new: &'t [&'t [u8]],
    lost: HashMap<&'t [u8], Vec<Range<usize>>>,
    gained: HashMap<&'t [u8], Vec<Range<usize>>>,
    /// All words of the changes' new lines.
    written: HashSet<&'t [u8]>,
}

impl<'t> WordMoves<'t> {
    pub fn new(old: &'t [&'t [u8]], new: &'t [&'t [u8]], changes: &[Chunk]) -> Self {
        let mut moves = Self { old, new, lost: HashMap::new(), gained: HashMap::new(), written: HashSet::new() };
        for change in changes {
            moves.written.extend(words(&new[change.new.clone()]));
            let (lost, gained) = moves.lost_and_gained(&change.old, &change.new);
            lost.into_iter().for_each(|word| moves.lost.entry(word).or_default().push(change.old.clone()));
            gained.into_iter().for_each(|word| moves.gained.entry(word).or_default().push(change.old.clone()));
        }
        moves
    }

    /// Whether the changes hold all the words that `lines` have beyond `replaced`, and have gained one of them.
    pub fn has_gained(&self, lines: &[&[u8]], replaced: &[&[u8]]) -> bool {
        let added = &words(lines) - &words(replaced);
        added.iter().all(|word| self.written.contains(word)) && added.iter().any(|word| self.gained.contains_key(word))
    }

    /// Whether the cluster has gained a word that other lines have lost. A reject of the cluster would lose that word.
    pub fn has_words_from_elsewhere(&self, cluster: &Cluster) -> bool {
        let (_, gained) = self.lost_and_gained(&cluster.old, &cluster.new);
        let is_elsewhere = |lines: &Range<usize>| lines.start < cluster.old.start || lines.end > cluster.old.end;
        gained.iter().filter_map(|word| self.lost.get(word)).flatten().any(is_elsewhere)
    }

    /// Joins the changes in each of `clusters` with the nearby changes that they exchanged words with.
    pub fn join_related(&self, changes: Vec<Chunk>, clusters: &[Cluster]) -> Vec<Chunk> {
        let mut spans: Vec<_> = clusters.iter().filter_map(|cluster| self.related_span(cluster)).collect();
        spans.sort_by_key(|span| span.start);
        let mut joined: Vec<Chunk> = Vec::new();
        let mut spans = spans.into_iter().peekable();
        for change in changes {
            while spans.next_if(|span| span.end < change.old.end).is_some() {}
            match (joined.last_mut(), spans.peek()) {
                (Some(last), Some(span)) if last.old.end > span.start || last.old.start >= span.start => {
                    last.old.end = change.old.end;
                    last.new.end = change.new.end;
                }
                _ => joined.push(change),
            }
        }
        joined
    }

    /// The old lines from the first to the last change that the cluster exchanged words with.
    fn related_span(&self, cluster: &Cluster) -> Option<Range<usize>> {
        let (lost, gained) = self.lost_and_gained(&cluster.old, &cluster.new);
        let targets = lost.iter().filter_map(|word| self.gained.get(word));
        let sources = gained.iter().filter_map(|word| self.lost.get(word));
        let related = targets.chain(sources).filter(|places| places.len() <= MOST_PLACES).flatten();
        let Range { start, end } = cluster.old;
        let nearby = related.filter(|lines| lines.start + NEARBY_LINES >= start && lines.end <= end + NEARBY_LINES);
        let span = nearby.fold(start..end, |span, lines| span.start.min(lines.start)..span.end.max(lines.end));
        // An insertion next to the cluster adds no line to the span, so a lost word alone also counts.
        (span != cluster.old || lost.iter().any(|word| self.gained.contains_key(word))).then_some(span)
    }

    fn lost_and_gained(&self, old: &Range<usize>, new: &Range<usize>) -> (HashSet<&'t [u8]>, HashSet<&'t [u8]>) {
        let before = words(&self.old[old.clone()]);
        let after = words(&self.new[new.clone()]);
        (&before - &after, &after - &before)
    }
}
