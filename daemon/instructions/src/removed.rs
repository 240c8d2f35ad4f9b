//! Finds the rules, skills and memory that a conversation was given and that no longer exist.

use std::collections::{BTreeSet, HashSet};

use vantage_agent::RunContext;

use crate::rules::{self, Rules};
use crate::{memory, skills};

/// Returns those of `headings` that are this crate's, and whose instruction would not be sent now.
pub fn removed<'h>(run_context: &RunContext, mut headings: BTreeSet<&'h str>) -> Vec<&'h str> {
    let listings = [rules::LISTING, skills::LISTING, memory::LISTING];
    let is_from_file = |heading: &str| [rules::FROM_FILE, memory::FROM_FILE].iter().any(|it| heading.starts_with(it));
    headings.retain(|heading| listings.contains(heading) || is_from_file(heading));
    if headings.is_empty() {
        return Vec::new();
    }
    let rule_files = headings.iter().filter_map(|heading| heading.strip_prefix(rules::FROM_FILE));
    let rule_files: Vec<_> = rule_files.map(|name| run_context.workspace.root().join(name)).collect();
    let rules = Rules::near(run_context, &rule_files);
    let skills = skills::listing(&skills::find(run_context));
    let notes = memory::instructions(memory::load(run_context).0);
    let current: HashSet<_> = rules.instructions().chain(skills).chain(notes).map(|it| it.heading).collect();
    headings.into_iter().filter(|heading| !current.contains(*heading)).collect()
}
