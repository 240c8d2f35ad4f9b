//! The one way in which Vantage changes files: all of them or none, together with their hunks and their steps.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use vantage_protocol::{BufferEdit, FileEvent, HunkId, Splice};
use vantage_store::{Digest, Row, Step, StepDetails, Writes};
use vantage_workspace::{Buffer, Image, Place, Workspace, blocking};

use super::folders::{FolderEdit, FolderEdits, missing_above};
use super::journal::{Operation, Plan};
use super::shape::Shape;
use super::state::FileState;
use super::{Author, Changes, OpenFile, stored};
use crate::text::{BOM, Chunk, chunks};
use crate::{Error, Result};

/// Above this many files, editors get one event for all of them.
const MOST_SINGLE_EVENTS: usize = 50;
/// Editors are told about this many renames at once. Any other renamed file counts as removed and created.
const MOST_RENAME_EVENTS: usize = 500;

/// The caller holds the lock of every path until the transaction is committed.
pub struct Transaction<'a> {
    changes: &'a Changes,
    workspace: &'a Workspace,
    actions: Vec<Action>,
    folders: FolderEdits,
    rows: Vec<Row>,
}

enum Action {
    Replace(Box<Replacement>),
    Move { from: Box<Place>, to: Box<Place>, author: Option<Author> },
}

pub struct Replacement {
    pub place: Place,
    pub before: Option<Image>,
    pub after: Option<Image>,
    pub state: Arc<FileState>,
    /// The author and the details of the step to record. A reject has no step, since undo never takes it back.
    pub step: Option<(Author, StepDetails)>,
    /// The buffer that the workspace's editor has for the file.
    pub buffer: Option<Arc<Buffer>>,
    /// The change goes into the buffer, and not to disk.
    pub is_unsaved: bool,
}

impl<'a> Transaction<'a> {
    pub fn new(changes: &'a Changes, workspace: &'a Workspace) -> Self {
        Self { changes, workspace, actions: Vec::new(), folders: FolderEdits::default(), rows: Vec::new() }
    }

    /// Gives an open file new content and a new state.
    pub fn replace(
        &mut self,
        file: &OpenFile<'_>,
        after: Option<Image>,
        state: FileState,
        step: Option<(&Author, StepDetails)>,
    ) -> Result<()> {
        file.check_no_other_editor()?;
        let before = match file.shape().text_mode() {
            Some(mode) if file.is_unsaved() => Some(Image { bytes: file.tracked().bytes.clone(), mode }),
            _ => file.disk.clone(),
        };
        // A buffer can take only other lines.
        if file.is_unsaved() && after.as_ref().is_some_and(|after| Shape::of(Some(after)) != file.shape()) {
            return Err(super::file::unsaved_elsewhere(&file.place));
        }
        let git_position = file.git_position();
        let step = step.map(|(author, details)| (author.clone(), StepDetails { git_position, ..details }));
        self.push(Replacement {
            place: file.place.clone(),
            before,
            after,
            state: Arc::new(state),
            step,
            buffer: file.buffer.clone(),
            is_unsaved: file.is_unsaved(),
        });
        Ok(())
    }

    pub fn push(&mut self, replacement: Replacement) {
        self.actions.push(Action::Replace(Box::new(replacement)));
    }

    /// Sets the state of a path that an earlier action has left without a file.
    pub fn set_state(&mut self, place: &Place, state: FileState) {
        let place = place.clone();
        let state = Arc::new(state);
        self.push(Replacement { place, before: None, after: None, state, step: None, buffer: None, is_unsaved: false });
    }

    /// With an author, the move is a step, and the file's hunks move with it.
    pub fn rename(&mut self, from: &Place, to: &Place, author: Option<&Author>) {
        self.actions.push(Action::Move { from: from.clone().into(), to: to.clone().into(), author: author.cloned() });
    }

    /// With an author, each edit is a step.
    pub fn change_folders(&mut self, folders: FolderEdits, author: Option<&Author>) {
        self.rows.extend(folders.0.iter().filter_map(|edit| Some(edit.step(author?, StepDetails::default()))));
        self.folders = folders;
    }

    pub fn add(&mut self, row: Row) {
        self.rows.push(row);
    }

    /// Commits a transaction that changes `file`, and brings `file` up to date.
    pub async fn commit_to(self, file: &mut OpenFile<'_>) -> Result<()> {
        let own = self.replacements().find(|replacement| replacement.place == file.place);
        let own = own.map(|own| (own.after.clone(), own.state.clone()));
        self.commit().await?;
        if let Some((after, state)) = own {
            file.state = state;
            if !file.is_unsaved() {
                file.disk_shape = Shape::of(after.as_ref());
                file.disk = after;
            }
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        let store = &self.changes.store;
        self.record_implied_folders().await;
        let id = HunkId::generate().to_string();
        let mut writes = store.writes().await;
        let plan = self.plan(&mut writes).await?;
        writes.rows.push(Row::OpenChange { id: id.clone(), plan: serde_json::to_string(&plan)? });
        store.commit_writes(&mut writes).await?;

        let mut done = Vec::new();
        let mut outcome = self.apply(&id, &mut done).await;
        if outcome.is_ok() {
            writes.rows = plan.rows;
            writes.rows.push(Row::CloseChange(id.clone()));
            outcome = store.commit_writes(&mut writes).await.map_err(Error::from);
        }
        if outcome.is_err() {
            self.roll_back(done).await;
            // If this fails too, the next start finds that no file has the change, and drops the plan.
            let _ = store.commit_rows(vec![Row::CloseChange(id)]).await;
        }
        drop(writes);
        for place in self.actions.iter().flat_map(Action::places) {
            self.changes.trees.skip_own_change(&place.real).await;
        }
        outcome?;
        self.publish().await;
        Ok(())
    }

    fn replacements(&self) -> impl Iterator<Item = &Replacement> {
        self.actions.iter().filter_map(|action| if let Action::Replace(it) = action { Some(&**it) } else { None })
    }

    /// Adds a step for each folder that is made only because a new file is in it.
    async fn record_implied_folders(&mut self) {
        let new_files = self.actions.iter().filter_map(Action::new_file);
        let new_files: Vec<_> = new_files.filter(|(path, _)| !path.starts_with(&self.changes.trash)).collect();
        let Some(author) = new_files.first().map(|(_, author)| (*author).clone()) else { return };
        let paths: Vec<_> = new_files.into_iter().map(|(path, _)| path.clone()).collect();
        let find = move || paths.iter().flat_map(|path| missing_above(path)).map(PathBuf::from).collect();
        let mut missing: BTreeSet<_> = blocking(find).await;
        for edit in &self.folders.0 {
            missing.remove(&edit.path);
        }
        let step = |path| FolderEdit::implied(path).step(&author, StepDetails::default());
        self.rows.extend(missing.into_iter().map(step));
    }

    /// Finds what would make an action fail, before any file has changed.
    pub async fn check(&self) -> Result<()> {
        for replacement in
            self.replacements().filter(|it| !it.is_unsaved && it.before.is_some() && it.before != it.after)
        {
            let mode = replacement.after.as_ref().map(|image| image.mode);
            self.workspace.check_replaceable(&replacement.place, mode).await?;
        }
        Ok(())
    }

    /// Adds the versions of the files to `writes`, and returns the operations and the rows that refer to them.
    async fn plan(&mut self, writes: &mut Writes) -> Result<Plan> {
        let mut operations = Vec::new();
        for action in &self.actions {
            match action {
                Action::Replace(replacement) => {
                    let [before, after] = replacement.record(self.changes, writes).await?;
                    let with_mode =
                        |digest: Option<Digest>, image: &Option<Image>| digest.zip(image.as_ref().map(|it| it.mode));
                    if !replacement.is_unsaved && replacement.before != replacement.after {
                        operations.push(Operation::Replace {
                            path: replacement.place.real.clone(),
                            before: with_mode(before, &replacement.before),
                            after: with_mode(after, &replacement.after),
                        });
                    }
                }
                Action::Move { from, to, author } => {
                    operations.push(Operation::Move { from: from.real.clone(), to: to.real.clone() });
                    let Some(Author { session, owner, .. }) = author.clone() else { continue };
                    let in_workspace = if from.real.starts_with(&self.changes.trash) { to } else { from };
                    let git_position = super::git::position(&in_workspace.real);
                    let details = StepDetails { git_position, ..StepDetails::default() };
                    let step = Step {
                        owner,
                        path: from.real.clone(),
                        moved_to: Some(to.real.clone()),
                        details,
                        ..Step::default()
                    };
                    writes
                        .rows
                        .extend([Row::Step(session, step), Row::MoveFileState(from.real.clone(), to.real.clone())]);
                }
            }
        }
        let mut rows = std::mem::take(&mut writes.rows);
        rows.append(&mut self.rows);
        let changes_buffer = self.replacements().any(|replacement| replacement.is_unsaved);
        Ok(Plan { operations, folders: self.folders.clone(), changes_buffer, rows })
    }

    /// Changes the buffers, and then the files. `done` gets each action that succeeded.
    async fn apply<'s>(&'s self, id: &str, done: &mut Vec<&'s Action>) -> Result<()> {
        self.folders.prepare().await?;
        if self.actions.len() > 1 {
            self.check().await?;
        }
        let is_in_buffer = |action: &&Action| matches!(action, Action::Replace(it) if it.is_unsaved);
        let is_void = |action: &&Action| matches!(action, Action::Replace(it) if it.before == it.after);
        let (in_buffers, on_disk): (Vec<_>, Vec<_>) =
            self.actions.iter().filter(|it| !is_void(it)).partition(is_in_buffer);
        for action in in_buffers {
            if let Action::Replace(replacement) = action {
                let Some(buffer) = replacement.buffer.clone() else { continue };
                self.splice(&replacement.place, buffer, &replacement.after).await?;
                done.push(action);
            }
        }
        // After a move, the files alone no longer show which operations are done.
        let needs_progress = on_disk.len() > 1 && on_disk.iter().any(|action| matches!(action, Action::Move { .. }));
        for (action, progress) in on_disk.into_iter().zip(1..) {
            match action {
                Action::Replace(it) => self.workspace.replace(&it.place, it.before.clone(), it.after.clone()).await?,
                Action::Move { from, to, .. } => self.workspace.rename(from, to).await?,
            }
            done.push(action);
            if needs_progress {
                self.changes.store.commit_rows(vec![Row::ChangeProgress { id: id.into(), progress }]).await?;
            }
        }
        self.folders.finish().await
    }

    async fn roll_back(&self, done: Vec<&Action>) {
        for action in done.into_iter().rev() {
            let outcome = match action {
                Action::Replace(it) if it.is_unsaved => self.restore_buffer(it).await,
                Action::Replace(it) => {
                    self.workspace.replace(&it.place, it.after.clone(), it.before.clone()).await.map_err(Error::from)
                }
                Action::Move { from, to, .. } => self.workspace.rename(to, from).await.map_err(Error::from),
            };
            if let Err(error) = outcome {
                tracing::warn!(%error, "cannot roll back a change");
            }
        }
        self.folders.roll_back().await;
    }

    async fn restore_buffer(&self, replacement: &Replacement) -> Result<()> {
        let written = replacement.after.as_ref().map_or(&[][..], |image| &image.bytes);
        match self.workspace.buffer(&replacement.place).await? {
            Some(buffer) if buffer.bytes == written => {
                self.splice(&replacement.place, buffer.into(), &replacement.before).await
            }
            _ => Err(Error::Conflict(format!("{} was changed again meanwhile", replacement.place))),
        }
    }

    async fn splice(&self, place: &Place, buffer: Arc<Buffer>, image: &Option<Image>) -> Result<()> {
        let bytes = image.as_ref().map(|image| image.bytes.clone()).unwrap_or_default();
        let edit = blocking(move || edit_to(&buffer, &buffer.format.lines(&bytes), None)).await;
        match self.workspace.splice(place, edit).await? {
            true => Ok(()),
            false => Err(Error::Conflict(format!("the user was typing in {place} just then. Try again"))),
        }
    }

    /// The undo of a command's rename removes one file and creates another with the same content.
    fn implied_renames(&self) -> Vec<[PathBuf; 2]> {
        let on_disk = || self.replacements().filter(|it| !it.is_unsaved).take(2 * MOST_RENAME_EVENTS);
        let removed = on_disk().filter(|it| it.after.is_none()).filter_map(|it| Some((it.before.as_ref()?, it)));
        let mut removed: Vec<_> = removed.filter(|(image, _)| !image.bytes.is_empty()).collect();
        let rename = |created: &Replacement| {
            let index = removed.iter().position(|(image, _)| Some(*image) == created.after.as_ref())?;
            Some([removed.remove(index).1, created].map(|it| it.place.real.clone()))
        };
        on_disk().filter(|it| it.before.is_none()).filter_map(rename).collect()
    }

    /// Tells clients about the hunks, and editors about the files.
    async fn publish(self) {
        let Changes { states, editors, trash, .. } = self.changes;
        self.changes.tell_editors_of_renames(self.workspace, self.implied_renames()).await;
        let mut changed = Vec::new();
        for action in self.actions {
            match action {
                Action::Replace(replacement) => {
                    let Replacement { place, before, after, state, buffer, is_unsaved, .. } = *replacement;
                    states.publish(&place.real, state);
                    if is_unsaved || before == after {
                        continue;
                    }
                    if let Some((buffer, after)) = buffer.zip(after.filter(Image::is_text))
                        && let Some(edit) = blocking(move || saved_edit(&buffer, &after.bytes)).await
                    {
                        // This only saves the editor a reload, so a failure does not matter.
                        let _ = self.workspace.splice(&place, edit).await;
                    }
                    changed.push(place.real);
                }
                Action::Move { from, to, author } => {
                    if author.is_some() {
                        states.publish_move(&from.real, &to.real);
                    }
                    if to.real.starts_with(trash) {
                        changed.push(from.real);
                    } else if from.real.starts_with(trash) {
                        changed.push(to.real);
                    } else {
                        self.changes.tell_editors(self.workspace, std::mem::take(&mut changed)).await;
                        editors.follow(self.workspace, FileEvent::Renamed { from: from.real, to: to.real }).await;
                    }
                }
            }
        }
        self.changes.tell_editors(self.workspace, changed).await;
    }
}

impl Action {
    /// The path at which the action creates a file as a step, and the author of that step.
    fn new_file(&self) -> Option<(&PathBuf, &Author)> {
        match self {
            Self::Replace(it) if it.before.is_none() && it.after.is_some() => {
                it.step.as_ref().map(|(author, _)| (&it.place.real, author))
            }
            Self::Replace(_) => None,
            Self::Move { to, author, .. } => author.as_ref().map(|author| (&to.real, author)),
        }
    }

    fn places(&self) -> Vec<&Place> {
        match self {
            Self::Replace(replacement) => vec![&replacement.place],
            Self::Move { from, to, .. } => vec![from, to],
        }
    }
}

impl Replacement {
    /// Adds the two versions, the state and the step to `writes`. Returns the digests of the versions.
    pub async fn record(&self, changes: &Changes, writes: &mut Writes) -> Result<[Option<Digest>; 2]> {
        let images = [&self.before, &self.after].map(Option::as_ref);
        let versions = images.iter().flatten().map(|image| image.bytes.clone()).collect();
        let mut digests =
            stored::add_to(writes, &changes.store, &self.place.real, &self.state, versions).await?.into_iter();
        let [before, after] = images.map(|image| image.and_then(|_| digests.next()));
        if let Some((author, details)) = self.step.clone() {
            let modes = images.map(|image| image.map(|image| image.mode.0));
            let details = StepDetails { modes, ..details };
            let path = self.place.real.clone();
            let step = Step {
                owner: author.owner,
                path,
                moved_to: None,
                before: before.clone(),
                after: after.clone(),
                details,
            };
            writes.rows.push(Row::Step(author.session, step));
        }
        Ok([before, after])
    }
}

impl Changes {
    /// Makes the buffer of each old path take the new path.
    pub(super) async fn tell_editors_of_renames(&self, workspace: &Workspace, renames: Vec<[PathBuf; 2]>) {
        let printable = renames.into_iter().filter(|paths| paths.iter().all(|path| path.to_str().is_some()));
        for [from, to] in printable.take(MOST_RENAME_EVENTS) {
            self.editors.follow(workspace, FileEvent::Renamed { from, to }).await;
        }
    }

    /// Makes every editor reload its buffers of these files.
    pub(super) async fn tell_editors(&self, workspace: &Workspace, mut paths: Vec<PathBuf>) {
        // JSON cannot hold any other path.
        paths.retain(|path| path.to_str().is_some());
        if paths.len() > MOST_SINGLE_EVENTS {
            return self.editors.follow(workspace, FileEvent::ManyChanged { paths }).await;
        }
        for path in paths {
            self.editors.follow(workspace, FileEvent::Changed { path }).await;
        }
    }
}

/// The edit that gives a buffer the text that was just written to its file, if the buffer can hold that text exactly.
fn saved_edit(buffer: &Buffer, written: &[u8]) -> Option<BufferEdit> {
    // A new byte order mark or new line endings would become text in the buffer. A reload sets its options instead.
    let marks = |bytes: &[u8]| {
        (bytes.starts_with(BOM), bytes.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")))
    };
    if marks(written) != marks(&buffer.bytes) {
        return None;
    }
    let lines = buffer.format.lines(written);
    let is_exact = buffer.format.encode(&(lines.join("\n") + "\n")).is_ok_and(|bytes| bytes == written);
    is_exact.then(|| edit_to(buffer, &lines, Some(written.len())))
}

fn edit_to(buffer: &Buffer, lines: &[String], saved: Option<usize>) -> BufferEdit {
    let splice = |Chunk { old, new }| Splice { start: old.start, end: old.end, lines: lines[new].to_vec() };
    let splices = chunks(&buffer.format.lines(&buffer.bytes), lines).into_iter().rev().map(splice).collect();
    BufferEdit { version: buffer.version, splices, saved }
}
