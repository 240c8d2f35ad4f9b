//! All the hunks of one file, and what each kind of change does to them. Nothing here does I/O.

use std::collections::{BTreeMap, HashSet};

use vantage_protocol::HunkId;
use vantage_store::HunkKind;
use vantage_workspace::Buffer;

use super::dormant::EarlierTexts;
use super::git::{GitHistory, added_by};
use super::shape::{Shape, ShapeChange};
use super::unaccepted::UnacceptedRuns;
use crate::text::{Cause, Origin, Outcome, Tracked};

/// A file keeps this many rejects, and as many reversed changes of shape.
const KEPT_CHANGES: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub struct FileState {
    pub disk: Tracked,
    /// The unsaved text of each editor, by the editor's id.
    pub unsaved: BTreeMap<String, Tracked>,
    pub shape: Option<ShapeChange>,
    /// Each pending change of shape that a later run has reversed, with that run. Its undo makes the change pending again.
    pub reversed_shapes: Vec<(ShapeChange, Origin)>,
    pub earlier: EarlierTexts,
    pub unaccepted: UnacceptedRuns,
    /// The latest is last, here and in `reversed_shapes`.
    pub rejected: Vec<Rejected>,
    /// The hunks that the user has typed in, rejected or undone, in an unsaved text. They are forgotten when that text is saved.
    pub typed_in: HashSet<HunkId>,
    /// The position of git's reflog when the file was last looked at. `None` outside git.
    pub git_position: Option<u64>,
}

/// The text before a reject, with the hunks that were rejected.
#[derive(Clone, PartialEq)]
pub struct Rejected {
    pub text: Tracked,
    pub shape: Option<ShapeChange>,
}

/// The text on disk, or the unsaved text of the editor with this id.
pub type Version = Option<String>;

/// What is known about a file when it is opened.
pub struct Observed<'a> {
    pub disk: &'a [u8],
    /// The id of the editor that made the request.
    pub editor: Option<&'a str>,
    pub buffer: Option<&'a Buffer>,
    /// The current text is the buffer's, and not the disk's.
    pub is_unsaved: bool,
    /// What changed the text, if an editor has just reported a save.
    pub save_cause: Option<Cause>,
    pub git: Option<&'a GitHistory>,
    /// The ids of the editors that have unsaved text here and have exited.
    pub exited: &'a HashSet<String>,
}

impl FileState {
    pub fn kind(&self) -> Option<HunkKind> {
        if self.has_line_hunks() || self.shape.as_ref().is_some_and(|shape| !shape.is_implied) {
            Some(HunkKind::Pending)
        } else if self.earlier.has_hunks() || !self.reversed_shapes.is_empty() {
            Some(HunkKind::Dormant)
        } else {
            (!self.rejected.is_empty()).then_some(HunkKind::Rejected)
        }
    }

    pub fn text(&self, version: &Version) -> &Tracked {
        version.as_ref().and_then(|editor| self.unsaved.get(editor)).unwrap_or(&self.disk)
    }

    pub fn set_text(&mut self, version: &Version, text: Tracked) {
        match version {
            Some(editor) => drop(self.unsaved.insert(editor.clone(), text)),
            None => self.disk = text,
        }
    }

    /// Records a change by a tool or a command. It becomes hunks.
    pub fn edit(&mut self, version: &Version, bytes: &[u8], shapes: [&Shape; 2], origin: &Origin) {
        self.record_edit(version, shapes, origin, |text| text.edit(bytes, origin));
    }

    /// Makes the hunks of `restored` pending again. Its baseline is the current text, and `origin` has all its runs.
    pub fn restore(&mut self, version: &Version, restored: &Tracked, shapes: [&Shape; 2], origin: &Origin) {
        self.record_edit(version, shapes, origin, |text| text.edit_as(restored));
    }

    /// `edit` returns the hunks that it has reverted.
    fn record_edit(
        &mut self,
        version: &Version,
        shapes: [&Shape; 2],
        origin: &Origin,
        edit: impl FnOnce(&mut Tracked) -> Vec<HunkId>,
    ) {
        let earlier = self.text(version).clone();
        let mut text = earlier.clone();
        let reverted = HashSet::<_>::from_iter(edit(&mut text));
        self.unaccepted.add(origin, &earlier.bytes);
        let made = text.ids();
        self.earlier.revive_in_hunks(&mut text, origin);
        // The run's change is now in hunks of other runs.
        if !made.is_subset(&text.ids()) {
            self.unaccepted.mark_revert(origin);
        }
        if !reverted.is_empty() {
            let reverted = earlier.hunks.iter().filter(|hunk| reverted.contains(&hunk.id));
            self.unaccepted.mark_revert(&origin.joined(reverted.map(|hunk| &hunk.origin)));
            self.earlier.set_aside_reverted(earlier, origin);
        }
        // The user has accepted a new file whose hunks are gone. It must not hide a later change of the file's mode.
        let is_accepted = shapes[0] != shapes[1] && shapes[0].is_text() && !self.has_line_hunks();
        let earlier_shape = self.shape.take().filter(|shape| !(shape.is_implied && is_accepted));
        self.shape = ShapeChange::then(earlier_shape.clone(), shapes[0], shapes[1], origin, !text.hunks.is_empty());
        // A run that reverses only its own change leaves nothing for its undo to bring back.
        let reversed = earlier_shape.filter(|earlier| self.shape.is_none() && !earlier.origin.is_only(&origin.owners));
        self.reversed_shapes.extend(reversed.map(|reversed| (reversed, origin.clone())));
        self.set_text(version, text);
        self.tidy();
    }

    /// Records a change that Vantage makes for the user, which makes no hunk.
    pub fn change_for_user(&mut self, version: &Version, bytes: &[u8], shape: &Shape) {
        let mut text = self.text(version).with_only(|_| shape.is_text());
        text.follow(bytes, Cause::Vantage);
        // A run may have made this change, which is accepted at once.
        self.unaccepted = UnacceptedRuns::default();
        self.set_text(version, text);
        self.tidy();
    }

    /// Updates the texts with the changes that others have made since the file was last opened.
    pub fn catch_up(&mut self, observed: &Observed<'_>) {
        let Observed { disk, editor, buffer, is_unsaved, save_cause, git, exited } = *observed;
        // The editor has saved or discarded its unsaved text.
        let finished =
            editor.filter(|_| buffer.is_some() && !is_unsaved).and_then(|editor| self.unsaved.remove(editor));
        let was_finished = finished.is_some();
        // A hunk that deletes unsaved lines can leave the very text that is on disk.
        let is_on_disk = finished.as_ref().is_some_and(|text| text.bytes == disk);
        if (self.disk.bytes != disk || is_on_disk)
            && let Some(saved) = finished.or_else(|| self.saved_version(disk))
        {
            let overwritten = std::mem::replace(&mut self.disk, saved);
            let typed_in = std::mem::take(&mut self.typed_in);
            let gone = &(&overwritten.ids() - &self.disk.ids()) - &typed_in;
            self.earlier.set_aside(&overwritten, &gone, None);
        } else if was_finished {
            self.typed_in.clear();
        }
        let buffer_cause = buffer.filter(|buffer| !is_unsaved && buffer.bytes == disk).map(cause_of);
        let cause = buffer_cause.filter(|cause| *cause != Cause::Unknown).or(save_cause).unwrap_or(Cause::Unknown);
        let on_disk = std::mem::take(&mut self.disk);
        // Git can bring back what a model has committed, even after a later run has rewritten those hunks.
        if git.is_some_and(GitHistory::has_new_models_commit) {
            self.earlier.set_aside(&on_disk, &on_disk.ids(), git);
        }
        if git.is_some_and(GitHistory::may_have_stashed) {
            self.earlier.add_stashed(&on_disk);
        }
        (self.disk, _) = self.follow(on_disk, disk, cause, git);
        if let Some(git) = git {
            self.accept_commits(git);
        }

        match (editor, buffer) {
            (Some(editor), Some(buffer)) if is_unsaved => {
                // If the buffer has exactly the unsaved text of an editor that exited, it was recovered from a swap file.
                let left =
                    self.unsaved.iter().find(|(other, left)| exited.contains(*other) && left.bytes == buffer.bytes);
                let source = left.map_or(editor, |(other, _)| other).to_owned();
                let text = self.unsaved.remove(&source).unwrap_or_else(|| self.disk.clone());
                let (text, typed_in) = self.follow(text, &buffer.bytes, cause_of(buffer), None);
                self.typed_in.extend(typed_in);
                self.unsaved.insert(editor.into(), text);
            }
            (Some(editor), None) => {
                let closed = self.unsaved.remove(editor).filter(|text| !text.ids().is_subset(&self.disk.ids()));
                self.unsaved.extend(closed.map(|text| (format!("{editor}, closed"), text)));
            }
            _ => {}
        }
        let on_disk = self.disk.ids();
        self.unsaved.retain(|editor, text| !exited.contains(editor) || !text.ids().is_subset(&on_disk));
        self.tidy();
    }

    /// Removes these hunks from every text, as accepting them does.
    pub fn forget(&mut self, chosen: &HashSet<HunkId>) {
        let had_line_hunks = self.has_line_hunks();
        for text in self.unsaved.values().chain([&self.disk]).chain(self.earlier.texts()) {
            self.unaccepted.remove(&text.owners_of(chosen));
        }
        self.earlier.forget(chosen);
        for text in self.unsaved.values_mut().chain([&mut self.disk]) {
            text.hunks.retain(|hunk| !chosen.contains(&hunk.id));
        }
        let are_all_accepted = had_line_hunks && !self.has_line_hunks();
        self.shape.take_if(|shape| chosen.contains(&shape.id) || (shape.is_implied && are_all_accepted));
        self.tidy();
    }

    /// Replaces a text with what is left of it after a reject.
    pub fn reject(&mut self, version: &Version, left: Tracked, rejected: Rejected) {
        let ids = rejected.text.ids();
        self.earlier.forget_rejected(&ids);
        if version.is_some() {
            self.typed_in.extend(ids);
        }
        self.shape.take_if(|_| rejected.shape.is_some());
        self.set_text(version, left);
        self.rejected.push(rejected);
        self.tidy();
    }

    fn has_line_hunks(&self) -> bool {
        self.unsaved.values().chain([&self.disk]).any(|text| !text.hunks.is_empty())
    }

    /// Carries a text to `bytes`. Also returns the hunks that the user has typed in.
    fn follow(
        &mut self,
        earlier: Tracked,
        bytes: &[u8],
        cause: Cause,
        git: Option<&GitHistory>,
    ) -> (Tracked, Vec<HunkId>) {
        let is_changed = earlier.bytes != bytes;
        // Git has written a commit's text, or has put back the text that a stash had replaced.
        let is_from_git = |git: &GitHistory| {
            git.is_committed(bytes) || (git.is_committed(&earlier.bytes) && self.earlier.knows(bytes))
        };
        let by_git = git.is_some_and(|git| git.has_replaced_file() || (is_changed && is_from_git(git)));
        // A text that is replaced as a whole has nothing to do with the earlier text, however similar it is.
        let is_replaced =
            by_git || (is_changed && cause == Cause::Unknown && (earlier.bytes.is_empty() || bytes.is_empty()));
        if !is_changed && !is_replaced {
            return (earlier, Vec::new());
        }
        let mut text = earlier.with_only(|_| !is_replaced);
        let outcomes = text.follow(bytes, cause);
        let changed = if is_replaced { earlier.ids() } else { outcomes.iter().map(|(id, _)| id.clone()).collect() };
        self.unaccepted.remove(&earlier.owners_of(&changed));
        let (typed_in, gone): (Vec<_>, Vec<_>) =
            outcomes.into_iter().partition(|(_, outcome)| *outcome == Outcome::Accepted);
        let was_mixed: HashSet<_> = earlier.hunks.iter().filter(|hunk| hunk.is_mixed).map(|hunk| &hunk.id).collect();
        let gone = gone.into_iter().filter(|(id, outcome)| *outcome != Outcome::Mixed || !was_mixed.contains(id));
        let gone = if is_replaced { earlier.ids() } else { gone.map(|(id, _)| id).collect() };
        self.earlier.set_aside(&earlier, &gone, git);
        if let Some(git) = git.filter(|_| is_replaced && earlier.hunks.is_empty()) {
            self.earlier.add_without_hunks(&earlier.bytes, git);
        }
        if is_replaced {
            self.earlier.revive_in_replacement(&mut text, git);
        } else if cause != Cause::Formatting {
            self.earlier.revive(&mut text, Some(&earlier.bytes), git);
        }
        (text, typed_in.into_iter().map(|(id, _)| id).collect())
    }

    /// Accepts the hunks that a commit of the user's has added to the file.
    fn accept_commits(&mut self, git: &GitHistory) {
        let mut accepted = HashSet::new();
        for text in self.unsaved.values().chain([&self.disk]).chain(self.earlier.texts()).chain(&self.earlier.stashed) {
            accepted.extend(added_by(text, git.users_commits()));
            let is_committed_whole = git.users_commits().any(|[_, after]| after == Some(&text.bytes));
            let is_deletion_committed = text.bytes.is_empty() && git.users_commits().any(|[_, after]| after.is_none());
            if is_deletion_committed || (is_committed_whole && git.models_commits().next().is_none()) {
                accepted.extend(text.ids());
            }
        }
        accepted.extend(self.shape.iter().filter(|shape| git.has_committed(shape)).map(|shape| shape.id.clone()));
        self.forget(&accepted);
    }

    /// The unsaved version whose hunks are now on disk, if any. Its editor saved it without telling the daemon.
    fn saved_version(&self, disk: &[u8]) -> Option<Tracked> {
        let known = self.disk.ids();
        let is_saved = |text: &&Tracked| text.bytes == disk || !text.ids_in(disk).is_subset(&known);
        self.unsaved.values().find(is_saved).cloned()
    }

    pub fn tidy(&mut self) {
        self.earlier.tidy(&self.disk);
        self.reversed_shapes.drain(..self.reversed_shapes.len().saturating_sub(KEPT_CHANGES));
        self.rejected.drain(..self.rejected.len().saturating_sub(KEPT_CHANGES));
        if !self.has_line_hunks() && !self.earlier.has_hunks() {
            self.shape.take_if(|shape| shape.is_implied);
            self.typed_in.clear();
        }
    }
}

pub fn cause_of(buffer: &Buffer) -> Cause {
    cause(buffer.typed, buffer.formatted)
}

/// Where the user has typed and a formatter has run too, it is not known which of them changed a hunk.
pub fn cause(typed: bool, formatted: bool) -> Cause {
    match (typed, formatted) {
        (true, false) => Cause::Typing,
        (false, true) => Cause::Formatting,
        _ => Cause::Unknown,
    }
}
