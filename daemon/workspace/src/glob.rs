//! Globs as models write them.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::{Error, Result};

/// The glob for one of ripgrep's file types, such as `rust` or `py`.
pub fn file_type_glob(name: &str) -> Option<String> {
    let types = ignore::types::TypesBuilder::new().add_defaults().definitions();
    Some(format!("{{{}}}", types.iter().find(|known| known.name() == name)?.globs().join(",")))
}

/// Rewrites two forms that other tools take: a list such as `*.py,*.rst`, and a glob that repeats the searched folder.
///
/// `base` is the searched folder, and `root` is the workspace.
pub fn normalize(pattern: &str, base: &Path, root: &Path) -> String {
    let parts: Vec<&str> = pattern.split(',').map(str::trim).collect();
    if parts.len() > 1 && !pattern.contains('{') && parts.iter().all(|part| part.starts_with("*.")) {
        return format!("{{{}}}", parts.join(","));
    }
    let folder = base.strip_prefix(root).ok().filter(|folder| !base.join(folder).exists());
    let inside = folder.and_then(|folder| Path::new(pattern.trim_start_matches("./")).strip_prefix(folder).ok());
    match inside {
        Some(inside) if pattern.contains('/') => format!("./{}", inside.display()),
        _ => pattern.into(),
    }
}

/// A glob with no `/` matches a file's name at any depth. Any other glob matches the path from the searched folder.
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
        // A part that names an existing file or folder is literal, so `app/[id]` does not match `app/i`.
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
