//! Finds the folders that were made or removed, or whose mode has changed.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::known::Known;
use super::rules::Rules;
use super::stat::metadata;
use crate::Mode;

/// A mode is `None` if there is no folder at the path.
#[derive(Debug, Clone, PartialEq)]
pub struct FolderChange {
    pub path: PathBuf,
    pub before: Option<Mode>,
    pub after: Option<Mode>,
}

/// Compares each of `candidates` with its known state, and keeps only those that differ. All paths are from the root.
pub fn find(root: &Path, rules: &Rules, known: &mut Known, candidates: &mut BTreeSet<PathBuf>) -> Vec<FolderChange> {
    let mut changes = Vec::new();
    for path in std::mem::take(candidates) {
        let before = known.folder_mode(&path);
        // An error means that a folder above cannot be read. That says nothing about this folder.
        let Ok(after) = present_mode(root, &path) else { continue };
        if after.is_some() && !rules.status(&path, true).is_covered() {
            known.set_folder(&path, None);
        } else if before != after {
            candidates.insert(path.clone());
            changes.push(FolderChange { path, before, after });
        }
    }
    changes
}

pub fn present_mode(root: &Path, folder: &Path) -> std::io::Result<Option<Mode>> {
    Ok(metadata(root, folder)?.filter(|found| found.is_dir()).map(|found| Mode(found.mode())))
}
