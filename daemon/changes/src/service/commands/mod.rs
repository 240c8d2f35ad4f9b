//! Turns what a command changes in the workspace into hunks and steps of its run.
//!
//! A [`Tree`] knows each file of the workspace as it was before the command. A changed file is recorded when the command
//! ends, or earlier if someone opens the file. No watcher can tell who wrote a file, so `attribution` decides that from
//! the commands that are running.

mod attribution;
mod claim;
mod recovery;
mod report;
mod tracked_files;
mod trees;
mod untracked;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use vantage_store::{Row, Step, StepDetails};
use vantage_workspace::Workspace;
use vantage_workspace::git::Repository;

use super::{Author, Changes, WriteTarget};
use crate::Result;
pub use report::CommandReport;
pub use tracked_files::TrackedFiles;
pub(super) use trees::Trees;
use trees::WatchedTree;
use untracked::Untracked;

/// The changes during a background job are recorded once no further file has changed for this long.
const QUIET_TIME: Duration = Duration::from_millis(200);
const MOST_WAITS_FOR_QUIET: usize = 25;

#[derive(Clone)]
pub struct CommandInfo {
    pub author: Author,
    /// The id of the tool call.
    pub call: String,
    /// The command as the transcript shows it.
    pub title: String,
    /// The command runs while the user goes on working, so it is not known who makes the changes that are seen.
    pub is_background: bool,
    /// The command may have begun before Vantage heard of it, as an outside agent's does. The changes that are not
    /// recorded yet are then its own.
    pub may_have_begun: bool,
    /// A commit that is made while the command runs may be its own, so that commit accepts no hunk.
    pub may_commit: bool,
}

/// A command that is running.
struct Running {
    info: CommandInfo,
    /// The position of the reflog when the command began.
    git_position: Option<u64>,
    /// In milliseconds since 1970.
    began_at: i64,
    report: Mutex<CommandReport>,
}

/// Records the changes of one command. Dropping it ends the command too, without waiting.
pub struct CommandWatch(Option<Watch>);

struct Watch {
    changes: Arc<Changes>,
    workspace: Workspace,
    running: Arc<Running>,
    /// The error says why the workspace cannot be watched.
    tree: std::result::Result<Arc<WatchedTree>, String>,
    /// `None` for a background command.
    untracked: Option<Untracked>,
}

impl Changes {
    /// Call this just before a command starts.
    pub async fn watch_command(self: &Arc<Self>, workspace: &Workspace, info: CommandInfo) -> CommandWatch {
        let git_position = super::git::position(workspace.root());
        let began_at = Timestamp::now().as_millisecond();
        let running = Arc::new(Running { info, git_position, began_at, report: Mutex::default() });
        let tree = self.trees.get(workspace.root()).await;
        let mut watch = CommandWatch(None);
        let mut registered = Watch {
            changes: self.clone(),
            workspace: workspace.clone(),
            running: running.clone(),
            tree: tree.clone(),
            untracked: None,
        };
        let Ok(tree) = tree else { return CommandWatch(Some(registered)) };
        let _one_at_a_time = tree.recording.lock().await;
        if tree.running().is_empty() {
            tree.files.forget_changes().await;
        } else if !running.info.may_have_begun {
            self.record_changes(workspace, &tree).await;
        }
        if !running.info.is_background {
            registered.untracked = Some(Untracked::of(&tree).await);
        }
        watch.0 = Some(registered);
        tree.add(running);
        watch
    }

    /// Records at once what has changed during background jobs, without waiting until files stop changing.
    pub(super) async fn record_background_changes(&self, workspace: &Workspace) {
        for tree in self.trees.watching(workspace.root()) {
            self.record_unless_foreground(workspace, &tree).await;
        }
    }

    /// The changes of a foreground command are recorded when it ends.
    async fn record_unless_foreground(&self, workspace: &Workspace, tree: &WatchedTree) {
        let _one_at_a_time = tree.recording.lock().await;
        if tree.running().iter().all(|running| running.info.is_background) {
            self.record_changes(workspace, tree).await;
        }
    }

    /// Records every changed file, and has editors reload them. The caller holds `recording`.
    async fn record_changes(&self, workspace: &Workspace, tree: &WatchedTree) {
        let disk = Workspace::new(tree.root.clone(), None);
        for path in tree.files.changed_paths().await {
            // Opening a file records its change.
            if let Err(error) = self.open_any(&disk, &disk.exact(&path), WriteTarget::Auto).await
                && !matches!(&error, crate::Error::Workspace(error) if error.is_lasting())
            {
                tracing::warn!(%error, "cannot record the change of a command");
                tree.files.take(&path).await;
            }
        }
        if let Err(error) = self.record_folders(tree).await {
            tracing::warn!(%error, "cannot record the folders that a command changed");
        }
        let changed = std::mem::take(&mut *tree.to_reload.lock());
        let renames = tree.running().iter().flat_map(|running| running.report.lock().find_renames()).collect();
        self.tell_editors_of_renames(workspace, renames).await;
        self.tell_editors(workspace, changed).await;
    }

    /// Stores what the command's own moves of HEAD mean for hunks and for undo.
    async fn end_command(&self, root: &std::path::Path, running: &Running) -> Result<CommandReport> {
        let mut report = std::mem::take(&mut *running.report.lock());
        let CommandInfo { author, call, title, is_background, may_commit, .. } = &running.info;
        let mut rows = Vec::new();
        if *may_commit && let Some((repository, position)) = Repository::containing(root).zip(running.git_position) {
            let moves = repository.moves_since(position).await;
            rows.extend(moves.iter().filter(|it| it.is_commit).map(|commit| Row::ModelCommit(commit.to.clone())));
            report.has_moved_head = !is_background && !moves.is_empty();
        }
        if let Some(cause) = report.not_revertible() {
            let details = StepDetails {
                call: Some(call.clone()),
                not_revertible: Some(format!("{title} ({cause})")),
                ..StepDetails::default()
            };
            let step = Step { owner: author.owner.clone(), path: root.into(), details, ..Step::default() };
            rows.push(Row::Step(author.session.clone(), step));
        }
        if !rows.is_empty() {
            self.store.commit_rows(rows).await?;
        }
        self.link_renames(root, &mut report).await?;
        Ok(report)
    }
}

impl CommandWatch {
    /// Call this when the command has ended. Returns what it changed.
    pub async fn finish(mut self) -> CommandReport {
        let Some(watch) = self.0.take() else { return CommandReport::default() };
        // A task of its own finishes the work even if the caller is cancelled.
        tokio::spawn(watch.finish()).await.unwrap_or_default()
    }

    /// Ends the watch of a command that has turned out not to be running. The changes that are not recorded yet are left
    /// to the other watches. Returns what was recorded earlier.
    pub async fn withdraw(mut self) -> CommandReport {
        let Some(watch) = self.0.take() else { return CommandReport::default() };
        tokio::spawn(watch.end(false)).await.unwrap_or_default()
    }

    /// Returns a function that says whether a change to the file at a real path would be recorded.
    pub fn coverage(&self) -> impl Fn(&std::path::Path) -> bool + Send + Sync + use<> {
        let tree = self.0.as_ref().and_then(|watch| watch.tree.clone().ok());
        move |path| tree.as_ref().is_some_and(|tree| path.starts_with(&tree.root) && tree.files.covers(path))
    }

    /// Records changes as they happen, until `ended` is ready. This is for a command that runs in the background.
    pub async fn follow_until(self, ended: impl Future<Output = ()>) -> CommandReport {
        if let Some(Watch { changes, workspace, tree: Ok(tree), .. }) = &self.0 {
            let mut ended = std::pin::pin!(ended);
            loop {
                tokio::select! {
                    () = &mut ended => break,
                    () = until_quiet(tree) => {}
                }
                changes.record_unless_foreground(workspace, tree).await;
            }
        } else {
            ended.await;
        }
        self.finish().await
    }
}

impl Drop for CommandWatch {
    fn drop(&mut self) {
        if let Some((watch, runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(watch.finish());
        }
    }
}

impl Watch {
    async fn finish(self) -> CommandReport {
        self.end(true).await
    }

    async fn end(self, has_run: bool) -> CommandReport {
        let Self { changes, workspace, running, tree, untracked } = self;
        let recording = match &tree {
            Ok(tree) => {
                let recording = tree.recording.lock().await;
                let has_foreground = tree.running().iter().any(|other| !other.info.is_background);
                if has_run && (!running.info.is_background || !has_foreground) {
                    changes.record_changes(&workspace, tree).await;
                }
                if let Some(before) = untracked.filter(|_| has_run)
                    && let Err(error) = changes.record_untracked(tree, &running, before).await
                {
                    tracing::warn!(%error, "cannot record the mode of the top folder");
                }
                Some((tree, recording))
            }
            Err(cause) => {
                running.report.lock().unwatched = has_run.then(|| cause.clone());
                None
            }
        };
        let report = changes.end_command(workspace.root(), &running).await;
        if let Some((tree, _recording)) = recording {
            tree.remove(&running);
        }
        report.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot record the end of a command");
            CommandReport::default()
        })
    }
}

/// Waits for a change, and then until files stop changing. A checkout is only in the reflog once all its files are written.
async fn until_quiet(tree: &WatchedTree) {
    tree.files.wait_for_change().await;
    let mut count = 0;
    for _ in 0..MOST_WAITS_FOR_QUIET {
        let now = tree.files.changed_paths().await.len();
        if std::mem::replace(&mut count, now) == now {
            break;
        }
        tokio::time::sleep(QUIET_TIME).await;
    }
}
