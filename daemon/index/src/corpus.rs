//! The indexed files of one workspace, in memory. This module reads no file.
//!
//! A file that changes is removed, and added again under new numbers. The postings of a removed file stay until removed
//! passages make up a third of all passages.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::document::{Document, Outline};
use crate::postings::{Posting, Postings};
use crate::role::Role;
use crate::terms::Term;

/// The `file` of a passage whose file was removed.
const REMOVED: u32 = u32::MAX;

#[derive(Default)]
pub struct Corpus {
    /// By number. A removed file has no passages.
    files: Vec<File>,
    numbers: FxHashMap<Arc<str>, u32>,
    passages: Vec<StoredPassage>,
    postings: Postings,
    removed_passages: usize,
    /// The number of terms in all files.
    length: u64,
}

pub struct File {
    /// From the workspace's root.
    pub path: Arc<str>,
    pub role: Role,
    pub length: u32,
    /// The logarithm of one more than the number of branches in the code.
    pub log_branches: f32,
    pub passages: Range<u32>,
    pub outline: Outline,
}

#[derive(Clone, Copy)]
pub struct StoredPassage {
    pub file: u32,
    pub first_line: u32,
    pub length: u32,
}

/// A passage that has a term.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub file: u32,
    pub passage: u32,
    pub count: u32,
}

impl Corpus {
    /// Adds or replaces a file. Call `commit` before the next search.
    pub fn insert(&mut self, path: &str, document: &Document) {
        self.remove(path);
        let file = self.files.len() as u32;
        let first = self.passages.len() as u32;
        for (passage, number) in document.passages.iter().zip(first..) {
            self.passages.push(StoredPassage { file, first_line: passage.first_line, length: passage.length });
            for &(term, count) in &passage.counts {
                self.postings.add(term, Posting { passage: number, count });
            }
        }
        let length = document.passages.iter().map(|passage| passage.length).sum();
        let path = Arc::<str>::from(path);
        self.length += u64::from(length);
        self.numbers.insert(path.clone(), file);
        // The copy has no spare capacity, and keeps none of the parsing thread's memory in use.
        let outline = document.outline.clone();
        self.files.push(File {
            path,
            role: document.role,
            length,
            log_branches: (document.branches as f32).ln_1p(),
            passages: first..self.passages.len() as u32,
            outline,
        });
    }

    pub fn remove(&mut self, path: &str) {
        let Some(number) = self.numbers.remove(path) else { return };
        let file = &mut self.files[number as usize];
        self.length -= u64::from(file.length);
        self.removed_passages += file.passages.len();
        file.outline = Outline::default();
        for passage in std::mem::take(&mut file.passages) {
            self.passages[passage as usize].file = REMOVED;
        }
    }

    pub fn commit(&mut self) {
        self.postings.flush();
        if self.removed_passages * 3 > self.passages.len() {
            self.drop_removed();
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.numbers.contains_key(path)
    }

    pub fn file(&self, number: u32) -> &File {
        &self.files[number as usize]
    }

    /// Every file, with its number.
    pub fn files(&self) -> impl Iterator<Item = (u32, &File)> {
        (0..).zip(&self.files).filter(|(_, file)| !file.passages.is_empty())
    }

    pub fn passage(&self, number: u32) -> StoredPassage {
        self.passages[number as usize]
    }

    /// The lines of a passage. The last passage of a file has no end.
    pub fn lines(&self, number: u32) -> Range<u32> {
        let passage = self.passage(number);
        let next = self.passages.get(number as usize + 1).filter(|next| next.file == passage.file);
        passage.first_line..next.map_or(u32::MAX, |next| next.first_line)
    }

    /// The passages that have the term, in order. The passages of one file follow each other.
    pub fn occurrences(&self, term: Term) -> Vec<Occurrence> {
        let mut found = Vec::with_capacity(self.postings.size(term));
        self.postings.visit(term, |Posting { passage, count }| {
            let file = self.passages[passage as usize].file;
            if file != REMOVED {
                found.push(Occurrence { file, passage, count });
            }
        });
        found
    }

    /// The numbers of the files that have the term.
    pub fn files_with(&self, term: Term) -> Vec<u32> {
        let mut files: Vec<_> = self.occurrences(term).into_iter().map(|found| found.file).collect();
        files.dedup();
        files
    }

    pub fn postings_size(&self, term: Term) -> usize {
        self.postings.size(term)
    }

    pub fn file_count(&self) -> usize {
        self.numbers.len()
    }

    /// Every file's number and every passage's number is below the respective limit.
    pub fn number_limits(&self) -> (usize, usize) {
        (self.files.len(), self.passages.len())
    }

    /// The average number of terms in a file, and in a passage.
    pub fn average_lengths(&self) -> (f32, f32) {
        let average = |count: usize| (self.length as f32 / count.max(1) as f32).max(1.0);
        (average(self.file_count()), average(self.passages.len() - self.removed_passages))
    }

    fn drop_removed(&mut self) {
        let old_passages = std::mem::take(&mut self.passages);
        let mut new_numbers = vec![None; old_passages.len()];
        self.files.retain(|file| !file.passages.is_empty());
        for (file, number) in self.files.iter_mut().zip(0..) {
            let first = self.passages.len() as u32;
            for old in file.passages.clone() {
                new_numbers[old as usize] = Some(self.passages.len() as u32);
                self.passages.push(StoredPassage { file: number, ..old_passages[old as usize] });
            }
            file.passages = first..self.passages.len() as u32;
            self.numbers.insert(file.path.clone(), number);
        }
        self.postings.renumber(|old| new_numbers[old as usize]);
        self.removed_passages = 0;
    }
}
