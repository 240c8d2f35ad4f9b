//! Undoes the changes of some runs, and keeps whatever anyone else changed before, between or after them.
//!
//! Each file's steps are replayed into hunks, which are then carried to the file's current text. Rejecting them gives
//! the text to restore. An undo records its own steps as a run does, so redo is the undo of an undo. In the same
//! way, the undo after a redo reverts the steps of that redo.

mod folders;
mod history;
mod hunks;
mod lines;
mod moved_here;
mod nearer_text;
mod target;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_store::{Row, Step, StepDetails};
use vantage_workspace::git::Repository;
use vantage_workspace::{Workspace, blocking};

use super::shape::Shape;
use super::state::FileState;
use super::transaction::{Replacement, Transaction};
use super::write::note_for_other_readers;
use super::{Author, Changes, OpenFile, WriteTarget};
use crate::text::{Origin, Owner};
use crate::{Error, Result};
use history::{FileHistory, Move, replay};
use hunks::Undone;

/// An undo or a redo.
pub struct Reversal<'a> {
    /// The runs, or the undo, whose steps are reverted.
    pub owners: &'a [String],
    /// Whether the steps whose author is unknown are reverted too.
    pub includes_unknown: bool,
    /// Owns the steps of the reversal itself.
    pub author: &'a Author,
    /// For a redo, the runs whose changes return. They are pending again.
    pub restored_runs: Option<&'a [String]>,
    /// Stored together with the change of the files.
    pub rows: Vec<Row>,
}

impl Reversal<'_> {
    fn hunk_owners(&self) -> Vec<Owner> {
        let kinds = [false, self.includes_unknown];
        self.owners.iter().flat_map(|id| kinds.map(|is_unknown| Owner { id: id.clone(), is_unknown })).collect()
    }
}

#[derive(Default)]
pub struct Reverted {
    pub files: Vec<PathBuf>,
    /// The files whose changes stay, because their author is unknown.
    pub author_unknown: Vec<PathBuf>,
    /// Describes what commands did that cannot be reverted.
    pub not_revertible: Vec<String>,
    /// The owner and the id of each tool call that has a step.
    pub recorded_calls: HashSet<(String, String)>,
}

impl Changes {
    /// Reverts all the steps, or none if one of them overlaps a later change.
    pub async fn revert(&self, workspace: &Workspace, reversal: Reversal<'_>) -> Result<Reverted> {
        let author = reversal.author;
        self.record_background_changes(workspace).await;
        let all_steps = self.store.steps(&author.session, reversal.owners).await?;
        // A redo does not record which of its changes have an unknown author.
        let are_authors_known = all_steps.iter().all(|step| !step.details.author_unknown);
        let (mut steps, mut reverted) = sort_out(all_steps, reversal.includes_unknown);
        let moved_here = moved_here::find(&steps);
        let last_writers = self.store.runs_or_redos(reversal.owners).await?;
        if are_authors_known && last_writers != reversal.owners {
            (steps, _) = sort_out(self.store.steps(&author.session, &last_writers).await?, false);
        }
        let folder_steps: Vec<_> = steps.extract_if(.., |step| step.details.is_folder).collect();
        let (mut histories, moves) = replay(&self.store, steps, &author.origin()).await?;

        let of_moves = moves.iter().flat_map(|it| [&it.from, &it.to]);
        let paths: BTreeSet<_> = histories.iter().map(|it| &it.path).chain(of_moves).cloned().collect();
        let written: HashSet<_> =
            histories.iter().filter(|it| it.text.is_some() && !it.is_displaced).map(|it| &it.path).collect();
        let mut files = BTreeMap::new();
        let mut locks = Vec::new();
        for path in paths {
            let lock = self.locks.lock(&path).await;
            if written.contains(&path) {
                let file = self.open_locked(workspace, &workspace.exact(&path), WriteTarget::Auto, lock).await?;
                files.insert(path, file);
            } else {
                locks.push(lock);
            }
        }

        if let Some(runs) = reversal.restored_runs {
            nearer_text::choose(&self.store, author, runs, &mut histories, &files).await?;
        }
        for history in &histories {
            if let Some((text, file)) = history.text.as_ref().zip(files.get_mut(&history.path)) {
                file.choose_version_to_revert(history, text, &reversal.hunk_owners()).await;
            }
        }

        let mut plan = UndoPlan {
            changes: self,
            workspace,
            reversal: &reversal,
            transaction: Transaction::new(self, workspace),
            exists: HashMap::new(),
            touched: BTreeSet::new(),
        };
        let removed = plan.add_writes(&histories, &files).await?;
        plan.add_moves(&moves, |file| !removed.contains(&file) && !histories[file].is_displaced).await?;
        for history in histories.iter().filter(|history| history.is_displaced) {
            plan.add_displaced(history).await?;
        }
        let UndoPlan { mut transaction, exists, touched, .. } = plan;
        let removed_files = moved_here.iter().filter(|path| exists.get(*path) == Some(&false));
        for file in removed_files.filter_map(|path| files.get(path)) {
            reverted.not_revertible.extend(file.keep_in_trash().await?);
        }
        let files: Vec<_> = exists.into_keys().collect();
        let includes_unknown = reversal.includes_unknown;
        let folders = blocking(move || folders::revert(folder_steps, &files, includes_unknown)).await;
        transaction.change_folders(folders, Some(author));
        reversal.rows.iter().for_each(|row| transaction.add(row.clone()));
        transaction.commit().await?;
        reverted.files = touched.into_iter().filter(|path| !path.starts_with(&self.trash)).map(printable).collect();
        Ok(reverted)
    }
}

/// Plans three stages: restore the files at their current paths, reverse the moves, and recreate the displaced files.
struct UndoPlan<'a> {
    changes: &'a Changes,
    workspace: &'a Workspace,
    reversal: &'a Reversal<'a>,
    transaction: Transaction<'a>,
    /// The paths that the planned actions create (true) or remove (false).
    exists: HashMap<PathBuf, bool>,
    touched: BTreeSet<PathBuf>,
}

impl UndoPlan<'_> {
    /// Returns the indexes of the files that do not exist afterwards.
    async fn add_writes(
        &mut self,
        histories: &[FileHistory],
        files: &BTreeMap<PathBuf, OpenFile<'_>>,
    ) -> Result<HashSet<usize>> {
        let author = self.reversal.author;
        let owners = self.reversal.hunk_owners();
        let mut removed = HashSet::new();
        let mut writes = Vec::new();
        for (index, history) in histories.iter().enumerate().filter(|(_, history)| !history.is_displaced) {
            let Some((text, file)) = history.text.as_ref().zip(files.get(&history.path)) else { continue };
            let target = file.without(history, text, &owners).await?;
            if target.shape == Shape::Absent {
                removed.insert(index);
            }
            self.exists.insert(history.path.clone(), target.shape != Shape::Absent);
            if target.text == file.tracked().bytes && target.shape == file.shape() {
                continue;
            }
            let version = file.version.clone();
            let shapes = [file.shape(), target.shape.clone()];
            let origin = self.restored_origin().filter(|_| history.path.to_str().is_some());
            let undo =
                Undone { runs: owners.clone(), review: file.review_state(history, &owners), by: author.origin() };
            let change = move |state: &mut FileState| {
                match origin {
                    Some(origin) => state.edit(&version, &target.text, shapes.each_ref(), &origin),
                    None => state.undo(&version, &target.text, &shapes[1], &undo),
                }
                target.text
            };
            let (state, text) = file.changed_state(change).await;
            writes.push((file, self.changes.image_of(&target.shape, text).await?, state));
        }
        // A file may return to a path where the runs made a folder, so the removals come first.
        writes.sort_by_key(|(_, image, _)| image.is_some());
        for (file, image, state) in writes {
            self.transaction.replace(file, image, state, Some((author, StepDetails::default())))?;
            self.transaction.add(note_for_other_readers(author, &file.place));
            self.touched.insert(file.place.real.clone());
        }
        Ok(removed)
    }

    async fn add_moves(&mut self, moves: &[Move], is_movable: impl Fn(usize) -> bool) -> Result<()> {
        for Move { from: to, to: from, git_position, .. } in moves.iter().rev().filter(|it| is_movable(it.file)) {
            match (self.set_exists(from, false), self.set_exists(to, true)) {
                (true, false) => {
                    self.check_same_branch(from, *git_position).await?;
                    self.check_same_branch(to, *git_position).await?;
                    let places = [from, to].map(|path| self.workspace.exact(path));
                    let author = self.reversal.author;
                    self.changes
                        .add_move(&mut self.transaction, self.workspace, &places[0], &places[1], author)
                        .await?;
                    self.touched.extend([from.clone(), to.clone()]);
                }
                // Someone has moved it back already.
                (false, true) => {}
                (false, false) => return Err(self.conflict(from, "is gone. Put it back first")),
                (true, true) => return Err(self.conflict(to, "exists again. Move it out of the way first")),
            }
        }
        Ok(())
    }

    /// Fails if a checkout has replaced the file since this position of the reflog.
    async fn check_same_branch(&self, path: &Path, git_position: Option<u64>) -> Result<()> {
        let repository = Repository::containing(path).filter(|_| !path.starts_with(&self.changes.trash));
        if let Some(repository) = repository
            && git_position.is_some_and(|position| position != repository.log_position())
            && self.changes.git_history(&repository, path, git_position, false).await?.has_replaced_file()
        {
            return Err(self.conflict(path, target::OTHER_COMMIT));
        }
        Ok(())
    }

    async fn add_displaced(&mut self, history: &FileHistory) -> Result<()> {
        let Some((change, text)) = history.shape.as_ref().zip(history.text.as_ref()) else { return Ok(()) };
        let Some(image) = self.changes.image_of(&change.before, text.baseline()).await? else { return Ok(()) };
        let path = &history.original_path;
        if self.set_exists(path, true) {
            return Err(self.conflict(path, "exists again. Move it out of the way first"));
        }
        let mut state = FileState { git_position: super::git::position(path), ..FileState::default() };
        if let Some(origin) = self.restored_origin() {
            state.edit(&None, super::shape::text_of(Some(&image)), [&Shape::Absent, &change.before], &origin);
        }
        self.transaction.push(Replacement {
            place: self.workspace.exact(path),
            before: None,
            after: Some(image),
            state: Arc::new(state),
            step: Some((self.reversal.author.clone(), StepDetails::default())),
            buffer: None,
            is_unsaved: false,
        });
        self.touched.insert(path.clone());
        Ok(())
    }

    /// The origin of the hunks that a redo makes. `None` for an undo.
    fn restored_origin(&self) -> Option<Origin> {
        let mut origin = self.reversal.author.origin();
        let runs = self.reversal.restored_runs?;
        if !runs.is_empty() {
            origin.owners = runs.iter().map(|id| Owner { id: id.clone(), is_unknown: false }).collect();
        }
        Some(origin)
    }

    /// Returns whether the path exists before this action.
    fn set_exists(&mut self, path: &Path, exists: bool) -> bool {
        self.exists.insert(path.into(), exists).unwrap_or_else(|| path.symlink_metadata().is_ok())
    }

    fn conflict(&self, path: &Path, what: &str) -> Error {
        Error::Conflict(format!("{} {what}", self.workspace.show(path)))
    }
}

/// Returns the steps to revert, and what there is to say about the others.
fn sort_out(steps: Vec<Step>, includes_unknown: bool) -> (Vec<Step>, Reverted) {
    let mut reverted = Reverted::default();
    let mut to_revert = Vec::new();
    let mut unknown = BTreeSet::new();
    for step in steps {
        let is_kept = step.details.author_unknown && !includes_unknown;
        reverted
            .recorded_calls
            .extend(step.details.call.clone().filter(|_| !is_kept).map(|call| (step.owner.clone(), call)));
        match &step.details.not_revertible {
            Some(description) => reverted.not_revertible.push(description.clone()),
            None if is_kept && !step.details.is_folder => drop(unknown.insert(printable(step.path))),
            None => to_revert.push(step),
        }
    }
    reverted.author_unknown = unknown.into_iter().collect();
    (to_revert, reverted)
}

/// JSON can hold only a path that is UTF-8.
fn printable(path: PathBuf) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}
