//! Recognises the findings that an earlier review has reported, although a model words them differently each time.
//!
//! Only findings on the same line can match, and each known finding matches at most one new finding. So a dismissal
//! never hides two findings.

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
        let here: Vec<_> = found.iter().map(|it| &it.finding).enumerate().filter(|(_, it)| is_here(it)).collect();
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
fn pair<'k>(new: &[(usize, &Finding)], known: &[&'k Known], saw_earlier: bool) -> Vec<(usize, &'k Known)> {
    let mut candidates = Vec::new();
    for (index, finding) in new {
        // A dismissal hides nothing that is more severe.
        for known in known.iter().filter(|it| !it.is_dismissed() || finding.severity <= it.located.finding.severity) {
            candidates.push((likeness(finding, &known.located.finding), *index, *known));
        }
    }
    // Where the words do not decide, an open finding is paired first, so that it is not hidden by mistake.
    let rank =
        |(likeness, _, known): &(f64, usize, &Known)| (*likeness > SAME_WORDS || !known.is_dismissed(), *likeness);
    candidates.sort_by(|a, b| rank(b).0.cmp(&rank(a).0).then(b.0.total_cmp(&a.0)));
    let mut pairs: Vec<(usize, &Known)> = Vec::new();
    for (likeness, index, candidate) in candidates {
        let is_paired = |known: &Known| pairs.iter().any(|(_, paired)| paired.record.id == known.record.id);
        let is_open = |known: &Known| !known.record.status.is_closed();
        let is_reworded = match candidate.is_dismissed() {
            true => saw_earlier || known.iter().all(|other| !is_open(other) || is_paired(other)),
            false => is_open(candidate) && !saw_earlier,
        };
        if (likeness > SAME_WORDS || is_reworded)
            && !is_paired(candidate)
            && pairs.iter().all(|(other, _)| *other != index)
        {
            pairs.push((index, candidate));
        }
    }
    pairs
}

/// From 0 to 1. The title counts twice as much as the description.
fn likeness(a: &Finding, b: &Finding) -> f64 {
    let shared_words = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|text| {
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect::<HashSet<_>>()
        });
        a.intersection(&b).count() as f64 / a.union(&b).count().max(1) as f64
    };
    (2.0 * shared_words(&a.title, &b.title) + shared_words(&a.description, &b.description)) / 3.0
}
