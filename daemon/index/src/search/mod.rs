//! Ranked search. `query` reads the query, `signals` measures the files against it, and `rank` orders the files.
//! This file then chooses the line to show in each of the best files.

mod mentions;
mod query;
mod rank;
mod report;
mod signals;

use std::collections::HashMap;
use std::ops::Range;

use vantage_protocol::{CodeMatch, ErrorCode, Problem};

use crate::corpus::File;
use crate::reader::{Reader, preview, preview_around};
use crate::syntax::definition_around;
use crate::terms::{Splitter, Term, identifiers};
pub use query::{QualifiedName, Query};
use signals::Signals;

const MAX_QUERY_BYTES: usize = 1 << 20;
const PREVIEW_LINES: usize = 3;
/// A line that defines a name counts this many times as much as a line that only has the name.
const DEFINITION_LINE_WEIGHT: f32 = 2.0;
/// A file's other passages are shown only if they have this share of the score of its best passage.
const OTHER_PASSAGE_SHARE: f32 = 0.5;

/// Refuses a query that is blank or too long.
pub fn check_query(text: &str) -> Result<(), Problem> {
    if text.len() > MAX_QUERY_BYTES {
        return Err(ErrorCode::TooLarge.because("The query is over 1 MiB. Send only the part that matters."));
    } else if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Err(ErrorCode::InvalidRequest.because("The query is blank. Give a name, a question or a bug report."));
    }
    Ok(())
}

impl Reader<'_> {
    /// The best places, in this order: the definitions of a query that is one name, the best place in each other file,
    /// and further places in those files.
    pub fn search(&self, text: &str, limit: usize) -> Vec<CodeMatch> {
        let mut splitter = Splitter::default();
        let query = Query::new(text, &mut splitter);
        let signals = Signals::measure(self.corpus, &query);
        let mut definitions = query.only_name.as_ref().map(|name| self.definitions(name)).unwrap_or_default();
        definitions.truncate(limit);
        let mut matches = self.definition_matches(&definitions);

        let values: HashMap<_, _> =
            signals.rarities.iter().map(|(term, rarity)| (*term, rarity * query.terms[term].overall)).collect();
        // Returns up to `count` places in a file. A line that the query gives is the first.
        let mut places_in = |number: u32, count: usize| -> Vec<CodeMatch> {
            let file = self.corpus.file(number);
            let Some(text) = self.text(file) else { return Vec::new() };
            let lines: Vec<_> = text.lines().collect();
            let given = signals.lines.get(&number).filter(|line| (1..=lines.len()).contains(&(**line as usize)));
            let passages = best_passages(file, &signals).into_iter();
            let best = passages.map(|it| best_line(file, &lines, self.corpus.lines(it), &values, &mut splitter));
            let mut chosen: Vec<_> = given.copied().into_iter().chain(best).take(count).collect();
            chosen.extend(chosen.is_empty().then_some(1));
            let show = |line: u32| {
                let text = lines.get(line as usize - 1).copied().unwrap_or_default();
                let mut is_wanted = |word| splitter.split(word).iter().any(|term| values.contains_key(term));
                let offset = identifiers(text).find(|(_, word)| is_wanted(word)).map_or(0, |(offset, _)| offset);
                match_at(file, &lines, line, offset)
            };
            chosen.into_iter().map(show).collect()
        };
        let ranked = rank::rank(self.corpus, &query, &signals).filter(|number| self.permits(self.corpus.file(*number)));
        let files: Vec<_> = ranked.take(limit).collect();
        for &number in &files {
            let has_definition = definitions.iter().any(|found| found.file.path == self.corpus.file(number).path);
            if matches.len() < limit && !has_definition {
                matches.extend(places_in(number, 1));
            }
        }
        for number in files {
            if matches.len() >= limit {
                break;
            }
            for place in places_in(number, limit) {
                if matches.len() < limit && !matches.iter().any(|it| it.line == place.line && it.path == place.path) {
                    matches.push(place);
                }
            }
        }
        matches
    }

    /// The numbers of the files that match, the best first.
    pub fn rank_files(&self, text: &str) -> impl Iterator<Item = u32> {
        let query = Query::new(text, &mut Splitter::default());
        rank::rank(self.corpus, &query, &Signals::measure(self.corpus, &query))
    }
}

/// `offset` is the place of interest in the line.
pub fn match_at(file: &File, lines: &[&str], line: u32, offset: usize) -> CodeMatch {
    let around = definition_around(&file.outline.definitions, line);
    let end = around.map_or(usize::MAX, |definition| definition.last_line as usize);
    let shown = lines.iter().take(end).skip(line as usize - 1).take(PREVIEW_LINES);
    let mut lines: Vec<String> = shown
        .enumerate()
        .map(|(index, line)| if index == 0 { preview_around(line, offset) } else { preview(line) })
        .collect();
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    CodeMatch {
        path: file.path.to_string(),
        line,
        symbol: around.map(|definition| file.outline.name(definition).into()),
        owner: around.map(|definition| file.outline.owner(definition)).filter(|it| !it.is_empty()).map(Into::into),
        lines,
    }
}

fn best_passages(file: &File, signals: &Signals<'_>) -> Vec<u32> {
    let score = |passage: &u32| signals.passages[*passage as usize][0];
    let mut passages: Vec<_> = file.passages.clone().filter(|passage| score(passage) > 0.0).collect();
    passages.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let least = passages.first().map_or(0.0, score) * OTHER_PASSAGE_SHARE;
    passages.retain(|passage| score(passage) >= least);
    passages
}

/// The first of the lines in `range` that have the most of the query. `values` says what each term is worth.
fn best_line(
    file: &File,
    lines: &[&str],
    range: Range<u32>,
    values: &HashMap<Term, f32>,
    splitter: &mut Splitter,
) -> u32 {
    let definitions = &file.outline.definitions;
    let mut best = (range.start, 0.0);
    let mut terms: Vec<Term> = Vec::new();
    for (number, line) in range.clone().zip(lines.iter().skip(range.start as usize - 1)) {
        terms.clear();
        identifiers(line).for_each(|(_, identifier)| terms.extend(splitter.split(identifier)));
        terms.sort_unstable();
        terms.dedup();
        let value: f32 = terms.iter().filter_map(|term| values.get(term)).sum();
        let defines = value > 0.0 && definitions.binary_search_by_key(&number, |it| it.line).is_ok();
        let value = if defines { value * DEFINITION_LINE_WEIGHT } else { value };
        if value > best.1 {
            best = (number, value);
        }
    }
    best.0
}
