//! Makes all the changes of a patch, or none of them.
//!
//! Every file is checked before the first one is written. If a step still fails, the earlier steps are taken back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use vantage_agent::{SecretsInEdit, ToolContext, ToolError};
use vantage_changes::{Review, WriteTarget};
use vantage_protocol::RunResult;
use vantage_secrets::Restorer;
use vantage_workspace::Place;

use super::hunks;
use super::parse::Hunk;
use crate::file_change::{FileChange, Prepared, Written};
use crate::remove_file::{self, Removed};
use crate::rename_file::Rename;
use crate::{Revision, paths, write};

/// The steps run in this order: changes of text, renames, removals.
pub struct Transaction {
    changes: Vec<FileChange<TextPatch>>,
    pub renames: Vec<Rename>,
    pub removals: Vec<Place>,
    context: ToolContext,
}

struct TextPatch {
    place: Place,
    content: Option<String>,
    updates: Vec<Vec<Hunk>>,
    remarks: Mutex<String>,
    context: ToolContext,
}

/// A step that has been made.
enum Done<'a> {
    Written(Written<'a>),
    /// A file was renamed. The string is the report for the model.
    Renamed(&'a Rename, String),
    Removed(&'a Place, Removed),
}

impl Transaction {
    pub fn new(context: ToolContext) -> Self {
        Self { changes: Vec::new(), renames: Vec::new(), removals: Vec::new(), context }
    }

    /// Adds a step that replaces the file's text with `content`, if there is any, and then applies `updates`.
    pub fn change_text(&mut self, place: Place, content: Option<String>, updates: Vec<Vec<Hunk>>) {
        let context = self.context.clone();
        let patch = TextPatch { place: place.clone(), content, updates, remarks: Mutex::default(), context };
        // Every patch locks its files in path order, so two patches cannot deadlock.
        let position = self.changes.partition_point(|change| change.place.real < place.real);
        self.changes.insert(position, FileChange::new(place, patch, self.context.clone()));
    }

    pub fn changed_places(&self) -> impl Iterator<Item = &Place> {
        self.changes.iter().map(|change| &change.place)
    }

    pub fn secrets(&self) -> Vec<Arc<SecretsInEdit>> {
        self.changes.iter().map(|change| change.secrets.clone()).collect()
    }

    /// Returns the diff of every file, for the user to approve.
    pub async fn preview(&self) -> Result<String, ToolError> {
        let mut diff = String::new();
        for rename in &self.renames {
            rename.check(&self.context).map_err(nothing_changed)?;
            diff += &format!("rename from {}\nrename to {}\n", rename.from, rename.to);
        }
        for place in &self.removals {
            diff += &remove_file::preview(place, &self.context).await.map_err(nothing_changed)?;
        }
        for change in &self.changes {
            diff += &change.preview().await.map_err(nothing_changed)?;
        }
        Ok(diff)
    }

    pub async fn perform(&self) -> Result<String, ToolError> {
        let prepared = self.prepare().await.map_err(nothing_changed)?;
        let new_folders = self.missing_folders();
        let mut done = Vec::new();
        let Err(cause) = self.make_steps(prepared, &mut done).await else {
            return Ok(join_all(done.into_iter().map(Done::report)).await.join("\n"));
        };
        let mut failures = Vec::new();
        for step in done.into_iter().rev() {
            failures.extend(step.take_back(&self.context).await.err().map(|ToolError(cause)| cause));
        }
        for folder in new_folders {
            // This removes only an empty folder.
            let _ = tokio::fs::remove_dir(folder).await;
        }
        if failures.is_empty() {
            return Err(nothing_changed(cause));
        }
        let failures = failures.join("\n");
        Err(ToolError(format!(
            "{}\nThe patch is partly applied, since these steps could not be undone:\n{failures}",
            cause.0
        )))
    }

    async fn prepare(&self) -> Result<Vec<Prepared<'_, TextPatch>>, ToolError> {
        for rename in &self.renames {
            rename.check(&self.context)?;
        }
        for place in &self.removals {
            remove_file::check(place, &self.context)?;
        }
        let mut prepared = Vec::new();
        for change in &self.changes {
            prepared.push(change.prepare().await?);
        }
        Ok(prepared)
    }

    async fn make_steps<'a>(
        &'a self,
        prepared: Vec<Prepared<'a, TextPatch>>,
        done: &mut Vec<Done<'a>>,
    ) -> Result<(), ToolError> {
        for change in prepared {
            done.push(Done::Written(change.write().await?));
        }
        for rename in &self.renames {
            done.push(Done::Renamed(rename, rename.perform(&self.context).await?));
        }
        for place in &self.removals {
            done.push(Done::Removed(place, remove_file::remove(place, &self.context).await?));
        }
        Ok(())
    }

    /// Returns the folders that the patch will create, each before its parent.
    fn missing_folders(&self) -> Vec<PathBuf> {
        let files = self.changed_places().chain(self.renames.iter().map(|rename| &rename.to));
        let missing = files.flat_map(|file| file.real.ancestors().skip(1).take_while(|folder| !folder.exists()));
        let mut folders: Vec<_> = missing.map(Path::to_owned).collect();
        folders.sort_by(|one, other| other.cmp(one));
        folders
    }
}

impl Done<'_> {
    async fn report(self) -> String {
        match self {
            Self::Written(written) => written.report().await,
            Self::Renamed(_, report) => report,
            Self::Removed(place, removed) => removed.report(place),
        }
    }

    async fn take_back(self, context: &ToolContext) -> Result<(), ToolError> {
        let rename = match self {
            Self::Written(Written { place, old, new, .. }) => {
                return restore(place, Some(&new), old.as_deref(), Review::Pending, context).await;
            }
            Self::Removed(place, Removed::Deleted(old)) => {
                return restore(place, None, Some(&old), Review::Accepted, context).await;
            }
            Self::Removed(place, Removed::Trashed(path)) => {
                Rename { from: context.workspace().entry(path), to: place.clone() }
            }
            Self::Renamed(Rename { from, to }, _) => Rename { from: to.clone(), to: from.clone() },
        };
        rename.perform(context).await.map(drop)
    }
}

/// Puts `old` back, unless someone has changed the file since it held `expected`.
async fn restore(
    place: &Place,
    expected: Option<&[u8]>,
    old: Option<&[u8]>,
    review: Review,
    context: &ToolContext,
) -> Result<(), ToolError> {
    if expected == old {
        return Ok(());
    }
    let mut file = context.run_context.changes().open(context.workspace(), place, WriteTarget::Auto).await?;
    if file.bytes() != expected {
        return Err(ToolError(format!("{place} has changed again since the patch changed it")));
    }
    Ok(file.write(old, &context.author, review).await?)
}

fn nothing_changed(ToolError(cause): ToolError) -> ToolError {
    ToolError(format!("no file was changed. Fix this and send the whole patch again.\n{cause}"))
}

impl Revision for TextPatch {
    fn texts_from_model(&self) -> Vec<&str> {
        let hunks = self.updates.iter().flatten();
        let lines = hunks.flat_map(|hunk| hunk.anchors.iter().chain(hunk.lines.iter().map(|(_, line)| line)));
        self.content.iter().chain(lines).map(String::as_str).collect()
    }

    fn new_contents(
        &self,
        current: Option<&[u8]>,
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let Self { place, context, .. } = self;
        let in_file = |cause: String| ToolError(format!("{place}: {cause}"));
        let mut bytes = match (&self.content, current) {
            (Some(content), _) => {
                write::whole_file(&place.real, current, &secrets.restore(content)?).map_err(|error| in_file(error.0))?
            }
            (None, Some(current)) => current.to_vec(),
            (None, None) => return Err(paths::missing(place, context)),
        };
        let mut remarks = String::new();
        for hunks in &self.updates {
            let mut hunks = hunks.clone();
            for Hunk { anchors, lines, .. } in &mut hunks {
                for line in anchors.iter_mut().chain(lines.iter_mut().map(|(_, line)| line)) {
                    *line = secrets.restore(line).map_err(|error| in_file(error.to_string()))?.into_owned();
                }
            }
            let applied = hunks::apply(&place.real, &bytes, &hunks).map_err(|cause| {
                // The cause quotes the file, which a rule may forbid.
                in_file(if context.run_context.gate.hides(&place.real) {
                    "a hunk does not apply".into()
                } else {
                    cause
                })
            })?;
            bytes = applied.bytes;
            remarks += &applied.remarks;
        }
        *self.remarks.lock() = remarks;
        Ok((bytes, None))
    }

    fn overwrites(&self) -> bool {
        self.content.is_some()
    }

    fn remarks(&self) -> String {
        self.remarks.lock().clone()
    }
}
