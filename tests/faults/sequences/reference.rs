//! The reference model. It remembers what the files were like at each step, and which tokens the user has accepted.
//! It computes no diff, and it does not follow any line through a change.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{is_models, parts, token_set, words};
use super::operations::{Detour, Operation, UsersEdit, Way};
use super::view::{File, Files, Hunk, View, tokens_in};

#[derive(Default)]
pub struct Reference {
    pub conversations: [Conversation; 2],
    /// For each file, the rejects that can be taken back.
    rejects: BTreeMap<String, Vec<Change>>,
    /// The models' tokens that need not be in a hunk.
    pub accepted: BTreeSet<String>,
    /// The tokens that were in a hunk when the user accepted it.
    reviewed: BTreeSet<String>,
    /// The models' tokens that a later run has removed.
    overwritten: BTreeSet<String>,
    /// For each file, the tokens that a run has removed from it. They may have moved to another file.
    removed_from: BTreeMap<String, BTreeSet<String>>,
    /// The tokens in the user's commits. They stay accepted there, even if a redo makes them pending in the file.
    pub in_users_commits: BTreeSet<String>,
    /// The tokens of each file that a reject has removed, if they are a model's or have returned to the file's old path.
    pub once_rejected: BTreeSet<String>,
    /// Exempt from the checks of tokens: those that one hunk deletes and another inserts, as when a line or a file is moved.
    /// If the user rejects only one of the two hunks, such a token is there twice or not at all.
    pub copied: BTreeSet<String>,
    /// The tokens that were in a file when the user or a model used git.
    pub ever_committed: BTreeSet<String>,
    /// Each file as it was when it last had no hunk, if only the models have changed it since.
    known: BTreeMap<String, Known>,
    pub has_models_commit: bool,
    pub detour: Option<BegunDetour>,
    /// Counts the operations.
    time: usize,
}

#[derive(Default)]
pub struct Conversation {
    pub runs: Vec<Change>,
    /// Each undo that can be redone, and its run.
    pub undos: Vec<(Change, Change)>,
}

struct Known {
    file: Option<File>,
    since: usize,
}

pub struct BegunDetour {
    pub detour: Detour,
    pub time: usize,
    pub view_before: View,
    /// No file and no hunk has changed during the detour.
    pub is_untouched: bool,
}

/// What a run, an undo or a reject did.
#[derive(Clone)]
pub struct Change {
    pub before: Files,
    pub after: Files,
    /// The files that had unsaved text then.
    pub unsaved: BTreeSet<String>,
    /// The tokens that the change removed, and that have not been in a file since.
    pub still_removed: BTreeSet<String>,
    /// The user has done nothing since that could accept a hunk, or make one dormant.
    pub is_all_pending: bool,
    pub has_moves: bool,
    /// One of the moves is to or from the trash.
    pub uses_trash: bool,
    /// The time at which the detour began, if the change was made during one.
    pub detour: Option<usize>,
    /// For a redo, what its run did the first time.
    first_run: Option<Box<Change>>,
    /// It is certain that taking the change back leads from `after` to `before`.
    is_exact: bool,
    /// The run was redone without some of its lines, so an undo may leave those lines.
    pub may_lack_lines: bool,
    /// A formatter has run since the change. It may have written the same layout as the change did.
    is_formatted_since: bool,
    time: usize,
}

/// The files after a change is taken back.
pub struct Prediction {
    pub files: Files,
    /// A formatter has run since the change, so only the words of these files are known.
    pub reformatted: BTreeSet<String>,
}

impl Reference {
    pub fn files_with_rejects(&self) -> impl Iterator<Item = &String> {
        self.rejects.iter().filter(|(_, rejects)| !rejects.is_empty()).map(|(name, _)| name)
    }

    /// The change that an undo, a redo or an unreject takes back.
    pub fn taken_back_by(&self, operation: &Operation) -> Option<&Change> {
        match operation {
            Operation::Undo(conversation) => self.conversations[*conversation].runs.last(),
            Operation::Redo(conversation) => self.conversations[*conversation].undos.last().map(|(undo, _)| undo),
            Operation::Unreject(name) => self.rejects.get(name)?.last(),
            _ => None,
        }
    }

    /// The tokens from before the run of an undo, or from after the run of a redo.
    pub fn tokens_around_run(&self, operation: &Operation) -> BTreeSet<String> {
        let files = match operation {
            Operation::Undo(conversation) => self.conversations[*conversation].runs.last().map(|run| &run.before),
            Operation::Redo(conversation) => self.conversations[*conversation].undos.last().map(|(_, run)| &run.after),
            _ => None,
        };
        files.map(tokens_in).unwrap_or_default()
    }

    /// What files must be like once they have no hunks.
    pub fn known_files(&self) -> impl Iterator<Item = (&String, Option<&File>)> {
        self.known.iter().map(|(name, known)| (name, known.file.as_ref()))
    }

    /// Predicts the result of taking a change back. Returns `None` unless the case is plain, and must succeed.
    pub fn predict(&self, change: &Change, now: &View) -> Option<Prediction> {
        if !change.is_exact || change.detour != self.detour.as_ref().map(|begun| begun.time) {
            return None;
        }
        let mut prediction = Prediction { files: now.files.clone(), reformatted: BTreeSet::new() };
        for name in change.names() {
            let [before, after, current] = [&change.before, &change.after, &now.files].map(|files| files.get(name));
            let mode = |file: Option<&File>| file.map(|file| file.is_executable);
            // A buffer holds only lines. So it cannot take the removal of its file, or a change of mode.
            if now.unsaved.contains(name) && mode(before) != mode(after) {
                return None;
            }
            if current == after {
                prediction.files.remove(name);
                prediction.files.extend(before.map(|file| (name.clone(), file.clone())));
                continue;
            }
            let files = [before?, after?, current?];
            if change.has_moves || files.iter().any(|file| !file.is_text() || mode(Some(file)) != mode(after)) {
                return None;
            }
            let (text, is_reformatted) = revert_parts(files.map(|file| parts(&file.content)))?;
            prediction.files.get_mut(name)?.content = text;
            prediction.reformatted.extend((is_reformatted || change.is_formatted_since).then(|| name.clone()));
        }
        Some(prediction)
    }

    /// Takes note of an operation that was done.
    pub fn update(&mut self, operation: &Operation, before: &View, after: &View) {
        self.time += 1;
        self.update_tokens(operation, before, after);
        self.update_known(operation, before, after);
        self.update_changes(operation, before, after);
        match operation {
            Operation::Leave(detour) => {
                let view_before = before.clone();
                self.detour =
                    Some(BegunDetour { detour: detour.clone(), time: self.time, view_before, is_untouched: true });
            }
            Operation::Return(_) => self.detour = None,
            Operation::Kill => {}
            _ => self.detour.iter_mut().for_each(|begun| begun.is_untouched &= before == after),
        }
    }

    fn update_tokens(&mut self, operation: &Operation, before: &View, after: &View) {
        let tokens_before = tokens_in(&before.files);
        let tokens_after = tokens_in(&after.files);
        let appeared = &tokens_after - &tokens_before;
        let vanished = &tokens_before - &tokens_after;
        // The reject of the old path of a moved file also rejects the models' earlier changes there.
        if let Operation::Reject(choice) = operation {
            let removed = self.removed_from.get(&choice.name).into_iter().flatten();
            self.once_rejected
                .extend(removed.filter(|token| is_models(token) && tokens_after.contains(*token)).cloned());
        }
        if let Operation::Reject(choice) = operation
            && !after.files.contains_key(&choice.name)
        {
            let in_file = token_set(before.text(&choice.name)).into_iter();
            self.once_rejected.extend(in_file.filter(|token| is_models(token) || tokens_after.contains(token)));
        }
        match operation {
            Operation::Run(run) => {
                self.has_models_commit |= run.calls.iter().any(|call| call.label == "model's commit");
                self.overwritten.extend(vanished);
                for name in before.files.keys() {
                    let removed = &token_set(before.text(name)) - &token_set(after.text(name));
                    self.removed_from.entry(name.clone()).or_default().extend(removed);
                }
            }
            Operation::Accept(choice) => self.accept(before, &choice.name, |hunk| choice.includes(hunk)),
            Operation::Edit(edit) if edit.way != Way::Outside => {
                self.accept(before, &edit.name, |hunk| hunk.is_touched_by(&edit.splice.lines));
            }
            Operation::Commit => {
                before.hunks.keys().for_each(|name| self.accept(before, name, |_| true));
                self.in_users_commits.extend(tokens_before.iter().cloned());
            }
            // Exempt: Vantage is not told of a rename by the user. The hunks are dormant until the old name returns.
            Operation::Leave(Detour::Rename { from, .. }) | Operation::Return(Detour::Rename { to: from, .. }) => {
                self.accept(before, from, |_| true);
            }
            // Exempt: the user has taken these tokens back, and may then fetch them from a model's commit or a stash.
            Operation::Reject(_) | Operation::Undo(_) => self.accepted.extend(vanished),
            Operation::Redo(_) | Operation::Unreject(_) => {
                self.accepted = &self.accepted - &(&appeared - &self.reviewed)
            }
            _ => {}
        }
        // An undo has put a moved line in its old place, although the user had rejected it in its new place.
        if let Some(run) = self.taken_back_by(operation).filter(|_| matches!(operation, Operation::Undo(_))) {
            self.copied.extend(&(&appeared & &tokens_in(&run.after)) & &after.pending_tokens());
        }
        if matches!(operation, Operation::Run(_) | Operation::Commit) && operation.uses_git() {
            self.ever_committed.extend(tokens_before.union(&tokens_after).cloned());
        }
        if matches!(operation, Operation::Run(_) | Operation::Redo(_) | Operation::Unreject(_)) {
            for (name, hunks) in &after.hunks {
                let inserted: String = hunks.iter().map(|hunk| after.lines_of(name, hunk)).collect();
                for hunk in hunks {
                    let deleted = &token_set(&hunk.old) - &token_set(&after.lines_of(name, hunk));
                    self.copied.extend(&deleted & &token_set(&inserted));
                }
            }
        }
        let mut seen = BTreeSet::new();
        let all = after.files.values().flat_map(|file| token_set(&file.content));
        self.copied.extend(all.filter(|token| !seen.insert(token.clone())));
    }

    fn accept(&mut self, view: &View, name: &str, chosen: impl Fn(&Hunk) -> bool) {
        for hunk in view.hunks_of(name).iter().filter(|hunk| chosen(hunk)) {
            self.accepted.extend(token_set(&view.lines_of(name, hunk)));
            self.reviewed.extend(token_set(&view.lines_of(name, hunk)));
            // Exempt: to accept a hunk is to accept every run that built it. If an undo then brings back the lines of an
            // earlier one of those runs, they are not pending.
            self.accepted.extend(self.overwritten.difference(&tokens_in(&view.files)).cloned());
            self.accepted.extend(self.removed_from.get(name).into_iter().flatten().cloned());
        }
    }

    fn update_known(&mut self, operation: &Operation, before: &View, after: &View) {
        let change = self.taken_back_by(operation).map(|change| (change.time, change.has_moves));
        // Exempt: a commit accepts the text of a moved file, so an undo of the move leaves no hunk at the old path.
        if matches!(operation, Operation::Commit) {
            self.known.retain(|name, _| after.files.contains_key(name));
        }
        for name in before.names_with(after) {
            let is_changed =
                before.files.get(&name) != after.files.get(&name) || before.hunks_of(&name) != after.hunks_of(&name);
            let unknown = Known { file: before.files.get(&name).cloned(), since: self.time };
            if before.hunks_of(&name).is_empty() {
                self.known.entry(name.clone()).or_insert(unknown);
            }
            let Some(known) = self.known.get(&name) else { continue };
            let stays_known = match operation {
                Operation::Run(run) => run.moves.is_empty(),
                Operation::Reject(_) => true,
                Operation::Undo(_) | Operation::Redo(_) | Operation::Unreject(_) => {
                    change.is_some_and(|(time, has_moves)| known.since <= time && !has_moves)
                }
                _ => false,
            };
            // An unsaved buffer cannot take the removal of its file.
            if is_changed && (!stays_known || after.unsaved.contains(&name) && after.text(&name).is_empty()) {
                self.known.remove(&name);
            }
        }
    }

    fn update_changes(&mut self, operation: &Operation, before: &View, after: &View) {
        let present = tokens_in(&after.files);
        let keeps_pending = match operation {
            Operation::Edit(edit) => is_clear_of_hunks(edit, before),
            Operation::Accept(_) | Operation::Commit | Operation::Restore(_) | Operation::Leave(_) => false,
            Operation::Return(_) => false,
            _ => true,
        };
        for conversation in &mut self.conversations {
            let undos = conversation.undos.iter_mut().flat_map(|(undo, run)| [undo, run]);
            for change in conversation.runs.iter_mut().chain(undos).chain(self.rejects.values_mut().flatten()) {
                change.still_removed.retain(|token| !present.contains(token));
                change.is_all_pending &= keeps_pending;
                change.is_formatted_since |= operation.formats();
                change.first_run.iter_mut().for_each(|run| run.still_removed.retain(|it| !present.contains(it)));
            }
        }
        let change = Change {
            before: before.files.clone(),
            after: after.files.clone(),
            unsaved: before.unsaved.clone(),
            still_removed: &tokens_in(&before.files) - &present,
            is_all_pending: true,
            has_moves: match operation {
                Operation::Run(run) => !run.moves.is_empty(),
                _ => self.taken_back_by(operation).is_some_and(|change| change.has_moves),
            },
            uses_trash: match operation {
                Operation::Run(run) => run.moves.iter().any(|(_, to)| to.is_none()),
                _ => self.taken_back_by(operation).is_some_and(|change| change.uses_trash),
            },
            detour: self.detour.as_ref().map(|begun| begun.time),
            first_run: None,
            is_exact: true,
            may_lack_lines: false,
            is_formatted_since: false,
            time: self.time,
        };
        // A file's rejects move with it. The reference model forgets them instead.
        if change.has_moves {
            self.rejects.clear();
        }
        match operation {
            Operation::Run(run) => {
                self.conversations[run.conversation].runs.push(change);
                self.conversations[run.conversation].undos.clear();
            }
            Operation::Undo(conversation) => {
                let Conversation { runs, undos } = &mut self.conversations[*conversation];
                undos.extend(runs.pop().map(|run| (change, run)));
                // This undo may bring back a change of the other conversation's undone run, which is then pending.
                self.conversations[1 - *conversation].undos.iter_mut().for_each(|(_, run)| run.is_exact = false);
            }
            Operation::Redo(conversation) => {
                let Conversation { runs, undos } = &mut self.conversations[*conversation];
                let (_, run) = undos.pop().unwrap();
                let is_all_pending = run.is_all_pending && !run.has_moves;
                let is_exact = run.is_exact;
                let is_unrejected = run.may_lack_lines && !run.has_moves;
                let first_run = run.first_run.clone().unwrap_or_else(|| Box::new(run));
                runs.push(match is_unrejected {
                    true => Change { is_exact: false, may_lack_lines: true, is_all_pending: false, ..*first_run },
                    false => Change { is_all_pending, is_exact, first_run: Some(first_run), ..change },
                });
            }
            Operation::Reject(_) => {
                for name in change.names() {
                    self.rejects.entry(name.clone()).or_default().push(change.of_one_file(name));
                }
            }
            Operation::Unreject(name) => {
                let reject = self.rejects.get_mut(name).and_then(Vec::pop);
                // If the user has changed the lines that the reject restored, an undo keeps that change.
                let is_exact = reject.is_some_and(|reject| reject.after.get(name) == before.files.get(name));
                // An undone run's lines may be pending again. An undo after its redo then reverts the run's first changes.
                for (_, run) in self.conversations.iter_mut().flat_map(|conversation| &mut conversation.undos) {
                    run.is_exact = false;
                    run.may_lack_lines = true;
                }
                // The unreject may restore a change that a redo had left out. An undo then reverts the run's first changes.
                for run in self.conversations.iter_mut().flat_map(|conversation| &mut conversation.runs) {
                    run.is_exact &= is_exact;
                    if let Some(first_run) = run.first_run.take_if(|first_run| !first_run.has_moves) {
                        *run = Change { is_exact: false, may_lack_lines: true, is_all_pending: false, ..*first_run };
                    }
                }
            }
            _ => {}
        }
    }
}

impl Change {
    /// The names of the files that were changed.
    pub fn names(&self) -> BTreeSet<&String> {
        let names = self.before.keys().chain(self.after.keys());
        names.filter(|name| self.before.get(*name) != self.after.get(*name)).collect()
    }

    /// For a redo, the tokens that its run added the first time.
    pub fn first_added(&self) -> BTreeSet<String> {
        self.first_run.as_ref().map(|run| &tokens_in(&run.after) - &tokens_in(&run.before)).unwrap_or_default()
    }

    fn of_one_file(&self, name: &str) -> Self {
        let mut change = self.clone();
        change.before.retain(|other, _| other == name);
        change.after.retain(|other, _| other == name);
        let own = tokens_in(&change.before);
        change.still_removed.retain(|token| own.contains(token) && is_models(token));
        change
    }
}

/// Whether the edit only inserts a line with a token, and not inside a hunk. Such an edit can be mistaken for no other.
pub fn is_clear_of_hunks(edit: &UsersEdit, view: &View) -> bool {
    edit.splice.lines.is_empty()
        && !token_set(&edit.splice.new).is_empty()
        && !view.hunks_of(&edit.name).iter().any(|hunk| hunk.is_touched_by(&edit.splice.lines))
}

/// Takes a change back part by part. Returns `None` if someone has changed the words of a part that the change is in.
/// Also returns whether someone has changed the layout of such a part.
fn revert_parts([before, after, now]: [Vec<String>; 3]) -> Option<(String, bool)> {
    if before.len() != now.len() || after.len() != now.len() {
        return None;
    }
    let mut text = String::new();
    let mut is_reformatted = false;
    for ((before, after), now) in before.iter().zip(&after).zip(&now) {
        if before == after || now == before {
            text += now;
        } else if words(now) == words(after) {
            text += before;
            is_reformatted |= now != after;
        } else {
            return None;
        }
    }
    Some((text, is_reformatted))
}
