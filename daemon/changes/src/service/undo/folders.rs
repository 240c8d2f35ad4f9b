//! Works out which folders an undo makes, removes or gives their earlier mode.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use vantage_store::Step;
use vantage_workspace::Mode;

use crate::service::folders::{FolderEdit, FolderEdits, mode_of};

/// Returns the edits that revert `folder_steps`. A folder that someone has changed since stays as it is.
///
/// Without `includes_unknown`, a step whose author is unknown counts only if one of `files` is in its folder.
pub(super) fn revert(folder_steps: Vec<Step>, files: &[impl AsRef<Path>], includes_unknown: bool) -> FolderEdits {
    let with_files: HashSet<_> = files.iter().flat_map(|file| file.as_ref().ancestors().skip(1)).collect();
    let mut edits = BTreeMap::new();
    for Step { path, details, .. } in folder_steps {
        let [before, after] = details.modes.map(|mode| mode.map(Mode));
        let is_for_files = with_files.contains(&*path) && before.is_some() != after.is_some();
        if includes_unknown || !details.author_unknown || is_for_files {
            edits.entry(path.clone()).or_insert(FolderEdit { path, before: None, after: before }).before = after;
        }
    }
    let as_it_is_now = |edit: FolderEdit| {
        let now = mode_of(&edit.path);
        // A folder that the runs have made is removed whatever its mode is.
        let is_unchanged = now == edit.before || edit.after.is_none() && edit.before.is_some();
        (is_unchanged && now != edit.after).then_some(FolderEdit { before: now, ..edit })
    };
    FolderEdits(edits.into_values().filter_map(as_it_is_now).collect())
}
