//! Protects a file that a command moved into the workspace, or out of an ignored path.
//!
//! The moved file looks new, so undo removes it. Its earlier path is not known, and no other copy of it may exist.

use std::collections::HashSet;
use std::path::PathBuf;

use vantage_store::Step;

use crate::Result;
use crate::service::OpenFile;

/// Returns the files that the steps moved here from a path that no step names.
pub(super) fn find(steps: &[Step]) -> Vec<PathBuf> {
    let deleted: HashSet<_> =
        steps.iter().filter(|step| step.after.is_none()).filter_map(|it| it.before.as_ref()).collect();
    let has_no_source = |step: &&Step| step.after.as_ref().is_some_and(|content| !deleted.contains(content));
    steps.iter().filter(|step| step.details.was_moved_here).filter(has_no_source).map(|it| it.path.clone()).collect()
}

impl OpenFile<'_> {
    /// Copies the file to the trash, and returns a message that says so.
    pub(super) async fn keep_in_trash(&self) -> Result<Option<String>> {
        let is_rename = self.state.shape.as_ref().is_some_and(|change| change.renamed_from.is_some());
        let Some(image) = self.disk.clone().filter(|_| !is_rename) else { return Ok(None) };
        let copy = self.changes.place_in_trash(self.workspace, &self.place);
        self.workspace.replace(&copy, None, Some(image)).await?;
        let copy = copy.real.display();
        Ok(Some(format!("A command moved {} here from a path that is not tracked. The file is now {copy}", self.place)))
    }
}
