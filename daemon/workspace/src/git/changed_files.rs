//! The list of files that differ between two versions.

use std::collections::HashSet;
use std::path::Path;

const LINK: &str = "it is a link";
/// The reason for a regular file in the place of a link or a submodule.
pub(super) const REPLACEMENT: &str = "it was a link or a submodule";

pub struct ChangedFile {
    /// The new path. For a deleted file, this is the old path.
    pub path: String,
    /// Differs from `path` after a rename.
    pub old_path: String,
    /// The id of the base's version. It has no meaning for a new file.
    pub(super) old_blob: String,
    /// Git's letter for the change (`A`, `D`, `M`, `R` or `T`), or `ChangedFile::UNTRACKED`.
    pub status: char,
    pub added: usize,
    pub removed: usize,
    /// Why the file's lines are not shown, if they are not.
    pub excluded: Option<&'static str>,
}

impl ChangedFile {
    pub const UNTRACKED: char = '?';
    pub const BINARY: &str = "it is binary";

    /// Whether the base has no such file.
    pub fn is_new(&self) -> bool {
        matches!(self.status, 'A' | Self::UNTRACKED)
    }

    pub(super) fn untracked(root: &Path, path: String) -> Self {
        let excluded = match path.ends_with('/') {
            true => Some("it is a repository of its own"),
            false => root.join(&path).is_symlink().then_some(LINK),
        };
        let old_blob = String::new();
        Self { old_path: path.clone(), path, old_blob, status: Self::UNTRACKED, added: 0, removed: 0, excluded }
    }
}

/// Parses the output of `--raw --numstat -z`. It has a record for each file that may differ, and then the line counts.
pub(super) fn parse(listing: &str) -> Vec<ChangedFile> {
    let mut fields = listing.split('\0').peekable();
    let mut files = Vec::new();
    // Git also lists a file that only has a new time stamp.
    let mut maybe_unchanged = HashSet::new();
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, mode, old_blob, _, status] = record[1..].split(' ').collect::<Vec<_>>()[..] else { break };
        let status = status.chars().next().unwrap_or('M');
        let old_path = fields.next().unwrap_or_default();
        let path = if status == 'R' { fields.next().unwrap_or_default() } else { old_path };
        let excluded = [mode, old_mode].iter().find_map(|either| match *either {
            _ if status == 'T' && mode.starts_with("100") => Some(REPLACEMENT),
            "120000" => Some(LINK),
            "160000" => Some("it is a submodule"),
            _ => None,
        });
        if status == 'M' && old_mode == mode {
            maybe_unchanged.insert(path);
        }
        files.push(ChangedFile {
            path: path.into(),
            old_path: old_path.into(),
            old_blob: old_blob.into(),
            status,
            added: 0,
            removed: 0,
            excluded,
        });
    }
    let mut uncounted = files.iter_mut();
    while let Some(counts) = fields.next() {
        let [added, removed, path] = counts.splitn(3, '\t').collect::<Vec<_>>()[..] else { break };
        // For a rename, the two paths follow in fields of their own.
        let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path };
        let Some(file) = uncounted.find(|file| file.path == path) else { break };
        match (added.parse(), removed.parse()) {
            (Ok(added), Ok(removed)) => (file.added, file.removed) = (added, removed),
            _ => file.excluded = file.excluded.filter(|it| *it != REPLACEMENT).or(Some(ChangedFile::BINARY)),
        }
        if (added, removed) != ("0", "0") {
            maybe_unchanged.remove(path);
        }
    }
    files.retain(|file| !maybe_unchanged.contains(&*file.path));
    files
}
