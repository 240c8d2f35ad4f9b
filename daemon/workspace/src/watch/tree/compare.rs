//! Compares files with their known state, and makes their present state known.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::TreeChange;
use super::known::Known;
use super::log::Kind;
use super::rules::Rules;
use super::stat::Stat;
use crate::Image;
use crate::disk::EDIT_LIMIT;
use crate::git::Repository;

/// Up to this many files and bytes, copying is faster than asking git which files it has.
const FEW_FILES: usize = 200;
const FEW_BYTES: u64 = 4 << 20;
/// When the copies have grown by this much, git is asked whether it has their content by now.
const COPY_GROWTH: u64 = 64 << 20;

pub struct Comparer {
    root: PathBuf,
    rules: Arc<Rules>,
    /// The size of all copies after git was last asked about all of them. `None` until git is first asked.
    checked_bytes: Option<u64>,
}

impl Comparer {
    pub fn new(root: &Path, rules: Arc<Rules>) -> Self {
        Self { root: root.into(), rules, checked_bytes: None }
    }

    /// `is_changed` says that the scanner has listed the file, so an equal stamp may hide a write.
    pub fn take(&self, known: &mut Known, path: &Path, is_changed: bool) -> Option<TreeChange> {
        let key = path.as_os_str();
        let entry = known.file(key);
        let Some(stat) = Stat::of_file(&self.root, path) else {
            let before = known.image(&entry?).map(Some);
            known.remove(key);
            return Some(TreeChange { before, after: Ok(None) });
        };
        let has_same_stamp = entry.is_some_and(|entry| entry.stamp == stat.stamp);
        if has_same_stamp && !is_changed {
            return None;
        }
        let before = entry.map(|entry| known.image(&entry)).transpose();
        let after = Image::read(&self.root.join(path));
        if matches!((&before, &after), (Ok(before), Ok(after)) if before == after) {
            known.set_stamp(key, &stat);
            return None;
        }
        if self.rules.covers(path) {
            store(known, key, &stat, &after)
        } else {
            known.set_ignored(key)
        }
        // Without an earlier copy, only the stamp can tell whether the file has changed.
        let is_unchanged = before.is_err() && has_same_stamp && entry.is_some_and(|entry| !entry.is_racy);
        (!is_unchanged).then(|| TreeChange { before, after: after.map_err(|error| error.to_string()) })
    }

    /// Makes the present state of the `changed` files known.
    pub fn remember_all(&mut self, known: &mut Known, mut changed: BTreeSet<OsString>) {
        let checks_all = self.checked_bytes.is_none_or(|checked| known.copied_bytes() > checked + COPY_GROWTH);
        if checks_all {
            let not_in_git =
                known.under(Path::new("")).filter(|(_, entry)| matches!(entry.kind, Kind::Copy | Kind::OverCopyLimit));
            changed.extend(not_in_git.map(|(path, _)| path.into()));
        }
        let mut files = HashMap::new();
        for path in &changed {
            match Stat::of_file(&self.root, Path::new(path)) {
                Some(_) if !self.rules.covers(Path::new(path)) => known.set_ignored(path),
                Some(stat) => drop(files.insert(&**path, stat)),
                None => known.remove(path),
            }
        }
        if checks_all || files.len() > FEW_FILES || files.values().map(|stat| stat.size).sum::<u64>() > FEW_BYTES {
            self.refer_to_git(known, &mut files);
        }
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_unstable_by_key(|(path, stat)| (stat.size, *path));
        for (path, stat) in files {
            if stat.size <= EDIT_LIMIT && !known.has_room(path, stat.size) {
                known.set(path, Kind::OverCopyLimit, &stat, &[]);
            } else {
                store(known, path, &stat, &Image::read(&self.root.join(path)));
            }
        }
        if checks_all {
            self.checked_bytes = Some(known.copied_bytes());
        }
    }

    /// Records the blob of each file whose exact content git has, and removes that file from `files`.
    fn refer_to_git(&self, known: &mut Known, files: &mut HashMap<&OsStr, Stat>) {
        let mut by_repository: HashMap<&Path, HashMap<_, _>> = HashMap::new();
        for (&path, stat) in files.iter().filter(|(_, stat)| stat.size <= EDIT_LIMIT) {
            let path = Path::new(path);
            if let Some(top) = self.rules.repository_top(path)
                && let Ok(from_top) = path.strip_prefix(top)
            {
                by_repository.entry(top).or_default().insert(from_top.as_os_str(), stat.for_index);
            }
        }
        for (top, stats) in by_repository {
            let Some(repository) = Repository::at(&self.root.join(top)) else { continue };
            let Ok(git_folder) = repository.common_folder().canonicalize() else { continue };
            // A command that removes or moves a nested repository takes the blobs away with the files.
            if top != Path::new("") && git_folder.starts_with(&repository.top) {
                continue;
            }
            for (from_top, id) in repository.exact_blobs(&stats).unwrap_or_default() {
                if let Some((path, stat)) = files.remove_entry(top.join(from_top).as_os_str()) {
                    known.set_blob(path, &stat, &id, &git_folder);
                }
            }
        }
    }
}

/// `stat` was taken before the file was read, so a write during the read shows as a later change.
fn store(known: &mut Known, path: &OsStr, stat: &Stat, read: &io::Result<Option<Image>>) {
    match read {
        Ok(None) => known.remove(path),
        Ok(Some(image)) if known.has_room(path, image.bytes.len() as u64) => {
            let mut stat = *stat;
            stat.mode = image.mode;
            known.set(path, Kind::Copy, &stat, &image.bytes);
        }
        Ok(Some(_)) => known.set(path, Kind::OverCopyLimit, stat, &[]),
        Err(_) if stat.size > EDIT_LIMIT => known.set(path, Kind::TooLarge, stat, &[]),
        Err(_) => known.set(path, Kind::Unreadable, stat, &[]),
    }
}
