//! The hunks of a file whose text has gone away, and the rules for when they return.

use std::collections::HashSet;

use vantage_protocol::HunkId;
use vantage_store::Digest;

use super::git::{GitHistory, added_by};
use crate::text::{Hunk, Origin, Owner, Tracked, count_words, distance, is_reformatted, lines};

/// A file keeps this many texts with dormant hunks, and as many texts that had no hunks.
const KEPT_TEXTS: usize = 16;
const KEPT_STASHES: usize = 4;

/// The earlier texts of a file. The latest is last in each list.
#[derive(Clone, Default, PartialEq)]
pub struct EarlierTexts {
    pub dormant: Vec<Dormant>,
    /// The texts that had no hunks when git replaced them. No hunk returns with such a text.
    pub without_hunks: Vec<Digest>,
    /// The texts that a stash may hold. Each can return whole, even after its hunks were rejected or undone.
    pub stashed: Vec<Tracked>,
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

impl Dormant {
    /// Whether the run that made the hunk has also taken it back, and is not `editor`. If `editor` makes the same change,
    /// that change is its own.
    fn is_withdrawn(&self, hunk: &Hunk, editor: &Origin) -> bool {
        self.reverted_by.as_ref().is_some_and(|run| hunk.origin.is_only(&run.owners) && !editor.has_any(&run.owners))
    }

    /// Drops each hunk that its own run took back, if `text` still has every word that only this hunk removed. A model's
    /// `git stash` makes such hunks of the user's uncommitted lines, and a reject would repeat those lines.
    fn drop_repeating(&self, found: &mut Vec<Hunk>, text: &[u8]) {
        let Some(run) = self.reverted_by.as_ref().filter(|_| !found.is_empty()) else { return };
        let [then, now] = [&self.text.bytes[..], text].map(count_words);
        found.retain(|hunk| {
            let mut removed = count_words(&hunk.old);
            removed.retain(|word, _| !then.contains_key(word));
            let is_there = !removed.is_empty() && removed.keys().all(|word| now.contains_key(word));
            !(is_there && hunk.origin.has_any(&run.owners))
        });
    }

    /// The committed hunks stay, because git can bring them back at any time.
    fn remove(&mut self, ids: &HashSet<HunkId>) {
        let count = self.text.hunks.len();
        self.text.hunks.retain(|hunk| !ids.contains(&hunk.id) || self.committed.contains(&hunk.id));
        self.is_whole &= self.text.hunks.len() == count;
    }
}

impl EarlierTexts {
    pub fn has_hunks(&self) -> bool {
        !self.dormant.is_empty() || !self.stashed.is_empty()
    }

    pub fn texts(&self) -> impl Iterator<Item = &Tracked> {
        self.dormant.iter().map(|dormant| &dormant.text)
    }

    /// Whether a dormant hunk holds the work of these runs and of another run.
    pub fn has_shared_hunk(&self, runs: &[Owner]) -> bool {
        let mut origins = self.texts().flat_map(|text| &text.hunks).map(|hunk| &hunk.origin);
        origins.any(|origin| origin.has_any(runs) && !origin.is_only(runs))
    }

    /// The old and the new lines of the runs' dormant hunks, without the hunks that those runs have taken back themselves.
    pub fn changes_of(&self, runs: &[Owner]) -> HashSet<[Vec<u8>; 2]> {
        let put_away = self.dormant.iter().filter(|it| !it.reverted_by.as_ref().is_some_and(|run| run.has_any(runs)));
        put_away.flat_map(|dormant| dormant.text.with_only(|hunk| hunk.origin.is_only(runs)).contents()).collect()
    }

    /// Whether all the hunks that this very text had are known.
    pub fn knows(&self, bytes: &[u8]) -> bool {
        self.had_no_hunks(bytes) || self.has_whole(bytes) || self.stashed.iter().any(|text| text.bytes == bytes)
    }

    /// Makes the hunks `gone` of the text `earlier` dormant.
    pub fn set_aside(&mut self, earlier: &Tracked, gone: &HashSet<HunkId>, git: Option<&GitHistory>) {
        if gone.is_empty() {
            return;
        }
        let text = earlier.with_only(|hunk| gone.contains(&hunk.id));
        let committed = git.and_then(GitHistory::earlier_head).map(|head| text.ids_in(head)).unwrap_or_default();
        let is_whole = text.hunks.len() == earlier.hunks.len();
        self.dormant.push(Dormant { text, committed, is_whole, reverted_by: None });
    }

    /// Keeps the text from before an edit that has taken back some of its hunks. All the hunks are kept, so that they return
    /// unchanged if the whole text returns, as after a stash and a pop.
    pub fn set_aside_reverted(&mut self, text: Tracked, reverted_by: &Origin) {
        let reverted_by = Some(reverted_by.clone());
        self.dormant.push(Dormant { text, committed: HashSet::new(), is_whole: true, reverted_by });
    }

    /// Remembers a text that has no hunks. A commit's text is left out, since its hunks may be dormant on another branch.
    pub fn add_without_hunks(&mut self, bytes: &[u8], git: &GitHistory) {
        if !git.was_committed(bytes) {
            self.without_hunks.push(Digest::of(bytes));
        }
    }

    pub fn add_stashed(&mut self, text: &Tracked) {
        if !text.bytes.is_empty() {
            self.stashed.retain(|stashed| stashed.bytes != text.bytes);
            self.stashed.push(text.clone());
        }
    }

    /// Forgets accepted hunks.
    pub fn forget(&mut self, accepted: &HashSet<HunkId>) {
        for text in self.dormant.iter_mut().map(|dormant| &mut dormant.text).chain(&mut self.stashed) {
            text.hunks.retain(|hunk| !accepted.contains(&hunk.id));
        }
    }

    pub fn forget_rejected(&mut self, rejected: &HashSet<HunkId>) {
        self.dormant.iter_mut().for_each(|dormant| dormant.remove(rejected));
    }

    /// Finds a hunk that `text` lacks because another run has taken it back, where the `undone` runs are one of the two.
    /// Returns the origin of the run that is not undone.
    pub fn other_run_in_revert(&self, undone: &[Owner], text: &Tracked) -> Option<&Origin> {
        let pending = text.ids();
        self.dormant.iter().find_map(|dormant| {
            let reverter = dormant.reverted_by.as_ref()?;
            let mut origins = dormant.text.hunks.iter().filter(|it| !pending.contains(&it.id)).map(|it| &it.origin);
            match reverter.has_any(undone) {
                true => origins.find(|origin| !origin.is_only(undone)),
                false => origins.any(|origin| origin.has_any(undone)).then_some(reverter),
            }
        })
    }

    /// Gives hunks to a text that has replaced the file as a whole.
    pub fn revive_in_replacement(&mut self, text: &mut Tracked, git: Option<&GitHistory>) {
        if self.had_no_hunks(&text.bytes) {
            return;
        }
        let may_be_from_stash = git.is_some_and(|git| !git.is_committed(&text.bytes)) && !self.has_whole(&text.bytes);
        match self.stashed.iter().find(|stashed| may_be_from_stash && stashed.bytes == text.bytes) {
            Some(stashed) => text.clone_from(stashed),
            None => self.revive(text, None, git),
        }
    }

    /// Makes the dormant hunks pending whose text has returned. With `earlier`, that text must not have had them.
    pub fn revive(&mut self, text: &mut Tracked, earlier: Option<&[u8]>, git: Option<&GitHistory>) {
        // If this very text was set aside with all its hunks, then the hunks of other texts only seem to be in it.
        let known = self.dormant.iter().rposition(|dormant| dormant.is_whole && dormant.text.bytes == text.bytes);
        let candidates = known.map_or(0..self.dormant.len(), |index| index..index + 1);
        for dormant in self.dormant[candidates].iter_mut().rev() {
            let is_same_text = dormant.text.bytes == text.bytes;
            let mut found = dormant.text.found_in(&text.bytes);
            dormant.drop_repeating(&mut found, &text.bytes);
            // Among repeated lines, a change somewhere else can make a hunk seem to be back.
            if let Some(earlier) = earlier.filter(|_| !found.is_empty() && !is_same_text) {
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
            // A text that differs from the commit only in its line endings may have a hunk for just that.
            let has_own_endings =
                is_same_text && git.is_some_and(|git| !git.has_replaced_file() && git.head() != Some(&text.bytes));
            let is_clean = is_last_commit(&text.bytes) && !has_own_endings;
            let is_foreign = |Hunk { id, .. }: &Hunk| {
                let was_committed = dormant.committed.contains(id);
                let is_in_other_commit =
                    if is_clean { !(is_same_text && was_committed) } else { in_commit.contains(id) && !was_committed };
                is_in_other_commit && !by_models.contains(id)
            };
            found.retain(|hunk| !was_there.contains(&hunk.id) && !is_foreign(hunk));
            dormant.remove(&text.revive(found));
        }
    }

    /// Puts dormant hunks in the place of pending hunks that make the same change. The baseline stays the same.
    pub fn revive_in_hunks(&mut self, text: &mut Tracked, editor: &Origin) {
        let is_same = |dormant: &Dormant| {
            let is_withdrawn = dormant.text.hunks.iter().all(|hunk| dormant.is_withdrawn(hunk, editor));
            dormant.text.bytes == text.bytes && !is_withdrawn && dormant.text.baseline() == text.baseline()
        };
        if let Some(index) = self.dormant.iter().rposition(is_same) {
            text.clone_from(&self.dormant[index].text);
            self.dormant[index].remove(&text.ids());
            return;
        }
        for dormant in self.dormant.iter_mut().rev() {
            let mut found = dormant.text.found_in(&text.bytes);
            let pending = text.ids();
            found.retain(|hunk| !dormant.is_withdrawn(hunk, editor));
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

    /// Drops what is too old or of no more use. `current` is the text on disk.
    pub fn tidy(&mut self, current: &Tracked) {
        self.dormant.retain(|dormant| !dormant.text.hunks.is_empty());
        self.dormant.drain(..self.dormant.len().saturating_sub(KEPT_TEXTS));
        self.stashed.retain(|text| !text.hunks.is_empty());
        self.stashed.drain(..self.stashed.len().saturating_sub(KEPT_STASHES));
        self.without_hunks.drain(..self.without_hunks.len().saturating_sub(KEPT_TEXTS));
        if !current.hunks.is_empty() && !self.without_hunks.is_empty() {
            let with_hunks = Digest::of(&current.bytes);
            self.without_hunks.retain(|digest| *digest != with_hunks);
        }
    }

    fn has_whole(&self, bytes: &[u8]) -> bool {
        self.dormant.iter().any(|dormant| dormant.is_whole && dormant.text.bytes == bytes)
    }

    fn had_no_hunks(&self, bytes: &[u8]) -> bool {
        !self.without_hunks.is_empty() && self.without_hunks.contains(&Digest::of(bytes))
    }
}
