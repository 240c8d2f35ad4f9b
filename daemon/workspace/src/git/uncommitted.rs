//! The changes of a working tree that git's own diff leaves out: untracked files, and an editor's unsaved text.

use std::collections::HashSet;
use std::fmt::Write;

use vantage_protocol::{ComparisonTarget, Problem, Side};

use super::diff::comparison_error;
use super::{ChangedFile, Diff, git, ignored_among, untracked_files};
use crate::{Workspace, blocking};

/// An attached patch has at most this many bytes of untracked files. Further files are only named.
const UNTRACKED_BYTES: usize = 256 << 10;
const UNTRACKED_FILES: usize = 500;
/// Vantage saves its tours in the workspace. They are no part of the user's change.
const SAVED_TOURS: [&str; 2] = [".vantage/diff-tour.json", ".vantage/walkthrough.json"];

/// All changes since the last commit as the user sees them, in git's patch format.
pub async fn uncommitted_patch(workspace: &Workspace) -> Result<String, Problem> {
    let mut diff = Diff::between(workspace, None, None).await?;
    diff.add_untracked_and_unsaved().await?;
    let options = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
    let saved = git(diff.root(), [&options[..], &[&diff.comparison.base.commit, "--"]].concat()).await;
    let saved = format!("\n{}", String::from_utf8_lossy(&saved.map_err(comparison_error)?));
    let mut patch = String::new();
    for section in saved.split("\ndiff --git ").skip(1) {
        let path = section.lines().next().and_then(|header| header.rsplit_once(" b/")).map(|(_, path)| path);
        if !path.is_some_and(|path| diff.unsaved.contains_key(path)) {
            let _ = writeln!(patch, "diff --git {}", section.trim_end_matches('\n'));
        }
    }
    let mut room = UNTRACKED_BYTES;
    let mut own: Vec<_> = diff.files.iter().filter(|file| diff.is_unknown_to_git(file)).collect();
    own.retain(|file| !file.path.contains(char::is_control));
    own.sort_by_key(|file| !diff.unsaved.contains_key(&file.path));
    for file in own.iter().take(UNTRACKED_FILES) {
        let ChangedFile { path, old_path, .. } = file;
        let _ = writeln!(patch, "diff --git a/{old_path} b/{path}");
        let hunks = diff.own_patch(file).await.ok();
        let Some(hunks) = hunks.filter(|hunks| hunks.len() <= room || diff.unsaved.contains_key(path)) else {
            patch += "new file, which is too large to show or is not text\n";
            continue;
        };
        room = room.saturating_sub(hunks.len());
        let old = if file.is_new() { "/dev/null".into() } else { format!("a/{old_path}") };
        let _ = write!(patch, "--- {old}\n+++ b/{path}\n{hunks}");
    }
    if own.len() > UNTRACKED_FILES {
        let _ = writeln!(patch, "\n[And {} more untracked files.]", own.len() - UNTRACKED_FILES);
    }
    Ok(patch)
}

impl Diff {
    /// If the target is the working tree, adds its untracked files and the unsaved text of the workspace's editor.
    /// That text is copied now, so that lines keep their numbers while the user types.
    pub async fn add_untracked_and_unsaved(&mut self) -> Result<(), Problem> {
        if !matches!(self.comparison.target, ComparisonTarget::Worktree { .. }) {
            return Ok(());
        }
        let root = self.root().to_owned();
        // After `git rm --cached`, a file is both deleted and untracked.
        let listed: HashSet<_> = self.files.iter().map(|file| file.path.clone()).collect();
        let mut untracked = untracked_files(&root).await?;
        untracked.retain(|path| !listed.contains(path) && !SAVED_TOURS.contains(&path.as_str()));
        self.files.extend(untracked.into_iter().map(|path| ChangedFile::untracked(&root, path)));

        let places = self.workspace.unsaved_files();
        let paths: Vec<String> = places.iter().map(ToString::to_string).collect();
        let ignored = ignored_among(&root, &paths).await;
        for (place, path) in places.iter().zip(paths) {
            // A file in `.git` or in a submodule is no file of this repository.
            let mut folders = place.real.ancestors().skip(1).take_while(|folder| *folder != root);
            let is_foreign = folders.any(|folder| folder.ends_with(".git") || folder.join(".git").exists());
            if !is_foreign && !ignored.contains(&path) {
                let text = self.workspace.read_whole(place).await.map_err(comparison_error)?;
                self.add_unsaved(path, text).await.map_err(comparison_error)?;
            }
        }
        // From now on, every other file is read from the disk, as git reads it.
        self.workspace = Workspace::new(root, None);
        Ok(())
    }

    /// Whether git cannot make this file's patch.
    pub(super) fn is_unknown_to_git(&self, file: &ChangedFile) -> bool {
        file.status == ChangedFile::UNTRACKED || self.unsaved.contains_key(&file.path)
    }

    /// The hunks of a file, computed from its two texts.
    pub(super) async fn own_patch(&self, file: &ChangedFile) -> Result<String, String> {
        let (old, new) = tokio::try_join!(self.text(&file.path, Side::Left), self.text(&file.path, Side::Right))?;
        let compare = move || {
            // An editor's text has neither a byte order mark nor CRLF.
            let lines = |text: &str| {
                text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect::<String>()
            };
            crate::diff::patch_hunks(&lines(&old), &lines(&new))
        };
        Ok(blocking(compare).await)
    }

    async fn add_unsaved(&mut self, path: String, text: String) -> Result<(), String> {
        let index = self.files.iter().position(|file| file.path == path).unwrap_or(self.files.len());
        if index == self.files.len() {
            let name = format!("{}:{path}", self.comparison.base.commit);
            let is_in_base = git(self.root(), ["cat-file", "-e", &name]).await.is_ok();
            let status = if is_in_base { 'M' } else { ChangedFile::UNTRACKED };
            self.files.push(ChangedFile { status, ..ChangedFile::untracked(self.root(), path.clone()) });
        }
        let file = &mut self.files[index];
        if file.excluded.is_some() {
            return Ok(());
        }
        if file.status == 'D' {
            file.status = 'M';
        }
        self.unsaved.insert(path, text);
        let patch = self.own_patch(&self.files[index]).await?;
        let file = &mut self.files[index];
        file.added = patch.lines().filter(|line| line.starts_with('+')).count();
        file.removed = patch.lines().filter(|line| line.starts_with('-')).count();
        if patch.is_empty() && file.status == 'M' {
            self.files.remove(index);
        }
        Ok(())
    }
}
