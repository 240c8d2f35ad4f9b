//! When a rule applies, as its front matter says.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use vantage_config::{Document, DocumentError};

#[derive(Clone)]
pub enum When {
    Always,
    /// Once a file under this folder is touched, which must match one of the globs if there are any.
    Touched(PathBuf, Vec<String>),
    /// The model gets this description, and reads the rule if it fits.
    Relevant(String),
    Attached,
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

impl When {
    pub fn is_met_by(&self, paths: &[&Path]) -> bool {
        let Self::Touched(folder, globs) = self else { return false };
        let matchers: Vec<_> = globs.iter().filter_map(|pattern| Some(glob(pattern).ok()?.compile_matcher())).collect();
        let mut below = paths.iter().filter_map(|path| path.strip_prefix(folder).ok());
        below.any(|path| globs.is_empty() || matchers.iter().any(|matcher| matcher.is_match(path)))
    }
}

/// Also gives the rule's text. `base` is where globs start, and `unconditional` is what "always" means there.
pub fn of<'d>(document: &'d Document, base: &Path, unconditional: &When) -> Result<(When, &'d str), DocumentError> {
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
    let when = match description.filter(|about| !about.trim().is_empty()) {
        _ if alwaysapply == Some(true) || document.split()?.0.is_empty() => unconditional.clone(),
        _ if !globs.is_empty() => When::Touched(base.into(), globs),
        Some(about) => When::Relevant(about.trim().replace('\n', " ")),
        None => When::Attached,
    };
    Ok((when, text))
}

/// At the commas that are outside braces.
fn split(joined: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = joined.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    parts.map(|part| part.trim().trim_matches(['"', '\''])).filter(|part| !part.is_empty()).map(Into::into).collect()
}

/// With no `/` it matches a name at any depth, and with one at its end all that is in a folder.
fn glob(pattern: &str) -> Result<globset::Glob, globset::Error> {
    let anywhere = if pattern.contains('/') { "" } else { "**/" };
    let inside = if pattern.ends_with('/') { "**" } else { "" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    GlobBuilder::new(&format!("{anywhere}{pattern}{inside}")).literal_separator(true).build()
}
