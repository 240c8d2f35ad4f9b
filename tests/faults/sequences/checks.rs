//! What must be true after each step.
//!
//! A file's *baseline* is its text with every listed hunk reverted. One check shows that a reject reverts exactly the listed
//! lines. So a check of the baseline also says what a reject would do, at each step where none is tried.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{is_models, lines, parts, token_set, tokens, words};
use super::operations::{Choice, Detour, Operation, UsersEdit, Way};
use super::project::Outcome;
use super::reference::{Change, Reference, is_clear_of_hunks};
use super::runs::Run;
use super::view::{Files, View, tokens_in};

pub struct Violation {
    pub rule: &'static str,
    pub detail: String,
}

type Verdict = Result<(), Violation>;

macro_rules! require {
    ($condition:expr, $rule:literal, $($detail:tt)+) => {
        if !$condition {
            return Err(Violation { rule: $rule, detail: format!($($detail)+) });
        }
    };
}

/// One step, with the views before and after it.
pub struct Transition<'a> {
    pub operation: &'a Operation,
    pub outcome: &'a Outcome,
    pub before: &'a View,
    pub after: &'a View,
}

impl Transition<'_> {
    /// `reference` does not know of the step yet.
    pub fn check(&self, reference: &Reference) -> Verdict {
        let Self { operation, outcome, before, after } = *self;
        require!(!matches!(outcome, Outcome::Failed(_)), "no request fails", "{outcome:?}");
        require!(operation.uses_git() || before.git == after.git, "the index, refs and stash are untouched", "");
        check_hunks_fit(after)?;
        match (outcome, operation) {
            (Outcome::Impossible, _) => Ok(()),
            (Outcome::NotBegun, _) => self.check_unchanged(),
            (Outcome::Refused(reason), _) => self.check_refusal(reference, reason),
            (_, Operation::Run(run)) => self.check_run(run),
            (_, Operation::Edit(edit)) => self.check_edit(edit),
            (_, Operation::Save { .. } | Operation::FormatOutside { .. }) => self.check_formatter(),
            (_, Operation::Leave(detour)) => self.check_leave(detour, reference),
            (_, Operation::Return(_)) => self.check_return(reference),
            (_, Operation::StashAndPop | Operation::Kill) => self.check_unchanged(),
            (_, Operation::Restore(_)) => Ok(()),
            (_, Operation::Commit) => self.check_commit(reference),
            (_, Operation::Accept(choice)) => self.check_accept(choice),
            (_, Operation::Reject(choice)) => self.check_reject(choice),
            (_, Operation::Undo(_) | Operation::Redo(_) | Operation::Unreject(_)) => {
                self.check_take_back(reference, reference.taken_back_by(operation).unwrap())
            }
        }
    }

    fn check_unchanged(&self) -> Verdict {
        require!(self.before.files == self.after.files, "a step that is not done changes no file", "");
        require!(self.before.hunks == self.after.hunks, "a step that is not done changes no hunk", "");
        Ok(())
    }

    fn check_refusal(&self, reference: &Reference, reason: &str) -> Verdict {
        let may_refuse = match (self.operation, reference.taken_back_by(self.operation)) {
            (_, Some(change)) => reference.predict(change, self.before).is_none(),
            (Operation::Reject(choice), _) => {
                let is_unsaved = self.before.unsaved.contains(&choice.name);
                let mut chosen = self.before.hunks_of(&choice.name).iter().filter(|hunk| choice.includes(hunk));
                // The reject of a moved file is also a reject of the deletion at its old path.
                let deleted = self.before.hunks.iter().filter(|(name, _)| !self.before.files.contains_key(*name));
                let mut mixed_deletions = deleted.filter(|(_, hunks)| hunks.iter().any(|hunk| hunk.is_mixed));
                chosen.any(|hunk| hunk.is_mixed || (hunk.is_whole_file && is_unsaved))
                    || mixed_deletions.any(|(name, _)| reason.contains(&format!("the hunk at {name}:")))
            }
            _ => false,
        };
        require!(may_refuse, "a plain case is not refused", "{reason}");
        self.check_unchanged()
    }

    fn check_run(&self, run: &Run) -> Verdict {
        let is_whole = *self.outcome == Outcome::Done;
        require!(!is_whole || self.after.files == run.files, "a run makes its changes", "{:?}", run.files);
        let mut expected = baselines(self.before);
        for (from, to) in &run.moves {
            let moved = expected.remove(from);
            expected.extend(to.clone().zip(moved));
        }
        require!(baselines(self.after) == expected, "a run changes no baseline", "");
        // After a kill, the author of a command's change is unknown.
        if is_whole && run.moves.is_empty() {
            self.check_nothing_becomes_mixed()?;
        }
        Ok(())
    }

    fn check_edit(&self, edit: &UsersEdit) -> Verdict {
        let Self { before, after, .. } = *self;
        let name = &*edit.name;
        let rejected = token_set(&after.without(name, |hunk| !hunk.is_mixed));
        let written = &token_set(&edit.splice.new) - &token_set(before.text(name));
        require!(written.is_subset(&rejected), "a reject would keep what the user has written", "{written:?}");

        let old_baseline = before.baseline(name);
        let new_baseline = after.baseline(name);
        let touched = before.hunks_of(name).iter().filter(|hunk| hunk.is_touched_by(&edit.splice.lines));
        let mut given_up = token_set(&lines(before.text(name))[edit.splice.lines.clone()].concat());
        given_up.extend(touched.flat_map(|hunk| token_set(&hunk.old)));
        let lost = &(&token_set(&old_baseline) - &token_set(&new_baseline)) - &given_up;
        require!(lost.is_empty(), "an edit accepts no deletion that it does not touch", "{lost:?}");

        let old_parts = parts(&old_baseline);
        let new_parts = parts(&new_baseline);
        let changed_parts = old_parts.iter().zip(&new_parts).filter(|(old, new)| words(old) != words(new)).count();
        let is_in_parts = old_parts.len() == new_parts.len();
        require!(!is_in_parts || changed_parts <= 1, "an edit changes the baseline of one part only", "");

        if is_clear_of_hunks(edit, before) && edit.style.is_none() {
            let expected = old_baseline + &edit.splice.new;
            require!(sorted_words(&new_baseline) == sorted_words(&expected), "a new line is only the user's", "");
            self.check_nothing_becomes_mixed()?;
        }
        if edit.way != Way::Outside && edit.style.is_none() {
            self.check_nothing_becomes_mixed()?;
        }
        Ok(())
    }

    fn check_formatter(&self) -> Verdict {
        for name in self.before.names_with(self.after) {
            let [old, new] = [self.before, self.after].map(|view| view.baseline(&name));
            require!(words(&old) == words(&new), "a formatter changes no word of the baseline", "{name}");
        }
        self.check_nothing_becomes_mixed()
    }

    fn check_leave(&self, detour: &Detour, reference: &Reference) -> Verdict {
        // Exempt: what a model has committed is pending on any branch that has the same change, as after a rebase.
        if matches!(detour, Detour::Branch(_)) && !reference.has_models_commit {
            let mut with_text = self.after.hunks.keys().filter(|name| self.after.files.contains_key(*name));
            require!(with_text.next().is_none(), "another branch's file has no hunks", "");
        }
        Ok(())
    }

    fn check_return(&self, reference: &Reference) -> Verdict {
        if let Some(begun) = reference.detour.as_ref().filter(|begun| begun.is_untouched) {
            require!(
                baselines(self.after) == baselines(&begun.view_before),
                "dormant hunks return with their text",
                ""
            );
        }
        Ok(())
    }

    fn check_commit(&self, reference: &Reference) -> Verdict {
        // A hunk that a model has committed is not in the user's commit, so it stays pending.
        let mut tokens = self.after.pending_tokens().into_iter();
        let left = tokens.find(|token| is_models(token) && !reference.ever_committed.contains(token));
        require!(left.is_none(), "a commit accepts what it adds", "{left:?}");
        Ok(())
    }

    fn check_accept(&self, choice: &Choice) -> Verdict {
        let mut expected = self.before.hunks_of(&choice.name).to_vec();
        expected.retain(|hunk| !choice.includes(hunk));
        require!(self.before.files == self.after.files, "an accept changes no file", "");
        require!(self.after.hunks_of(&choice.name) == expected, "an accept removes exactly the chosen hunks", "");
        Ok(())
    }

    fn check_reject(&self, choice: &Choice) -> Verdict {
        let Self { before, after, .. } = *self;
        if *self.outcome == Outcome::Interrupted && before.files == after.files {
            return self.check_unchanged();
        }
        let name = &*choice.name;
        let mut chosen = before.hunks_of(name).iter().filter(|hunk| choice.includes(hunk));
        require!(chosen.all(|hunk| !hunk.is_mixed), "a mixed hunk is not rejected", "");
        let expected = before.without(name, |hunk| choice.includes(hunk));
        require!(after.text(name) == expected, "a reject reverts exactly the listed lines", "{expected:?}");
        require!(!after.hunks_of(name).iter().any(|hunk| choice.includes(hunk)), "a rejected hunk is gone", "");
        require!(baselines(before) == baselines(after), "a reject changes no baseline", "");
        Ok(())
    }

    fn check_take_back(&self, reference: &Reference, change: &Change) -> Verdict {
        let Self { operation, before, after, .. } = *self;
        if let Some(prediction) = reference.predict(change, before) {
            for name in before.names_with(after).iter().chain(prediction.files.keys()) {
                // Exempt: the run's lines had been deleted in a buffer, so the undo changed only the disk. The redo puts
                // those lines back, as pending hunks.
                let is_redo = matches!(operation, Operation::Redo(_));
                if is_redo && change.unsaved.contains(name) && !change.names().contains(name) {
                    continue;
                }
                let expected = prediction.files.get(name);
                let is_right = match expected.filter(|_| prediction.reformatted.contains(name)) {
                    Some(expected) => words(&expected.content) == words(after.text(name)),
                    None => expected == after.files.get(name),
                };
                require!(is_right, "taking a change back gives the earlier text", "{name}: {expected:?}");
            }
        }
        self.check_tokens_taken_back(reference, change)?;

        let is_undo = matches!(operation, Operation::Undo(_));
        if !change.has_moves && (!is_undo || change.is_all_pending) {
            for name in before.names_with(after) {
                let [old, new] = [before, after].map(|view| view.baseline(&name));
                require!(sorted_words(&old) == sorted_words(&new), "taking back changes no baseline", "{name}");
            }
        }
        let on_other_branch = reference.detour.as_ref().filter(|begun| matches!(begun.detour, Detour::Branch(_)));
        // Exempt: once the user has edited a file there, it looks like one whose changes a checkout has carried along.
        // Exempt: a reject does not record its branch. So an unreject makes pending hunks wherever their old lines are.
        if on_other_branch.is_some_and(|begun| begun.is_untouched) && !matches!(operation, Operation::Unreject(_)) {
            let is_kept = before.files.iter().all(|(name, file)| after.files.get(name) == Some(file));
            require!(is_kept, "no change is applied to another branch's file", "");
        }
        Ok(())
    }

    fn check_tokens_taken_back(&self, reference: &Reference, change: &Change) -> Verdict {
        let unique = |files| &tokens_in(files) - &reference.copied;
        let [earlier, later] = [&change.before, &change.after].map(unique);
        let [old, new] = [&self.before.files, &self.after.files].map(unique);
        let added = &later - &earlier;
        // Exempt: the reject of a moved file is a reject of two paths, and an unreject takes back only one of them. The user can
        // also reject only the old path. An undo of the move then leaves the old path as it is.
        let lost = &(&(&old - &new) - &(&added | &change.first_added())) - &reference.once_rejected;
        // Exempt: the redo of `remove_file` moves the file to the trash as it is then. An undo brings all of it back.
        let is_trashed = matches!(self.operation, Operation::Redo(_)) && change.uses_trash;
        require!(lost.is_empty() || is_trashed, "taking a change back loses no other text", "{lost:?}");
        // A moved file loses its tokens at the old path, although they are still in the project.
        let in_file = |files: &Files, name| files.get(name).map(|file| token_set(&file.content)).unwrap_or_default();
        let removed_from = |name| &in_file(&change.before, name) - &in_file(&change.after, name);
        let foreign = &(&new - &old) - &change.before.keys().flat_map(removed_from).collect();
        // Exempt: a model's line that the user has removed may return, if it is pending and so is reviewed again. A redo
        // restores the run's lines on disk too, and the undo of a moved line puts that line in its old place.
        let pending = self.after.pending_tokens();
        let was_there = |token: &String| reference.tokens_around_run(self.operation).contains(token);
        let is_offered_again = |token: &&String| is_models(token) && pending.contains(*token) && was_there(token);
        let foreign: Vec<_> = foreign.iter().filter(|token| !is_offered_again(token)).collect();
        require!(foreign.is_empty(), "taking a change back restores no other text", "{foreign:?}");

        let in_changed_files = change.names().into_iter().flat_map(|name| token_set(self.after.text(name)));
        let left: Vec<_> = in_changed_files.filter(|token| added.contains(token)).collect();
        require!(
            left.is_empty() || change.may_lack_lines,
            "taking a change back removes all that it added",
            "{left:?}"
        );
        // A reject may since have taken back the earlier run that wrote a model's token.
        let is_undo = matches!(self.operation, Operation::Undo(_));
        let is_missing = |token: &&String| earlier.contains(*token) && !new.contains(*token);
        let missing: Vec<_> =
            change.still_removed.iter().filter(is_missing).filter(|token| !is_undo || !is_models(token)).collect();
        require!(missing.is_empty(), "taking a change back restores all that it removed", "{missing:?}");
        Ok(())
    }

    fn check_nothing_becomes_mixed(&self) -> Verdict {
        let has_mixed = |view: &View, name: &str| view.hunks_of(name).iter().any(|hunk| hunk.is_mixed);
        for name in self.after.hunks.keys() {
            let is_new = has_mixed(self.after, name) && !has_mixed(self.before, name);
            require!(!is_new, "a hunk is mixed only if it has someone else's words", "{name}");
        }
        Ok(())
    }
}

/// Checks a view against a reference model that knows of every step so far.
pub fn check_view(view: &View, reference: &Reference) -> Verdict {
    for name in view.names_with(view) {
        let baseline = view.baseline(&name);
        for text in [view.text(&name), &baseline] {
            let mut seen = BTreeSet::new();
            let twice = tokens(text).find(|token| !seen.insert(*token) && !reference.copied.contains(*token));
            require!(twice.is_none(), "nothing is duplicated", "{name}: {twice:?}");
        }
        let mut pending = BTreeSet::new();
        view.hunks_of(&name).iter().for_each(|hunk| pending.extend(token_set(&view.lines_of(&name, hunk))));
        let is_unseen = |token: &&str| {
            is_models(token)
                && !pending.contains(*token)
                && !reference.accepted.contains(*token)
                && !reference.in_users_commits.contains(*token)
        };
        let unseen = tokens(view.text(&name)).find(is_unseen);
        require!(unseen.is_none(), "nothing is accepted unseen", "{name}: {unseen:?}");
    }
    for (name, known) in reference.known_files() {
        let text = known.filter(|file| file.is_text()).map_or("", |file| &file.content);
        require!(view.baseline(name) == text, "the baseline is the last text that had no hunks", "{name}: {text:?}");
        let is_right = !view.hunks_of(name).is_empty() || view.files.get(name) == known;
        require!(is_right, "a file without hunks is as it was before the models changed it", "{name}: {known:?}");
    }
    Ok(())
}

fn check_hunks_fit(view: &View) -> Verdict {
    for (name, hunks) in &view.hunks {
        let is_ordered = hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start);
        let is_inside = hunks.iter().all(|hunk| hunk.lines.end <= lines(view.text(name)).len());
        require!(is_ordered && is_inside, "hunks are in order and inside the text", "{name}: {hunks:?}");
    }
    Ok(())
}

fn baselines(view: &View) -> BTreeMap<String, String> {
    let baselines = view.names_with(view).into_iter().map(|name| (name.clone(), view.baseline(&name)));
    baselines.filter(|(_, text)| !text.is_empty()).collect()
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut words = words(text);
    words.sort_unstable();
    words
}
