//! All the hunks of one file, and what each kind of change does to them. Nothing here does I/O.

use std::collections::{BTreeMap, HashSet};

use vantage_protocol::HunkId;
use vantage_store::HunkKind;
use vantage_workspace::Buffer;

use super::git::GitHistory;
use super::shape::{Shape, ShapeChange};
use crate::text::{Cause, Hunk, Origin, Outcome, Owner, Tracked, distance, is_reformatted, lines};

/// A file keeps this many texts with dormant hunks, and as many rejects.
const KEPT_TEXTS: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub struct FileState {
    pub disk: Tracked,
    /// The unsaved text of each editor, by the editor's id.
    pub unsaved: BTreeMap<String, Tracked>,
    pub shape: Option<ShapeChange>,
    /// Each pending change of shape that a later run has reversed, with that run. Its undo makes the change pending again.
    pub reversed_shapes: Vec<(ShapeChange, Origin)>,
    /// The latest is last, here, in `reversed_shapes` and in `rejected`.
    pub dormant: Vec<Dormant>,
    pub rejected: Vec<Rejected>,
    /// The hunks that the user has typed in, in an unsaved text. They are accepted when that text is saved.
    pub typed_in: HashSet<HunkId>,
    /// The position of git's reflog when the file was last looked at. `None` outside git.
    pub git_position: Option<u64>,
}

/// An earlier text of the file, with the hunks that went away with it.
#[derive(Clone, PartialEq)]
pub struct Dormant {
    pub text: Tracked,
    /// The hunks whose changes the last commit had then.
    pub committed: HashSet<HunkId>,
    /// The text had no other hunks.
    pub is_whole: bool,
    /// The run whose edit took back some of the hunks.
    pub reverted_by: Option<Origin>,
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

impl Dormant {
    fn remove(&mut self, ids: &HashSet<HunkId>) {
        self.is_whole &= self.text.ids().is_disjoint(ids);
        self.text.hunks.retain(|hunk| !ids.contains(&hunk.id));
    }
}

impl FileState {
    pub fn kind(&self) -> Option<HunkKind> {
        if self.has_line_hunks() || self.shape.as_ref().is_some_and(|shape| !shape.is_implied) {
            Some(HunkKind::Pending)
        } else if !self.dormant.is_empty() || !self.reversed_shapes.is_empty() {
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
        let earlier = self.text(version).clone();
        let mut text = earlier.clone();
        let has_reverted = !text.edit(bytes, origin).is_empty();
        self.revive_in_hunks(&mut text);
        // All the hunks are kept, so that they return unchanged if the whole text returns, as after a stash and a pop.
        if has_reverted {
            let reverted_by = Some(origin.clone());
            self.dormant.push(Dormant { text: earlier, committed: HashSet::new(), is_whole: true, reverted_by });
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

    /// Records a change that Vantage makes for the user, which makes no hunk. If it is an undo, `undone` has its runs.
    pub fn change_for_user(&mut self, version: &Version, bytes: &[u8], shape: &Shape, undone: &[Owner]) {
        // The runs' own hunks are reverted where they are. A diff could place those changes in another run's hunk.
        let mut text = self.text(version).rejecting(|hunk| hunk.origin.is_only(undone));
        // A later run may have overwritten some of the runs' lines, and its undo would bring those lines back. So a hunk
        // that the later run changed last keeps all its owners, if this undo leaves the hunk as it is.
        let overwritten = text.with_only(|hunk| hunk.origin.last_owner().is_some_and(|it| !undone.contains(it))).ids();
        let shared = text.hunks.iter().find(|hunk| hunk.origin.has_any(undone));
        if let Some(origin) = shared.or_else(|| self.hunk_reverted_by(undone, &text)).map(|hunk| hunk.origin.clone()) {
            // The undo brings back the lines of earlier runs, and they must be pending wherever a diff places them.
            text.edit(bytes, &origin);
            text.cancel_opposite_changes();
            self.revive_in_hunks(&mut text);
        } else {
            let earlier = text.bytes.clone();
            text.hunks.retain(|_| shape.is_text());
            text.follow(bytes, Cause::Vantage);
            self.revive(&mut text, Some(&earlier), None);
        }
        for hunk in text.hunks.iter_mut().filter(|hunk| !overwritten.contains(&hunk.id)) {
            hunk.origin.owners.retain(|owner| !undone.contains(owner));
        }
        self.shape = self.shape.take().filter(|change| !change.origin.is_only(undone)).and_then(|mut change| {
            if change.origin.has_any(undone) {
                change.origin.owners.retain(|owner| !undone.contains(owner));
                change.after = shape.clone();
                change.is_implied = !text.hunks.is_empty() && !change.is_of_mode();
            }
            (change.before != change.after).then_some(change)
        });
        self.restore_reversed_shape(&text, shape, undone);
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
            self.set_aside(&overwritten, &(&(&overwritten.ids() - &self.disk.ids()) - &typed_in), None);
        } else if was_finished {
            self.typed_in.clear();
        }
        let buffer_cause = buffer.filter(|buffer| !is_unsaved && buffer.bytes == disk).map(cause_of);
        let cause = buffer_cause.filter(|cause| *cause != Cause::Unknown).or(save_cause).unwrap_or(Cause::Unknown);
        let on_disk = std::mem::take(&mut self.disk);
        // Git can bring back what a model has committed, even after a later run has rewritten those hunks.
        if git.is_some_and(GitHistory::has_new_models_commit) {
            self.set_aside(&on_disk, &on_disk.ids(), git);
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
        let dormant = self.dormant.iter_mut().map(|dormant| &mut dormant.text);
        for text in self.unsaved.values_mut().chain([&mut self.disk]).chain(dormant) {
            text.hunks.retain(|hunk| !chosen.contains(&hunk.id));
        }
        let are_all_accepted = had_line_hunks && !self.has_line_hunks();
        self.shape.take_if(|shape| chosen.contains(&shape.id) || (shape.is_implied && are_all_accepted));
        self.tidy();
    }

    /// Replaces a text with what is left of it after a reject.
    pub fn reject(&mut self, version: &Version, left: Tracked, rejected: Rejected) {
        let ids = rejected.text.ids();
        // Git can bring back a rejected change that a model has committed.
        self.dormant.iter_mut().for_each(|dormant| dormant.remove(&(&ids - &dormant.committed)));
        if version.is_some() {
            self.typed_in.extend(ids);
        }
        self.shape.take_if(|_| rejected.shape.is_some());
        self.set_text(version, left);
        self.rejected.push(rejected);
        self.tidy();
    }

    /// Returns a hunk of an earlier run that one of the `undone` runs has taken back, and that `text` lacks.
    fn hunk_reverted_by(&self, undone: &[Owner], text: &Tracked) -> Option<&Hunk> {
        let is_reverted = |dormant: &&Dormant| dormant.reverted_by.as_ref().is_some_and(|run| run.has_any(undone));
        let pending = text.ids();
        let mut hunks = self.dormant.iter().filter(is_reverted).flat_map(|dormant| &dormant.text.hunks);
        hunks.find(|hunk| !pending.contains(&hunk.id) && !hunk.origin.is_only(undone))
    }

    fn restore_reversed_shape(&mut self, text: &Tracked, shape: &Shape, undone: &[Owner]) {
        let reversed: Vec<_> = self.reversed_shapes.extract_if(.., |(_, run)| run.has_any(undone)).collect();
        let Some((mut change, _)) = reversed.into_iter().next().filter(|_| self.shape.is_none()) else { return };
        change.origin.owners.retain(|owner| !undone.contains(owner));
        change.is_implied = !text.hunks.is_empty() && !change.is_of_mode();
        let is_back = change.is_present(shape) && (change.is_implied || change.is_hunk(shape, &text.bytes));
        self.shape = (is_back && !change.origin.owners.is_empty()).then_some(change);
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
        let by_git = git.is_some_and(|git| git.has_replaced_file() || (is_changed && git.is_committed(bytes)));
        // A text that is replaced as a whole has nothing to do with the earlier text, however similar it is.
        let is_replaced =
            by_git || (is_changed && cause == Cause::Unknown && (earlier.bytes.is_empty() || bytes.is_empty()));
        if !is_changed && !is_replaced {
            return (earlier, Vec::new());
        }
        let mut text = earlier.with_only(|_| !is_replaced);
        let outcomes = text.follow(bytes, cause);
        let (typed_in, gone): (Vec<_>, Vec<_>) =
            outcomes.into_iter().partition(|(_, outcome)| *outcome == Outcome::Accepted);
        let was_mixed: HashSet<_> = earlier.hunks.iter().filter(|hunk| hunk.is_mixed).map(|hunk| &hunk.id).collect();
        let gone = gone.into_iter().filter(|(id, outcome)| *outcome != Outcome::Mixed || !was_mixed.contains(id));
        let gone = if is_replaced { earlier.ids() } else { gone.map(|(id, _)| id).collect() };
        self.set_aside(&earlier, &gone, git);
        if cause != Cause::Formatting || is_replaced {
            self.revive(&mut text, (!is_replaced).then_some(&earlier.bytes), git);
        }
        (text, typed_in.into_iter().map(|(id, _)| id).collect())
    }

    fn set_aside(&mut self, earlier: &Tracked, gone: &HashSet<HunkId>, git: Option<&GitHistory>) {
        if gone.is_empty() {
            return;
        }
        let text = earlier.with_only(|hunk| gone.contains(&hunk.id));
        let committed = git.and_then(GitHistory::earlier_head).map(|head| text.ids_in(head)).unwrap_or_default();
        self.dormant.push(Dormant {
            is_whole: text.hunks.len() == earlier.hunks.len(),
            text,
            committed,
            reverted_by: None,
        });
    }

    /// Makes the dormant hunks pending whose text has returned. With `earlier`, that text must not have had them.
    fn revive(&mut self, text: &mut Tracked, earlier: Option<&[u8]>, git: Option<&GitHistory>) {
        // If this very text was set aside with all its hunks, then the hunks of other texts only seem to be in it.
        let is_known_text = self.dormant.iter().any(|dormant| dormant.is_whole && dormant.text.bytes == text.bytes);
        for dormant in self.dormant.iter_mut().rev() {
            if is_known_text && dormant.text.bytes != text.bytes {
                continue;
            }
            let mut found = dormant.text.found_in(&text.bytes);
            // Among repeated lines, a change somewhere else can make a hunk seem to be back.
            if let Some(earlier) = earlier.filter(|_| !found.is_empty() && dormant.text.bytes != text.bytes) {
                let distance_to = |bytes: &[u8]| distance(&lines(bytes), &lines(&dormant.text.bytes));
                let is_from_commit = git.is_some_and(|git| git.is_committed(earlier))
                    && !is_reformatted(earlier, &text.bytes)
                    && distance_to(&text.bytes) < distance_to(earlier);
                let (kept, mut others): (Vec<_>, Vec<_>) =
                    found.into_iter().partition(|hunk| is_from_commit && dormant.committed.contains(&hunk.id));
                text.retain_reworded(&mut others, earlier);
                found = [kept, others].concat();
            }
            if found.is_empty() {
                continue;
            }
            let there = earlier.map(|earlier| dormant.text.found_in(earlier)).unwrap_or_default();
            let mut was_there: HashSet<_> = there.into_iter().map(|hunk| hunk.id).collect();
            // The last commit may only seem to have a hunk, as when the hunk deletes lines that were never committed.
            let is_last_commit = |bytes: &[u8]| git.is_some_and(|git| git.is_committed(bytes));
            if earlier.is_some_and(is_last_commit) {
                was_there.retain(|id| !dormant.committed.contains(id));
            }
            let by_models = git.map(|git| added_by(&dormant.text, git.models_commits())).unwrap_or_default();
            // Another branch may have the same change in a commit of its own.
            let in_commit = git.and_then(GitHistory::head).map(|head| dormant.text.ids_in(head)).unwrap_or_default();
            let is_clean = is_last_commit(&text.bytes);
            let is_foreign = |Hunk { id, .. }: &Hunk| {
                !by_models.contains(id) && (is_clean || (in_commit.contains(id) && !dormant.committed.contains(id)))
            };
            found.retain(|hunk| !was_there.contains(&hunk.id) && !is_foreign(hunk));
            dormant.remove(&text.revive(found));
        }
    }

    /// Puts dormant hunks in the place of pending hunks that make the same change. The baseline stays the same.
    fn revive_in_hunks(&mut self, text: &mut Tracked) {
        let is_same =
            |dormant: &Dormant| dormant.text.bytes == text.bytes && dormant.text.baseline() == text.baseline();
        if let Some(index) = self.dormant.iter().rposition(is_same) {
            *text = self.dormant.remove(index).text;
            return;
        }
        for dormant in self.dormant.iter_mut().rev() {
            let mut found = dormant.text.found_in(&text.bytes);
            let pending = text.ids();
            found.retain(|hunk| !pending.contains(&hunk.id) && text.hunks.iter().any(|other| other.overlaps(hunk)));
            let revived = text.revive(found.clone());
            dormant.remove(&revived);
            // A pending hunk that holds more than the dormant one is the work of that hunk's runs too.
            for hunk in &mut text.hunks {
                let held = found.iter().filter(|other| !revived.contains(&other.id) && other.overlaps(hunk));
                hunk.origin = hunk.origin.joined(held.map(|other| &other.origin));
            }
        }
    }

    /// Accepts the hunks that a commit of the user's has added to the file.
    fn accept_commits(&mut self, git: &GitHistory) {
        let mut accepted = HashSet::new();
        for text in self.unsaved.values().chain([&self.disk]).chain(self.dormant.iter().map(|dormant| &dormant.text)) {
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

    fn tidy(&mut self) {
        self.dormant.retain(|dormant| !dormant.text.hunks.is_empty());
        self.dormant.drain(..self.dormant.len().saturating_sub(KEPT_TEXTS));
        self.reversed_shapes.drain(..self.reversed_shapes.len().saturating_sub(KEPT_TEXTS));
        self.rejected.drain(..self.rejected.len().saturating_sub(KEPT_TEXTS));
        if !self.has_line_hunks() && self.dormant.is_empty() {
            self.shape.take_if(|shape| shape.is_implied);
            self.typed_in.clear();
        }
    }
}

/// The hunks that some commits have added. Each commit is given as the file before it and after it.
fn added_by<'b>(text: &Tracked, commits: impl Iterator<Item = [Option<&'b [u8]>; 2]>) -> HashSet<HunkId> {
    let added = |[before, after]: [Option<&[u8]>; 2]| {
        let after = after.unwrap_or_default();
        let mut added = &text.ids_in(after) - &before.map(|before| text.ids_in(before)).unwrap_or_default();
        // A diff finds a place for a deletion in almost any text, so its neighbours must be there too.
        let found: HashSet<_> = text.found_in(after).into_iter().map(|hunk| hunk.id).collect();
        for deletion in text.hunks.iter().filter(|hunk| hunk.lines.is_empty() && !found.contains(&hunk.id)) {
            added.remove(&deletion.id);
        }
        added
    };
    commits.flat_map(added).collect()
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
