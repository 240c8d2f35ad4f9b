//! Measures each file against a query, in several independent ways. `rank` adds the measures up.

use std::collections::{BTreeMap, HashMap};

use super::query::{Query, Weight};
use crate::corpus::{Corpus, Occurrence};
use crate::role::Role;
use crate::terms::{Field, Term};

const FILE_BM25: Bm25 = Bm25 { saturation: 2.5, length_effect: 0.8 };
const PASSAGE_BM25: Bm25 = Bm25 { saturation: 0.7, length_effect: 0.35 };
const NAME_BM25: Bm25 = Bm25 { saturation: 1.2, length_effect: 0.3 };
/// What a word adds to a passage if it is in the name that the passage defines.
const NAME_IN_PASSAGE: f32 = 0.3;
/// The power to which BM25's inverse document frequency is raised.
const RARITY_EFFECT: f32 = 0.85;
/// A name that `n` files define gives each of them `n` to the power of minus this.
const SHARED_NAME_EFFECT: f32 = 0.7;
const FOLDER_WEIGHT: f32 = 0.5;
/// Each frame of a trace counts this much less than the frame that it called.
const FRAME_DECAY: f32 = 0.6;
/// A query with more terms keeps those with the most weight.
const MAX_TERMS: usize = 400;
/// In a large project, a query's most common terms are dropped until the postings have at most this many bytes. Such
/// terms would take most of the time, and hardly change the order.
const POSTINGS_BUDGET: usize = 300_000;
/// The budget never leaves a query with fewer terms than this.
const MIN_TERMS: usize = 3;

#[derive(Clone, Copy)]
pub enum Signal {
    /// BM25 of the whole file.
    Text,
    TitleText,
    /// BM25 of the file's best passage.
    Passage,
    TitlePassage,
    /// BM25 of the three next best passages.
    FurtherPassages,
    /// The rarest name in the query that the file defines.
    Name,
    /// The names of the file's definitions have words of the query.
    NameWords,
    /// The query has the file's name.
    Module,
    /// The file's path has words of the query.
    PathWords,
    TitlePathWords,
    /// The query has the file's path.
    Mention,
    /// A stack trace passes through the file.
    Trace,
    /// The query quotes one of the file's strings.
    Phrases,
}

pub const SIGNAL_COUNT: usize = Signal::Phrases as usize + 1;

pub struct Signals<'a> {
    corpus: &'a Corpus,
    /// By the file's number.
    pub files: Vec<[f32; SIGNAL_COUNT]>,
    /// The overall score and the title's score, by the passage's number.
    pub passages: Vec<[f32; 2]>,
    /// The line that the query gives for a file.
    pub lines: HashMap<u32, u32>,
    pub rarities: HashMap<Term, f32>,
}

/// BM25's `k1` and `b`.
struct Bm25 {
    saturation: f32,
    length_effect: f32,
}

impl<'a> Signals<'a> {
    pub fn measure(corpus: &'a Corpus, query: &Query) -> Self {
        let (file_limit, passage_limit) = corpus.number_limits();
        let mut signals = Self {
            corpus,
            files: vec![[0.0; SIGNAL_COUNT]; file_limit],
            passages: vec![[0.0; 2]; passage_limit],
            lines: HashMap::new(),
            rarities: HashMap::new(),
        };
        for (term, weight) in affordable(heaviest(&query.terms), corpus) {
            signals.add_text(term, weight);
            signals.add_name_words(term, weight);
            signals.add_path_words(term, weight);
        }
        for (name, weight) in heaviest(&query.names) {
            let rarity = query.term_of_name.get(&name).and_then(|term| signals.rarities.get(term));
            signals.add_name(name, weight.overall, rarity.copied().unwrap_or(0.0));
        }
        for phrase in &query.phrases {
            let files = corpus.files_with(*phrase);
            files.iter().for_each(|file| *signals.value(*file, Signal::Phrases) += 1.0 / files.len() as f32);
        }
        signals.add_best_passages();
        signals.add_mentions(query);
        signals
    }

    fn add_text(&mut self, term: Term, weight: Weight) {
        let corpus = self.corpus;
        let (average_file, average_passage) = corpus.average_lengths();
        let found = corpus.occurrences(term);
        let rarity = self.rarity(by_file(&found).count()).powf(RARITY_EFFECT);
        self.rarities.insert(term, rarity);
        for passages in by_file(&found) {
            let mut count = 0;
            for found in passages {
                count += found.count;
                let length = corpus.passage(found.passage).length as f32 / average_passage;
                self.add_to_passage(found.passage, weight, rarity * PASSAGE_BM25.score(found.count, length));
            }
            let file = passages[0].file;
            let value = rarity * FILE_BM25.score(count, corpus.file(file).length as f32 / average_file);
            *self.value(file, Signal::Text) += weight.overall * value;
            *self.value(file, Signal::TitleText) += weight.title * value;
        }
    }

    fn add_name_words(&mut self, term: Term, weight: Weight) {
        let text_rarity = self.rarities[&term];
        let (average_file, _) = self.corpus.average_lengths();
        let found = self.corpus.occurrences(term.within(Field::DefinitionWord));
        let rarity = self.rarity(by_file(&found).count());
        for passages in by_file(&found) {
            let file = passages[0].file;
            let count = passages.iter().map(|found| found.count).sum();
            let length = self.corpus.file(file).length as f32 / average_file;
            *self.value(file, Signal::NameWords) += weight.overall * rarity * NAME_BM25.score(count, length);
            passages.iter().for_each(|found| self.add_to_passage(found.passage, weight, text_rarity * NAME_IN_PASSAGE));
        }
    }

    fn add_path_words(&mut self, term: Term, weight: Weight) {
        for (field, share) in [(Field::FileWord, 1.0), (Field::FolderWord, FOLDER_WEIGHT)] {
            let files = self.corpus.files_with(term.within(field));
            let value = share * self.rarity(files.len());
            for file in files {
                *self.value(file, Signal::PathWords) += weight.overall * value;
                *self.value(file, Signal::TitlePathWords) += weight.title * value;
            }
        }
    }

    fn add_name(&mut self, name: Term, weight: f32, rarity: f32) {
        let corpus = self.corpus;
        let files_and_share = |field: Field| {
            let files = corpus.files_with(name.within(field));
            let sources = files.iter().filter(|file| corpus.file(**file).role == Role::Source).count();
            (files, (sources.max(1) as f32).powf(-SHARED_NAME_EFFECT))
        };
        if rarity > 0.0 {
            let (files, share) = files_and_share(Field::Definition);
            for file in files {
                let best = self.value(file, Signal::Name);
                *best = best.max(weight * rarity * share);
            }
        }
        let (files, share) = files_and_share(Field::Module);
        files.into_iter().for_each(|file| *self.value(file, Signal::Module) += weight * share);
    }

    fn add_best_passages(&mut self) {
        for (number, file) in self.corpus.files() {
            // In descending order.
            let mut best = [0.0_f32; 4];
            let mut best_for_title = 0.0_f32;
            for &[mut score, title] in &self.passages[file.passages.start as usize..file.passages.end as usize] {
                best_for_title = best_for_title.max(title);
                for kept in &mut best {
                    (*kept, score) = (kept.max(score), kept.min(score));
                }
            }
            if best[0] > 0.0 {
                *self.value(number, Signal::Passage) = best[0];
                *self.value(number, Signal::TitlePassage) = best_for_title;
                *self.value(number, Signal::FurtherPassages) = best[1..].iter().sum();
            }
        }
    }

    fn add_mentions(&mut self, query: &Query) {
        let mut mentions: Vec<_> = query.mentions.iter().collect();
        if mentions.iter().any(|mention| mention.is_frame && mention.is_python()) {
            mentions.reverse();
        }
        let mut frame_weight = 1.0;
        for mention in mentions {
            let Some(resolved) = mention.resolve(self.corpus) else { continue };
            let is_likely = resolved.certainty > 0.5;
            let (signal, weight) =
                if mention.is_frame { (Signal::Trace, frame_weight) } else { (Signal::Mention, 1.0) };
            let value = weight * resolved.certainty / resolved.files.len() as f32;
            let mut is_new = false;
            for file in resolved.files {
                let known = self.value(file, signal);
                is_new |= *known == 0.0;
                *known = known.max(value);
                if let Some(line) = mention.line.filter(|_| is_likely) {
                    self.lines.entry(file).or_insert(line);
                }
            }
            if mention.is_frame && is_new && is_likely {
                frame_weight *= FRAME_DECAY;
            }
        }
    }

    /// BM25's inverse document frequency.
    fn rarity(&self, files: usize) -> f32 {
        ((self.corpus.file_count() as f32 + 1.0) / (files as f32 + 0.5)).ln()
    }

    fn value(&mut self, file: u32, signal: Signal) -> &mut f32 {
        &mut self.files[file as usize][signal as usize]
    }

    fn add_to_passage(&mut self, passage: u32, weight: Weight, value: f32) {
        let [overall, title] = &mut self.passages[passage as usize];
        *overall += weight.overall * value;
        *title += weight.title * value;
    }
}

impl Bm25 {
    /// `length` is relative to the average.
    fn score(&self, count: u32, length: f32) -> f32 {
        let Self { saturation, length_effect } = self;
        let count = count as f32;
        count * (saturation + 1.0) / (count + saturation * (1.0 - length_effect + length_effect * length))
    }
}

fn heaviest(weights: &BTreeMap<Term, Weight>) -> Vec<(Term, Weight)> {
    let mut all: Vec<_> = weights.iter().map(|(term, weight)| (*term, *weight)).collect();
    all.sort_by(|a, b| b.1.overall.total_cmp(&a.1.overall));
    all.truncate(MAX_TERMS);
    all
}

/// Drops the terms that cost the most for their weight, until the others fit the budget.
fn affordable(mut terms: Vec<(Term, Weight)>, corpus: &Corpus) -> Vec<(Term, Weight)> {
    let cost = |term: Term| -> usize {
        let others = [Field::DefinitionWord, Field::FileWord, Field::FolderWord].map(|field| term.within(field));
        others.into_iter().chain([term]).map(|term| corpus.postings_size(term)).sum()
    };
    terms.retain(|(term, _)| cost(*term) > 0);
    let mut total: usize = terms.iter().map(|(term, _)| cost(*term)).sum();
    if total > POSTINGS_BUDGET {
        terms.sort_by_cached_key(|(term, weight)| (cost(*term) as f32 / weight.overall) as usize);
    }
    while total > POSTINGS_BUDGET && terms.len() > MIN_TERMS {
        total -= terms.pop().map_or(0, |(term, _)| cost(term));
    }
    terms
}

fn by_file(found: &[Occurrence]) -> impl Iterator<Item = &[Occurrence]> {
    found.chunk_by(|a, b| a.file == b.file)
}
