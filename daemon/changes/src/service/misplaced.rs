//! Checks the result of an undo or an unreject for repeated or lost text. Among similar blocks or after a formatter, a diff can put the
//! runs' changes in the wrong place.

use crate::service::state::Rejected;
use crate::text::{Hunk, Owner, Tracked, count_phrases, count_words, lines};

pub const COULD_DUPLICATE: &str =
    "has changed since, so undo could restore lines twice. Reject the remaining hunks instead";
const COULD_LOSE: &str =
    "has changed since, so undo could remove lines that were there before. Reject the remaining hunks instead";

/// A passage with fewer words is recognised by its single words.
const PHRASE_WORDS: usize = 3;

/// The versions of one file.
struct Texts<'t> {
    before_runs: &'t [u8],
    after_runs: &'t [u8],
    now: &'t [u8],
    /// The present text without the runs' pending hunks.
    without_pending: &'t [u8],
    /// The text that the undo would write.
    target: &'t [u8],
}

/// `changed` has the changes that `owners` made. The error continues a sentence that starts with the file's name.
pub fn check(
    changed: &Tracked,
    now: &Tracked,
    target: &[u8],
    rejects: &[Rejected],
    owners: &[Owner],
) -> Result<(), &'static str> {
    let rejected = || rejects.iter().flat_map(|rejected| &rejected.text.hunks);
    let restored = old_lines(rejected().chain(&now.hunks));
    let has_changed_since = now.bytes != changed.bytes;
    if restored.is_empty() && !has_changed_since {
        return Ok(());
    }
    let texts = Texts {
        before_runs: &changed.baseline(),
        after_runs: &changed.bytes,
        now: &now.bytes,
        without_pending: &now.rejecting(|hunk| hunk.origin.is_only(owners)).bytes,
        target,
    };
    let removed = changed.hunks.iter().flat_map(|hunk| lines(&hunk.old)).chain(lines(&restored));
    if repeats_any(removed, [texts.before_runs, texts.without_pending, target]) {
        Err(COULD_DUPLICATE)
    } else if has_changed_since && !rejects.is_empty() {
        texts.check_unique_words(&old_lines(rejected()))
    } else {
        Ok(())
    }
}

/// Whether an unreject would give the text `target` a second copy of one of the `rejected` hunks.
pub fn repeats_rejected_hunk(rejected: &Tracked, now: &[u8], target: &[u8]) -> bool {
    let hunks = rejected.inverse().hunks;
    repeats_any(hunks.iter().map(|hunk| &hunk.old[..]), [&rejected.bytes, now, target])
}

/// Whether the target still has a change of one of the `pending` hunks, which are some of the hunks of `now`. A word that
/// the hunks only move does not count.
pub fn keeps_pending_hunks(now: &Tracked, pending: &Tracked, target: &[u8]) -> bool {
    let without_pending = pending.baseline();
    if pending.hunks.is_empty() || without_pending == target {
        return false;
    }
    let baseline = now.baseline();
    let [baseline, without_pending, now, target] =
        [&baseline[..], &without_pending, &now.bytes, target].map(count_words);
    let mut added = now.keys().filter(|word| !without_pending.contains_key(*word) && !baseline.contains_key(*word));
    let mut removed = without_pending.keys().filter(|word| !now.contains_key(*word));
    added.any(|word| target.contains_key(word)) || removed.any(|word| !target.contains_key(word))
}

/// Whether the last of three texts has a second copy of a passage that is unique in the first, and that the second has
/// once at most. A passage is recognised by its phrases, since a formatter may have wrapped its lines.
fn repeats_any<'p>(passages: impl Iterator<Item = &'p [u8]>, texts: [&[u8]; 3]) -> bool {
    if texts[1] == texts[2] || texts[0] == texts[2] {
        return false;
    }
    let (short, long): (Vec<_>, Vec<_>) = passages.partition(|it| count_phrases::<PHRASE_WORDS>(it).is_empty());
    repeats_phrases::<PHRASE_WORDS>(&long, texts) || repeats_phrases::<1>(&short, texts)
}

fn repeats_phrases<const N: usize>(passages: &[&[u8]], texts: [&[u8]; 3]) -> bool {
    if passages.is_empty() {
        return false;
    }
    let [before, expected, found] = texts.map(count_phrases::<N>);
    let is_unique = |phrase| before.get(&phrase) == Some(&1) && expected.get(&phrase) <= Some(&1);
    passages.iter().map(|passage| count_phrases::<N>(passage)).any(|phrases| {
        phrases.keys().copied().any(is_unique) && phrases.keys().all(|phrase| found.get(phrase) > Some(&1))
    })
}

fn old_lines<'h>(hunks: impl Iterator<Item = &'h Hunk>) -> Vec<u8> {
    hunks.flat_map(|hunk| hunk.old.iter().copied()).collect()
}

impl Texts<'_> {
    /// Fails if the target loses a word that was unique before the runs, or repeats one that a reject has restored.
    fn check_unique_words(&self, restored: &[u8]) -> Result<(), &'static str> {
        let [before, after, now, target, restored] =
            [self.before_runs, self.after_runs, self.now, self.target, restored].map(count_words);
        for (word, _) in before.iter().filter(|(_, count)| **count == 1) {
            let [after, now, target] = [&after, &now, &target].map(|counts| counts.get(word).copied().unwrap_or(0));
            if after <= 1 && now > 0 && target == 0 {
                return Err(COULD_LOSE);
            } else if after == 0 && now == 1 && target > 1 && restored.contains_key(word) {
                return Err(COULD_DUPLICATE);
            }
        }
        Ok(())
    }
}
