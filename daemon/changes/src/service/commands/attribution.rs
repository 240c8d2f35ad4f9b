//! Decides whose change it is when a file changes while commands run.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use vantage_store::{Row, StepDetails};
use vantage_workspace::git::Repository;
use vantage_workspace::watch::{FolderChange, TreeChange};
use vantage_workspace::{Image, revision};

use super::Running;
use super::trees::WatchedTree;
use crate::Result;
use crate::service::folders::FolderEdit;
use crate::service::{Changes, OpenFile};

/// File times are less precise than the clock.
const CLOCK_SLACK_MS: i64 = 20;

impl OpenFile<'_> {
    /// Records the file's change, if it has changed while a command runs. Returns the file as it is then.
    pub(in crate::service) async fn record_running_command(&mut self) -> Result<Option<Option<Image>>> {
        let mut found = Vec::new();
        for tree in self.changes.trees.watching(&self.place.real) {
            found.extend(tree.files.take(&self.place.real).await.map(|change| (tree, change)));
        }
        let (trees, changes): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let Some((tree, change)) = trees.first().zip(changes.into_iter().next()) else { return Ok(None) };
        let after = self.record_change(tree, change).await?;
        for tree in trees {
            tree.files.confirm(&self.place.real).await;
        }
        Ok(after)
    }

    async fn record_change(&mut self, tree: &WatchedTree, change: TreeChange) -> Result<Option<Option<Image>>> {
        let path = self.place.real.clone();
        let TreeChange { before, after } = change;
        // An editor announces a save before it writes. The runtime must read that message before the change is judged.
        tokio::task::yield_now().await;
        let Some((command, author_unknown)) = attribute(&tree.running(), &path) else { return Ok(None) };
        let is_saved = self.changes.saves.cause(&path).is_some();
        if !is_saved {
            tree.to_reload.lock().push(path.clone());
        }
        let (mut before, after) = match (before, after) {
            (Ok(before), Ok(after)) => (before, after),
            (Err(cause), _) | (_, Err(cause)) => {
                command.report.lock().without_copy.extend((!is_saved).then_some((path, cause)));
                return Ok(None);
            }
        };
        if is_saved {
            before = self.saved_by_user(after.as_ref());
        } else if let Some((repository, position)) = Repository::containing(&tree.root).zip(command.git_position) {
            let moves = repository.moves_since(position).await;
            if moves.iter().any(|it| !it.is_commit) {
                before = self.changes.after_head_moves(&repository, &moves, &path, before, after.as_ref()).await;
            }
        }
        if before != after {
            let report_change = super::report::FileChange::new(&path, before.as_ref(), after.as_ref(), author_unknown);
            let call = Some(command.info.call.clone());
            let was_moved_here = before.is_none() && is_created_since(&path, command.began_at) != Some(true);
            let details = StepDetails { call, author_unknown, was_moved_here, ..StepDetails::default() };
            self.record(before, after.clone(), &command.info.author, details).await?;
            command.report.lock().changes.push(report_change);
        }
        Ok(Some(after))
    }

    /// The file as the user saved it. A command may have changed it again since, which the editor's buffer then shows.
    fn saved_by_user(&self, now: Option<&Image>) -> Option<Image> {
        let now = now?;
        let buffer =
            self.buffer.as_ref().filter(|buffer| !buffer.modified && revision(&buffer.bytes) != revision(&now.bytes));
        Some(buffer.map_or_else(|| now.clone(), |buffer| Image { bytes: buffer.bytes.clone(), mode: now.mode }))
    }
}

impl Changes {
    /// Records the folders that have changed. They have no hunks, so only undo takes these changes back.
    pub(super) async fn record_folders(&self, tree: &WatchedTree) -> Result<()> {
        let changes = tree.files.folder_changes().await;
        if changes.is_empty() {
            return Ok(());
        }
        let running = tree.running();
        let position = running.iter().find_map(|command| command.git_position);
        let mut has_checked_out = false;
        if let Some((repository, position)) = Repository::containing(&tree.root).zip(position) {
            has_checked_out = repository.moves_since(position).await.iter().any(|it| !it.is_commit);
        }
        let step = |FolderChange { path, before, after }: FolderChange| {
            let (command, author_unknown) = attribute(&running, &path)?;
            // Git makes and removes folders for the files of another commit. So undo reverts only the folders that it
            // needs for its own files, as it does when the author is unknown.
            let author_unknown = author_unknown || has_checked_out;
            let details = StepDetails { call: Some(command.info.call.clone()), author_unknown, ..Default::default() };
            Some(FolderEdit { path, before, after }.step(&command.info.author, details))
        };
        self.store.commit_rows(changes.iter().cloned().filter_map(step).collect()).await?;
        tree.files.confirm_folders(changes).await;
        Ok(())
    }

    /// Stores the commits that running commands have made so far, so that they do not count as the user's.
    pub(in crate::service) async fn store_commits_of_running_commands(&self, path: &Path) -> Result<()> {
        for tree in self.trees.watching(path) {
            let running = tree.running();
            let earliest = running.iter().filter(|it| it.info.may_commit).find_map(|it| it.git_position);
            let Some((repository, position)) = Repository::containing(&tree.root).zip(earliest) else { continue };
            let commits = repository.moves_since(position).await.into_iter().filter(|it| it.is_commit);
            self.store.commit_rows(commits.map(|commit| Row::ModelCommit(commit.to)).collect()).await?;
        }
        Ok(())
    }
}

/// Returns the command that a change is recorded for, and whether its author is unknown.
///
/// A foreground command gets the change. If several conversations run one, the change goes to the only one that names
/// the file. In every other case the author is unknown, and the latest command gets the change.
fn attribute(running: &[Arc<Running>], path: &Path) -> Option<(Arc<Running>, bool)> {
    let foreground: Vec<_> = running.iter().filter(|it| !it.info.is_background).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let naming: Vec<_> = foreground.iter().copied().filter(|it| names(&it.info.title, &name)).collect();
    let has_one_author = |commands: &&Vec<&Arc<Running>>| {
        commands.last().is_some_and(|last| commands.iter().all(|it| it.info.author.session == last.info.author.session))
    };
    match [&naming, &foreground].into_iter().find(has_one_author) {
        Some(commands) => commands.last().map(|command| (Arc::clone(command), false)),
        None => foreground.last().copied().or(running.last()).map(|command| (command.clone(), true)),
    }
}

fn names(command: &str, file_name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    command
        .match_indices(file_name)
        .any(|(at, _)| !command[..at].ends_with(is_in_name) && !command[at + file_name.len()..].starts_with(is_in_name))
}

/// `time` is in milliseconds since 1970. Returns `None` if the file system does not say when the file was created.
fn is_created_since(path: &Path, time: i64) -> Option<bool> {
    let earliest = UNIX_EPOCH + Duration::from_millis((time - CLOCK_SLACK_MS).unsigned_abs());
    Some(path.symlink_metadata().ok()?.created().ok()? >= earliest)
}
