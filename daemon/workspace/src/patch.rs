//! Writes the difference between two texts as the hunks of a unified diff.

use std::time::Duration;

use similar::TextDiff;

/// A comparison that takes longer than this gives larger hunks.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// The result has no file header. It is empty if the texts are equal.
pub fn patch_hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    TextDiff::configure().timeout(DIFF_TIME).newline_terminated(true).diff_slices(&old, &new).unified_diff().to_string()
}
