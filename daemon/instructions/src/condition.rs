//! Reads a rule's front matter, which says when the rule applies.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use vantage_config::{Document, DocumentError};

#[derive(Clone)]
pub enum Condition {
    Always,
    /// When the model touches a file under this folder. If there are globs, the file must match one of them.
    Files(PathBuf, Vec<String>),
    /// The model gets this description, and reads the rule if it fits.
    Relevant(String),
    /// Only when the user attaches the file.
    Manual,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    description: Option<String>,
    #[serde(alias = "applyto")]
    globs: Option<Globs>,
    alwaysapply: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a glob or a list of globs")]
enum Globs {
    Joined(String),
    Listed(Vec<String>),
}

impl Condition {
    pub fn is_met_by(&self, paths: &[&Path]) -> bool {
        let Self::Files(folder, globs) = self else { return false };
        let matchers: Vec<_> = globs.iter().filter_map(|pattern| Some(glob(pattern).ok()?.compile_matcher())).collect();
        let mut below = paths.iter().filter_map(|path| path.strip_prefix(folder).ok());
        below.any(|path| globs.is_empty() || matchers.iter().any(|matcher| matcher.is_match(path)))
    }
}

/// Returns a rule's condition and its text. Globs are relative to `base`. A rule that always applies gets `unconditional`.
pub fn parse<'d>(
    document: &'d Document,
    base: &Path,
    unconditional: &Condition,
) -> Result<(Condition, &'d str), DocumentError> {
    let (Header { description, globs, alwaysapply }, text) = document.parse()?;
    let globs = match globs {
        Some(Globs::Joined(joined)) => split(&joined),
        Some(Globs::Listed(listed)) => listed,
        None => Vec::new(),
    };
    globs
        .iter()
        .try_for_each(|pattern| glob(pattern).map(drop))
        .map_err(|error| document.error_at_key("globs", error))?;
    let condition = match description.filter(|about| !about.trim().is_empty()) {
        _ if alwaysapply == Some(true) || document.split()?.0.is_empty() => unconditional.clone(),
        _ if !globs.is_empty() => Condition::Files(base.into(), globs),
        Some(about) => Condition::Relevant(about.trim().replace('\n', " ")),
        None => Condition::Manual,
    };
    Ok((condition, text))
}

/// Splits a list of globs at the commas that are outside braces.
fn split(joined: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = joined.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    parts.map(|part| part.trim().trim_matches(['"', '\''])).filter(|part| !part.is_empty()).map(Into::into).collect()
}

/// A pattern with no `/` matches a name at any depth. A pattern that ends in `/` matches everything in that folder.
fn glob(pattern: &str) -> Result<globset::Glob, globset::Error> {
    let anywhere = if pattern.contains('/') { "" } else { "**/" };
    let inside = if pattern.ends_with('/') { "**" } else { "" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    GlobBuilder::new(&format!("{anywhere}{pattern}{inside}")).literal_separator(true).build()
}
