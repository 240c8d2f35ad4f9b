//! Orders the files by a weighted sum of their signals.
//!
//! The weights were fitted to bug reports, commit messages and questions with known answers.
//! `scripts/score-search.py` measures a change to them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::query::Query;
use super::signals::{SIGNAL_COUNT, Signal, Signals};
use crate::corpus::Corpus;
use crate::role::Role;

/// Each signal, with its weight for a short question and for a report.
const WEIGHTS: [(Signal, f32, f32); SIGNAL_COUNT] = [
    (Signal::Text, 4.5, 2.8),
    (Signal::TitleText, 0.0, 1.2),
    (Signal::Passage, 2.2, 3.5),
    (Signal::TitlePassage, 0.0, 1.3),
    (Signal::FurtherPassages, 0.8, 1.4),
    (Signal::Name, 0.8, 0.9),
    (Signal::NameWords, 1.4, 0.9),
    (Signal::Module, 1.1, 0.45),
    (Signal::PathWords, 3.0, 0.9),
    (Signal::TitlePathWords, 0.0, 1.1),
    (Signal::Mention, 12.0, 1.6),
    (Signal::Trace, 30.0, 4.0),
    (Signal::Phrases, 2.0, 1.3),
];
/// A file with many branches has more behaviour that a query can be about. This is the weight of their logarithm.
const BRANCH_WEIGHTS: (f32, f32) = (0.2, 0.35);
/// A file must have this many of the query's phrases to get the full value of `Signal::Phrases`.
const FULL_PHRASES: f32 = 3.0;

/// The numbers of the files that match at all. The best is first.
pub fn rank<'a>(corpus: &'a Corpus, query: &Query, signals: &Signals<'_>) -> impl Iterator<Item = u32> + use<'a> {
    let scales = scales(corpus, query, signals);
    let mut weights = [0.0; SIGNAL_COUNT];
    for (signal, question, report) in WEIGHTS {
        weights[signal as usize] = query.blend((question, report)) / scales[signal as usize];
    }
    let scored = corpus.files().filter_map(|(number, file)| {
        let sum: f32 = signals.files[number as usize].iter().zip(weights).map(|(value, weight)| value * weight).sum();
        let score = (sum + query.blend(BRANCH_WEIGHTS) * file.log_branches) * role_weight(file.role, query);
        // Positive numbers have the same order as their bits.
        (sum > 0.0).then_some((score.to_bits(), Reverse(&*file.path), number))
    });
    let mut ranked: BinaryHeap<_> = scored.collect();
    std::iter::from_fn(move || ranked.pop().map(|(_, _, number)| number))
}

/// What each signal is divided by, so that its best value is about 1. A signal with only weak values stays weak.
pub fn scales(corpus: &Corpus, query: &Query, signals: &Signals<'_>) -> [f32; SIGNAL_COUNT] {
    let mut scales = [1.0_f32; SIGNAL_COUNT];
    scales[Signal::Phrases as usize] = FULL_PHRASES;
    for (number, file) in corpus.files() {
        let role_weight = role_weight(file.role, query);
        for (scale, value) in scales.iter_mut().zip(signals.files[number as usize]) {
            *scale = scale.max(value * role_weight);
        }
    }
    scales
}

pub fn role_weight(role: Role, query: &Query) -> f32 {
    query.blend(match role {
        Role::Source => (1.0, 1.0),
        Role::Test if query.asks_for_tests => (1.0, 1.0),
        Role::Other => (0.7, 0.5),
        Role::Example | Role::Test | Role::Document => (0.55, 0.4),
        Role::Generated => (0.4, 0.4),
    })
}
