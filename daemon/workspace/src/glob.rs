//! Globs as models write them.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::{Error, Result};

/// With no `/` it matches a file's name at any depth; otherwise, its path from the folder that is searched.
pub struct Glob {
    matcher: GlobMatcher,
    base: PathBuf,
    negated: bool,
}

impl Glob {
    pub fn new(pattern: &str, base: &Path) -> Result<Self> {
        let negated = pattern.starts_with('!') && !base.join(pattern).exists();
        let pattern = &pattern[usize::from(negated)..];
        let relative = Path::new(pattern).strip_prefix(base).ok().and_then(Path::to_str).unwrap_or(pattern);
        // A part that names something that exists means that thing: `app/[id]` is not `app/i`.
        let mut folder = base.to_owned();
        let parts = relative.split('/').filter(|part| !matches!(*part, "" | ".")).map(|part| {
            folder.push(part);
            if folder.symlink_metadata().is_ok() {
                globset::escape(part).replace('\\', r"[\]")
            } else {
                part.to_owned()
            }
        });
        let parts: Vec<String> = parts.collect();
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let inside = if folder.is_dir() { "/**" } else { "" };
        let glob = if parts.is_empty() { "**".into() } else { format!("{anywhere}{}{inside}", parts.join("/")) };
        let glob = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
        let matcher = glob.map_err(|error| Error::Pattern(format!("{pattern}: {}", error.kind())))?.compile_matcher();
        Ok(Self { matcher, base: base.to_owned(), negated })
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.matcher.is_match(path.strip_prefix(&self.base).unwrap_or(path)) != self.negated
    }
}
