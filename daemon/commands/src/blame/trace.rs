//! Finds one line of a text in another version of that text.

use std::sync::Arc;

use vantage_changes::text::Chunk;

use crate::location::{LineHashes, Lines};

/// A line with this many bytes is recognised at a new place, even with other neighbours.
const DISTINCTIVE_BYTES: usize = 16;

#[derive(Clone)]
pub struct TracedLine {
    text: Arc<LineHashes>,
    /// The line's index in `text`.
    index: usize,
    is_distinctive: bool,
}

impl TracedLine {
    /// `line` counts from 1.
    pub fn new(lines: &Lines, line: usize) -> Self {
        let is_distinctive = lines.anchor(line).len() >= DISTINCTIVE_BYTES;
        Self { text: Arc::new(LineHashes::of(lines)), index: line - 1, is_distinctive }
    }

    /// Finds the line in the text from just before or after a change. It may have moved within the file.
    pub fn in_text(&self, other: LineHashes) -> Option<Self> {
        let changes = self.changes_from(&other)?;
        let index = self.kept_at(&changes).or_else(|| self.moved_to(&other, &changes))?;
        Some(self.at(other, index))
    }

    /// Like `in_text`, for a text that may have nothing to do with this one. A line such as `}` is then not enough.
    pub fn in_related_text(&self, other: LineHashes) -> Option<Self> {
        let changes = self.changes_from(&other)?;
        let count = self.text.as_slice().len();
        let kept = count - changes.iter().map(|chunk| chunk.new.len()).sum::<usize>();
        let is_related = kept * 2 >= count.min(other.as_slice().len());
        let is_same =
            |at: &usize| is_related || self.is_distinctive || self.text.shares_neighbour(self.index, &other, *at);
        let index = self.kept_at(&changes).filter(is_same).or_else(|| self.moved_to(&other, &changes))?;
        Some(self.at(other, index))
    }

    /// Whether the line's text is so like `other` that the two are probably versions of one file.
    pub fn is_in_text_like(&self, other: &LineHashes) -> bool {
        self.text.similarity(other) >= LineHashes::SAME_FILE
    }

    /// Finds the line in another file. It must be distinctive, and must have brought a neighbour along.
    pub fn moved_from(&self, other: LineHashes) -> Option<Self> {
        let is_same =
            |at: &usize| other.as_slice()[*at] == self.hash() && self.text.shares_neighbour(self.index, &other, *at);
        let index = (0..other.as_slice().len()).find(is_same).filter(|_| self.is_distinctive)?;
        Some(self.at(other, index))
    }

    /// Returns `None`, without comparing the texts, if `other` has no such line at all.
    fn changes_from(&self, other: &LineHashes) -> Option<Vec<Chunk>> {
        other.as_slice().contains(&self.hash()).then(|| other.changes_to(&self.text))
    }

    fn kept_at(&self, changes: &[Chunk]) -> Option<usize> {
        match changes.iter().rfind(|chunk| chunk.new.start <= self.index) {
            Some(chunk) => Some(self.index.checked_sub(chunk.new.end)? + chunk.old.end),
            None => Some(self.index),
        }
    }

    /// A diff shows a moved line as removed in one place and added in another.
    fn moved_to(&self, other: &LineHashes, changes: &[Chunk]) -> Option<usize> {
        let removed = changes.iter().flat_map(|chunk| chunk.old.clone());
        let mut same = removed.filter(|at| other.as_slice()[*at] == self.hash());
        let with_neighbour = same.clone().find(|at| self.text.shares_neighbour(self.index, other, *at));
        with_neighbour.or_else(|| same.next().filter(|_| self.is_distinctive))
    }

    fn at(&self, text: LineHashes, index: usize) -> Self {
        Self { text: Arc::new(text), index, is_distinctive: self.is_distinctive }
    }

    fn hash(&self) -> u32 {
        self.text.as_slice()[self.index]
    }
}
