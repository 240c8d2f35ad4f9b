//! Taking back the changes of some runs, and nothing that anyone else did before, between or after them.
//!
//! Each file's steps are replayed into a `Tracked`, which then follows the file to the present; rejecting all its hunks
//! gives the text to go back to. An undo's own steps are recorded like a run's, so redo is the undo of an undo.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use vantage_protocol::SessionId;
use vantage_store::Step;
use vantage_workspace::Workspace;

use super::{Author, Changes, Landing, Review};
use crate::text::{Cause, Tracked};
use crate::{Error, Result};

/// What became of one file.
struct Fate {
    origin: PathBuf,
    /// `None` once it was deleted.
    path: Option<PathBuf>,
    created: bool,
    /// `None` if it was only moved.
    text: Option<Tracked>,
    overlapped: bool,
}

enum Action {
    Write { path: PathBuf, expected: Option<Vec<u8>>, bytes: Option<Vec<u8>> },
    Move { from: PathBuf, to: PathBuf },
}

impl Changes {
    /// Takes back all changes of `owners`, or none if one overlaps a later change. Gives the paths that it touched.
    pub async fn revert(
        &self,
        workspace: &Workspace,
        owners: &[String],
        author: &Author,
        review: Review,
    ) -> Result<Vec<PathBuf>> {
        let (fates, moves) = replay(self.store.steps(&author.session, owners).await?, &author.session);
        let mut touched = Vec::new();
        for action in self.plan(workspace, fates, moves).await? {
            match action {
                Action::Write { path, expected, bytes } => {
                    let place = workspace.place(&path);
                    let mut file = self.open(workspace, &place, Landing::Usual).await?;
                    if file.bytes() != expected.as_deref() {
                        return Err(Error::Conflict(format!("{place} changed just now. Try again")));
                    }
                    file.write(bytes.as_deref(), author, review).await?;
                    touched.push(path);
                }
                Action::Move { from, to } => {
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

    /// Texts first, where the files are now; then the moves, backwards; then the files that were deleted.
    async fn plan(
        &self,
        workspace: &Workspace,
        fates: Vec<Fate>,
        moves: Vec<(usize, PathBuf, PathBuf)>,
    ) -> Result<Vec<Action>> {
        let conflict = |path: &Path, what: &str| Error::Conflict(format!("{} {what}", workspace.show(path)));
        let (mut actions, mut revived, mut movable) = (Vec::new(), Vec::new(), Vec::new());
        // Which paths will exist by then, where that differs from now.
        let mut exists = HashMap::new();
        for Fate { origin, path, created, text, overlapped } in fates {
            movable.push(path.is_some());
            let Some(mut text) = text else { continue };
            let Some(path) = path else {
                revived.extend((!created).then(|| (origin, text.rejecting(|_| true).bytes)));
                continue;
            };
            let place = workspace.place(&path);
            let file = self.open(workspace, &place, Landing::Usual).await?;
            file.check_no_other_editor()?;
            let now = file.bytes().unwrap_or_default();
            let is_taken_back = created && shares_no_line(&text.bytes, now);
            if (text.update(now, Cause::Unknown) || overlapped) && !is_taken_back {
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
                actions.push(Action::Write { path, expected: file.bytes().map(Into::into), bytes });
            }
        }
        let mut set =
            |path: &Path, now: bool| exists.insert(path.into(), now).unwrap_or_else(|| path.symlink_metadata().is_ok());
        for (_, to, from) in moves.into_iter().rev().filter(|(fate, ..)| movable[*fate]) {
            match (set(&from, false), set(&to, true)) {
                (true, false) => actions.push(Action::Move { from, to }),
                // Someone has moved it back already.
                (false, true) => {}
                (false, false) => return Err(conflict(&from, "is gone")),
                (true, true) => return Err(conflict(&to, "exists again. Move it out of the way first")),
            }
        }
        for (path, bytes) in revived {
            if set(&path, true) {
                return Err(conflict(&path, "exists again. Move it out of the way first"));
            }
            actions.push(Action::Write { path, expected: None, bytes: Some(bytes) });
        }
        Ok(actions)
    }
}

fn shares_no_line(one: &[u8], other: &[u8]) -> bool {
    fn lines(text: &[u8]) -> HashSet<&[u8]> {
        text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
    }
    lines(one).is_disjoint(&lines(other))
}

/// The fate of each file, and each move with the index of its file's fate.
fn replay(steps: Vec<Step>, session: &SessionId) -> (Vec<Fate>, Vec<(usize, PathBuf, PathBuf)>) {
    let (mut fates, mut moves) = (Vec::<Fate>::new(), Vec::new());
    for step in steps {
        let (Step::Write { path, .. } | Step::Move { from: path, .. }) = &step;
        let index = fates.iter().position(|fate| fate.path.as_ref() == Some(path)).unwrap_or_else(|| {
            let created = matches!(step, Step::Write { before: None, .. });
            fates.push(Fate { origin: path.clone(), path: Some(path.clone()), created, text: None, overlapped: false });
            fates.len() - 1
        });
        let fate = &mut fates[index];
        match step {
            Step::Move { from, to } => {
                fate.path = Some(to.clone());
                moves.push((index, from, to));
            }
            Step::Write { before, after, .. } => {
                let text = fate.text.get_or_insert_default();
                fate.overlapped |= text.update(&before.unwrap_or_default(), Cause::Unknown);
                text.update(after.as_deref().unwrap_or_default(), Cause::Model(session));
                fate.path.take_if(|_| after.is_none());
            }
        }
    }
    (fates, moves)
}
