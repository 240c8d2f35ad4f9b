//! Undoes the changes of some runs, and keeps whatever anyone else changed before, between or after them.
//!
//! Each file's steps are replayed into a `Tracked`, which is then updated to the file's current text. Rejecting all its
//! hunks gives the text to restore. An undo records its own steps as a run does, so redo is the undo of an undo.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use vantage_protocol::SessionId;
use vantage_store::Step;
use vantage_workspace::Workspace;

use super::{Author, Changes, Review, WriteTarget};
use crate::text::{Cause, Tracked};
use crate::{Error, Result};

/// What the runs did to one file.
struct FileHistory {
    original_path: PathBuf,
    /// The path after the last step, or `None` if the file was deleted.
    path: Option<PathBuf>,
    created: bool,
    /// `None` if the file was only moved.
    text: Option<Tracked>,
    /// Between two steps, someone else changed the same lines.
    overlapped: bool,
}

enum UndoAction {
    Write { path: PathBuf, expected: Option<Vec<u8>>, bytes: Option<Vec<u8>> },
    Move { from: PathBuf, to: PathBuf },
}

impl Changes {
    /// Undoes all changes of `owners`, or none if one overlaps a later change. Returns the paths that it changed.
    pub async fn revert(
        &self,
        workspace: &Workspace,
        owners: &[String],
        author: &Author,
        review: Review,
    ) -> Result<Vec<PathBuf>> {
        let (histories, moves) = replay(self.store.steps(&author.session, owners).await?, &author.session);
        let mut touched = Vec::new();
        for action in self.plan(workspace, histories, moves).await? {
            match action {
                UndoAction::Write { path, expected, bytes } => {
                    let place = workspace.place(&path);
                    let mut file = self.open(workspace, &place, WriteTarget::Auto).await?;
                    if file.bytes() != expected.as_deref() {
                        return Err(Error::Conflict(format!("{place} changed just now. Try again")));
                    }
                    file.write(bytes.as_deref(), author, review).await?;
                    touched.push(path);
                }
                UndoAction::Move { from, to } => {
                    self.rename(workspace, &workspace.entry(&from), &workspace.entry(&to), author).await?;
                    touched.extend([from, to]);
                }
            }
        }
        touched.retain(|path| !path.starts_with(&self.trash));
        touched.sort();
        touched.dedup();
        Ok(touched)
    }

    /// Plans three stages: restore the texts at their current paths, reverse the moves, and recreate the deleted files.
    async fn plan(
        &self,
        workspace: &Workspace,
        histories: Vec<FileHistory>,
        moves: Vec<(usize, PathBuf, PathBuf)>,
    ) -> Result<Vec<UndoAction>> {
        let conflict = |path: &Path, what: &str| Error::Conflict(format!("{} {what}", workspace.show(path)));
        let mut actions = Vec::new();
        let mut to_restore = Vec::new();
        let mut movable = Vec::new();
        // The paths that the planned actions create (true) or remove (false).
        let mut exists = HashMap::new();
        for FileHistory { original_path, path, created, text, overlapped } in histories {
            movable.push(path.is_some());
            let Some(mut text) = text else { continue };
            let Some(path) = path else {
                to_restore.extend((!created).then(|| (original_path, text.rejecting(|_| true).bytes)));
                continue;
            };
            let place = workspace.place(&path);
            let file = self.open(workspace, &place, WriteTarget::Auto).await?;
            file.check_no_other_editor()?;
            let now = file.bytes().unwrap_or_default();
            let is_already_undone = created && have_no_line_in_common(&text.bytes, now);
            if (text.update(now, Cause::Unknown) || overlapped) && !is_already_undone {
                return Err(conflict(
                    &path,
                    "has later changes on the same lines. Reject its hunks or change it back first",
                ));
            }
            let bytes = Some(text.rejecting(|_| true).bytes).filter(|bytes| !(created && bytes.is_empty()));
            if bytes.is_none() {
                exists.insert(path.clone(), false);
                movable.last_mut().into_iter().for_each(|movable| *movable = false);
            }
            if bytes.as_deref() != file.bytes() {
                actions.push(UndoAction::Write { path, expected: file.bytes().map(Into::into), bytes });
            }
        }
        let mut set =
            |path: &Path, now: bool| exists.insert(path.into(), now).unwrap_or_else(|| path.symlink_metadata().is_ok());
        for (_, to, from) in moves.into_iter().rev().filter(|(history, ..)| movable[*history]) {
            match (set(&from, false), set(&to, true)) {
                (true, false) => actions.push(UndoAction::Move { from, to }),
                // Someone has moved it back already.
                (false, true) => {}
                (false, false) => return Err(conflict(&from, "is gone")),
                (true, true) => return Err(conflict(&to, "exists again. Move it out of the way first")),
            }
        }
        for (path, bytes) in to_restore {
            if set(&path, true) {
                return Err(conflict(&path, "exists again. Move it out of the way first"));
            }
            actions.push(UndoAction::Write { path, expected: None, bytes: Some(bytes) });
        }
        Ok(actions)
    }
}

fn have_no_line_in_common(one: &[u8], other: &[u8]) -> bool {
    fn lines(text: &[u8]) -> HashSet<&[u8]> {
        text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
    }
    lines(one).is_disjoint(&lines(other))
}

/// Returns the history of each file, and each move with the index of its file's history.
fn replay(steps: Vec<Step>, session: &SessionId) -> (Vec<FileHistory>, Vec<(usize, PathBuf, PathBuf)>) {
    let mut histories = Vec::<FileHistory>::new();
    let mut moves = Vec::new();
    for step in steps {
        let (Step::Write { path, .. } | Step::Move { from: path, .. }) = &step;
        let index = histories.iter().position(|history| history.path.as_ref() == Some(path)).unwrap_or_else(|| {
            let created = matches!(step, Step::Write { before: None, .. });
            histories.push(FileHistory {
                original_path: path.clone(),
                path: Some(path.clone()),
                created,
                text: None,
                overlapped: false,
            });
            histories.len() - 1
        });
        let history = &mut histories[index];
        match step {
            Step::Move { from, to } => {
                history.path = Some(to.clone());
                moves.push((index, from, to));
            }
            Step::Write { before, after, .. } => {
                let text = history.text.get_or_insert_default();
                history.overlapped |= text.update(&before.unwrap_or_default(), Cause::Unknown);
                text.update(after.as_deref().unwrap_or_default(), Cause::Model(session));
                history.path.take_if(|_| after.is_none());
            }
        }
    }
    (histories, moves)
}
