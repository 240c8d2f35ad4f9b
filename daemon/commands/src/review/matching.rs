//! Recognises the findings that an earlier review has reported, although a model words them differently each time.
//!
//! Two findings match only if they are on the same line. Hiding a new problem is worse than showing a dismissed one again.
//! So a dismissal hides one finding at most, and only if the model calls it a repeat or if its words are nearly the same.

use std::collections::{HashMap, HashSet};

use vantage_protocol::{Finding, Problem, Side, ThreadKind, ThreadStatus};
use vantage_store::Store;
use vantage_store::threads::ThreadScope;
use vantage_workspace::{Workspace, project_of};

use super::finding::LocatedFinding;
use super::versions::Versions;
use crate::threads::{self, Record};

/// Two findings whose words are more alike than this are the same. Equal descriptions alone do not reach it.
const SAME_WORDS: f64 = 0.45;
/// A dismissal hides a finding whose words are at least this alike. Equal titles alone do not reach it.
const NEARLY_EQUAL_WORDS: f64 = 0.8;
/// A reworded finding shares at least this part of the shorter finding's key words.
const SHARED_KEY_WORDS: f64 = 0.4;
/// Words are compared by their first letters, so that "subtracts" equals "subtracted".
const STEM_LETTERS: usize = 5;
/// Words that say nothing about a finding's problem. Words of one or two letters never count.
const COMMON_WORDS: &str = "the and but for not with without when where which while that this these there then than \
    from into its are was were has have had does will would can could may might should must any all also only because \
    here instead code line function method value variable call calls called caller return returns returned";

/// A finding that has a thread.
pub struct Known {
    pub record: Record,
    pub located: LocatedFinding,
}

impl Known {
    /// The workspace's findings, and those that were dismissed in any worktree of its repository. Oldest first.
    pub async fn all(store: &Store, workspace: &Workspace) -> Result<Vec<Self>, Problem> {
        let root = workspace.root();
        let project = project_of(root);
        let mut records: Vec<Record> = store.threads(ThreadScope::Project(&project), Some(ThreadKind::Finding)).await?;
        records.retain(|record| record.root != root && record.status == ThreadStatus::Dismissed);
        let own = threads::records(store, workspace, Some(ThreadKind::Finding)).await?;
        records.extend(own.into_iter().filter(|record| record.root == root));
        Ok(records
            .into_iter()
            .filter_map(|record| Some(Self { located: LocatedFinding::of_thread(&record)?, record }))
            .collect())
    }

    pub fn is_dismissed(&self) -> bool {
        self.record.status == ThreadStatus::Dismissed
    }
}

/// Gives each finding that is known already its id and its thread, and removes those that were dismissed. Returns the
/// number that were removed. With `saw_earlier`, the model was shown the open findings and told not to repeat them.
pub async fn recognise(
    versions: &Versions,
    found: &mut Vec<LocatedFinding>,
    known: &[Known],
    saw_earlier: bool,
) -> usize {
    let files: HashSet<_> = found.iter().map(|located| located.finding.file.clone()).collect();
    let mut by_place: HashMap<(String, Side, usize), Vec<&Known>> = HashMap::new();
    let mut by_id = HashMap::new();
    for known in known {
        let finding = &known.located.finding;
        if known.located.data.fingerprint.is_none() {
            by_id.insert(finding.id.clone(), known);
        } else if versions.path(&finding.file).is_ok_and(|file| files.contains(&file))
            && let Some((file, line)) = known.located.find_in(versions).await
        {
            by_place.entry((file, finding.side, line)).or_default().push(known);
        }
    }
    let mut matches: Vec<Option<&Known>> =
        found.iter().map(|located| by_id.get(&located.finding.id).copied()).collect();
    for ((file, side, line), known) in &by_place {
        let is_here = |it: &Finding| (&it.file, it.side, it.line) == (file, *side, *line);
        let here: Vec<_> = found.iter().enumerate().filter(|(_, it)| is_here(&it.finding)).collect();
        for (index, known) in pair(&here, known, saw_earlier) {
            matches[index] = Some(known);
        }
    }
    let count = found.len();
    let mut matches = matches.into_iter();
    found.retain_mut(|located| {
        let Some(known) = matches.next().flatten() else { return true };
        located.finding.id = known.located.finding.id.clone();
        located.finding.thread = Some(known.record.id);
        located.finding.still_open = !known.record.status.is_closed();
        !known.is_dismissed()
    });
    count - found.len()
}

/// Pairs the new findings on one line with the known findings on that line.
fn pair<'k>(new: &[(usize, &LocatedFinding)], known: &[&'k Known], saw_earlier: bool) -> Vec<(usize, &'k Known)> {
    let mut candidates = Vec::new();
    for (index, located) in new {
        for known in known {
            candidates.extend(match_strength(located, known, saw_earlier).map(|strength| (strength, *index, *known)));
        }
    }
    // Of two equal matches, the one that hides nothing comes first.
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.2.is_dismissed().cmp(&b.2.is_dismissed())));
    let mut pairs: Vec<(usize, &Known)> = Vec::new();
    for (_, index, candidate) in candidates {
        if pairs.iter().all(|(other, paired)| *other != index && paired.record.id != candidate.record.id) {
            pairs.push((index, candidate));
        }
    }
    pairs
}

/// From 0 to 1, or `None` if the two are different findings.
fn match_strength(new: &LocatedFinding, known: &Known, saw_earlier: bool) -> Option<f64> {
    let old = &known.located.finding;
    let likeness = likeness(&new.finding, old);
    if known.is_dismissed() {
        let is_repeat = likeness >= NEARLY_EQUAL_WORDS || new.repeats.as_ref() == Some(&old.id);
        return (is_repeat && new.finding.severity <= old.severity).then_some(likeness.max(NEARLY_EQUAL_WORDS));
    }
    let is_reworded = !known.record.status.is_closed() && !saw_earlier && shares_key_words(&new.finding, old);
    (likeness > SAME_WORDS || is_reworded).then_some(likeness)
}

/// From 0 to 1. The title counts twice as much as the description.
fn likeness(a: &Finding, b: &Finding) -> f64 {
    let shared_words = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|text| words(text).collect::<HashSet<_>>());
        a.intersection(&b).count() as f64 / a.union(&b).count().max(1) as f64
    };
    (2.0 * shared_words(&a.title, &b.title) + shared_words(&a.description, &b.description)) / 3.0
}

fn shares_key_words(a: &Finding, b: &Finding) -> bool {
    let [a, b] = [a, b].map(key_words);
    let shared = a.intersection(&b).count();
    shared > 0 && shared as f64 >= SHARED_KEY_WORDS * a.len().min(b.len()) as f64
}

/// The stems of the words that describe the problem. Any finding on a line may quote that line, so its words do not count.
fn key_words(Finding { title, description, anchor, .. }: &Finding) -> HashSet<String> {
    let ignored: HashSet<_> = words(COMMON_WORDS).chain(words(anchor)).collect();
    let kept = words(title).chain(words(description)).filter(|word| word.len() > 2 && !ignored.contains(word));
    kept.map(|word| word.trim_end_matches('s').chars().take(STEM_LETTERS).collect()).collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
