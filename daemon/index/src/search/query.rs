//! Reads a query, which may be a name, a question, a stack trace or a whole bug report.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::mentions::{Mention, mentions_in};
use super::report::{Part, parts};
use crate::document::Phrase;
use crate::terms::{Splitter, Term, identifiers, is_identifier_part};

/// These words say nothing about where the code is.
const COMMON_WORDS: &str = "a about above actually after again all also am an and any anyone are as at be because been \
    before being below both but by can cannot could did didn do does doesn doing don done e each eg etc even for from g \
    get gets getting got had has have having he hello her here hi his how however i ie if in instead into is isn it its \
    just know like ll m may maybe me might more most much must my no not now of on one only or other our out over please \
    probably quite rather re really s same seem seems shall she should shouldn since so some something still such sure t \
    than thank thanks that the their them then there these they think this those though through to too try trying under \
    up us use used uses using ve very via want was way we well were what when where whether which while who why will \
    with without won would you your";
/// In a bug report, these words describe the report and not the code.
const REPORT_WORDS: &str = "actual behavior behaviour bug bugs currently describe description example expect expected \
    fail fails fix fixed fixes following happen happens incorrect incorrectly issue issues minimal problem proposed \
    recent repro reproduce reproducible reproduction steps ticket traceback work working works wrong";
/// A query with more identifiers than this is ranked wholly as a report.
const REPORT_LENGTH: f32 = 24.0;
const QUESTION_LENGTH: f32 = 8.0;
const MAX_MENTIONS: usize = 400;
const MAX_PHRASES: usize = 5000;

const TITLE_WEIGHT: f32 = 3.0;
const CODE_WEIGHT: f32 = 0.7;
const TRACE_WEIGHT: f32 = 0.3;
/// A term that the query repeats counts at most about this many times.
const REPEAT_SATURATION: f32 = 4.0;
/// The weight of each word of a longer identifier.
const PART_WEIGHT: f32 = 0.85;
/// How much a plain word counts as the name of a definition, compared with a word that looks like code.
const PLAIN_NAME_WEIGHT: f32 = 0.3;
/// The weight of the identifier that two adjacent words would make.
const JOINED_WEIGHT: f32 = 0.4;

#[derive(Default)]
pub struct Query {
    /// The words and the identifiers.
    pub terms: BTreeMap<Term, Weight>,
    /// What may be the whole name of a definition or a file, alone or after its owner.
    pub names: BTreeMap<Term, Weight>,
    /// For each name, the term that tells how rare it is in text.
    pub term_of_name: BTreeMap<Term, Term>,
    pub phrases: BTreeSet<Term>,
    pub mentions: Vec<Mention>,
    /// The whole query, if it is one name such as `Store::open`.
    pub only_name: Option<QualifiedName>,
    /// From 0 for a short question to 1 for a report.
    pub report_share: f32,
    pub asks_for_tests: bool,
}

#[derive(Default, Clone, Copy)]
pub struct Weight {
    pub overall: f32,
    /// The weight in the first line alone.
    pub title: f32,
}

#[derive(Debug, PartialEq)]
pub struct QualifiedName {
    pub owner: Option<String>,
    pub name: String,
}

impl Query {
    pub fn new(text: &str, splitter: &mut Splitter) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let parts = parts(text);
        // A query that is little more than a stack trace is ranked as a short one, so its frames count most.
        let outside_trace = parts.iter().filter(|(part, _)| *part != Part::Trace);
        let length = outside_trace.map(|(_, line)| identifiers(line).count()).sum::<usize>() as f32;
        let mut query = Self {
            report_share: ((length - QUESTION_LENGTH) / (REPORT_LENGTH - QUESTION_LENGTH)).clamp(0.0, 1.0),
            only_name: QualifiedName::parse(text),
            ..Self::default()
        };
        let is_report = query.report_share > 0.5 || parts.len() > 1;
        let fillers = COMMON_WORDS.split(' ').chain(REPORT_WORDS.split(' ').filter(|_| is_report));
        let fillers: HashSet<_> = fillers.collect();
        let is_filler = |word: &str| word.len() == 1 || fillers.contains(&*word.to_ascii_lowercase());
        for (part, line) in parts {
            query.add_line(part, &line, &is_filler, splitter);
            query.mentions.extend(mentions_in(&line, part).take(MAX_MENTIONS.saturating_sub(query.mentions.len())));
        }
        if query.terms.is_empty() {
            query.add_line(Part::Title, text, &|_| false, splitter);
        }
        for weight in query.terms.values_mut().chain(query.names.values_mut()) {
            weight.overall *= (REPEAT_SATURATION + 1.0) / (REPEAT_SATURATION + weight.overall);
        }
        let tests = splitter.split("test")[0];
        query.asks_for_tests = !is_report && query.terms.contains_key(&tests);
        query
    }

    /// Returns a value between the one for a short question and the one for a report.
    pub fn blend(&self, (question, report): (f32, f32)) -> f32 {
        question + (report - question) * self.report_share
    }

    fn add_line(&mut self, part: Part, line: &str, is_filler: &dyn Fn(&str) -> bool, splitter: &mut Splitter) {
        let part_weight = match part {
            Part::Title => TITLE_WEIGHT,
            Part::Prose => 1.0,
            Part::Code => CODE_WEIGHT,
            Part::Trace => TRACE_WEIGHT,
        };
        let add = |weights: &mut BTreeMap<Term, Weight>, term: Term, share: f32| {
            let weight = weights.entry(term).or_default();
            weight.overall += share * part_weight;
            if part == Part::Title {
                weight.title = weight.title.max(share);
            }
        };
        let mut phrase = Phrase::default();
        let mut previous: Option<(usize, &str)> = None;
        for (start, identifier) in identifiers(line) {
            let end = start + identifier.len();
            let terms = splitter.split(identifier);
            self.phrases.extend(phrase.push(terms).filter(|_| self.phrases.len() < MAX_PHRASES));
            let before = previous.replace((end, identifier)).map(|(end, before)| (&line[end..start], before));
            let is_code = terms.len() > 1 || looks_like_code(&line[..start], identifier, &line[end..]);
            if !is_code && is_filler(identifier) || identifier.len() < 3 && identifier.starts_with(char::is_numeric) {
                continue;
            }
            for (index, term) in terms.iter().enumerate() {
                add(&mut self.terms, *term, if index + 1 < terms.len() { PART_WEIGHT } else { 1.0 });
            }
            let Some(&whole) = terms.last() else { continue };
            let name = Term::name(identifier);
            self.term_of_name.insert(name, whole);
            add(&mut self.names, name, if is_code { 1.0 } else { PLAIN_NAME_WEIGHT });
            match before {
                Some(("." | "::" | "#" | ":" | "->", owner)) => {
                    let qualified = Term::name(owner).followed_by(name);
                    self.term_of_name.insert(qualified, whole);
                    add(&mut self.names, qualified, 1.0);
                }
                // The words `file field` may mean `FileField`.
                Some((" " | "-", first)) if part <= Part::Prose && !is_filler(first) => {
                    let joined = Term::name(&[first, identifier].concat());
                    add(&mut self.terms, joined, JOINED_WEIGHT);
                    self.term_of_name.entry(joined).or_insert(joined);
                    add(&mut self.names, joined, JOINED_WEIGHT);
                }
                _ => {}
            }
        }
    }
}
impl QualifiedName {
    /// Reads `name`, `name()`, `Owner.name` or `a::Owner::name`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_matches('`').trim_end_matches("()");
        let mut parts = text.rsplit(['.', ':', '#']).filter(|part| !part.is_empty());
        let is_name = |part: &str| part.chars().all(|c| is_identifier_part(c) || "$?!=~-".contains(c));
        if !parts.clone().all(is_name) {
            return None;
        }
        Some(Self { name: parts.next()?.into(), owner: parts.next().map(Into::into) })
    }
}

fn looks_like_code(before: &str, identifier: &str, after: &str) -> bool {
    let is_member = before.strip_suffix(['.', ':']).is_some_and(|rest| !rest.ends_with([' ', '.']));
    let is_capitalised = identifier.starts_with(char::is_uppercase)
        && before.trim_end().ends_with(|c: char| c.is_lowercase() || "=(,".contains(c));
    identifier.len() > 1
        && (is_member || is_capitalised || identifier.contains('_') || before.ends_with('`') || after.starts_with('('))
}
