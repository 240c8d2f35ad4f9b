//! A text as one hash for each line. That is enough to compare two versions of a file. White space is ignored.

use std::collections::HashMap;

use vantage_changes::text::{Chunk, chunks};

use super::Lines;

/// The hash of a line that has only white space.
const BLANK: u32 = 0;

#[derive(Clone, Default)]
pub struct LineHashes(Vec<u32>);

impl LineHashes {
    /// The similarity from which two texts count as versions of one file. Git uses the same threshold for renames.
    pub const SAME_FILE: f32 = 0.5;

    pub fn of(lines: &Lines) -> Self {
        Self(lines.numbered().map(|(_, line)| hash(line)).collect())
    }

    pub fn of_bytes(text: &[u8]) -> Self {
        Self(String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines().map(hash).collect())
    }

    /// The stored form, which must not change.
    pub fn encode(&self) -> Vec<u8> {
        self.0.iter().flat_map(|hash| hash.to_le_bytes()).collect()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn as_slice(&self) -> &[u32] {
        &self.0
    }

    /// The differences that turn this text into `later`. Lines count from 0.
    pub fn changes_to(&self, later: &Self) -> Vec<Chunk> {
        chunks(&self.0, &later.0)
    }

    /// The share of the longer text's lines that the other text has too, from 0 to 1. Blank lines do not count.
    pub fn similarity(&self, other: &Self) -> f32 {
        let mut unmatched = HashMap::<u32, usize>::new();
        self.written().for_each(|hash| *unmatched.entry(hash).or_default() += 1);
        let mut shared = 0;
        for hash in other.written() {
            if let Some(count @ 1..) = unmatched.get_mut(&hash) {
                *count -= 1;
                shared += 1;
            }
        }
        shared as f32 / self.written().count().max(other.written().count()).max(1) as f32
    }

    /// Whether the line at `index` and the other text's line at `other_index` have the same line above or below them.
    pub fn shares_neighbour(&self, index: usize, other: &Self, other_index: usize) -> bool {
        [-1, 1].into_iter().any(|offset| {
            let neighbour = |text: &Self, at: usize| text.0.get(at.checked_add_signed(offset)?).copied();
            neighbour(self, index).is_some_and(|hash| hash != BLANK && Some(hash) == neighbour(other, other_index))
        })
    }

    fn written(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied().filter(|hash| *hash != BLANK)
    }
}

fn hash(line: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    line.split_ascii_whitespace().for_each(|word| hasher.update(word.as_bytes()));
    hasher.finalize()
}
