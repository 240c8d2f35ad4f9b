//! Tells the model about the errors and warnings that its edits have caused.
//!
//! A file's diagnostics are read before its first edit in a turn, and again after the turn's last call. So an error that
//! a later edit of the same turn has mended is not reported.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use futures::future::join_all;
use parking_lot::Mutex;
use vantage_protocol::Diagnostic;
use vantage_workspace::{Loading, Place, Workspace};

use crate::{RunContext, ToolContext};

/// A file that is not open is loaded only if it is among this many files that a turn edits first.
const LOADED_FILES: usize = 10;
const LOADED_BYTES: u64 = 1 << 20;
const SHOWN_FOR_A_FILE: usize = 10;
const SHOWN_FILES: usize = 10;
const MESSAGE_BYTES: usize = 400;

/// The files that the current turn has edited, by their real paths.
#[derive(Default)]
pub(crate) struct EditedFiles(Mutex<BTreeMap<PathBuf, EditedFile>>);

struct EditedFile {
    place: Place,
    loading: Loading,
    /// The diagnostics before the first edit. `None` if no language server looks at the file.
    before: Option<Vec<Diagnostic>>,
}

impl RunContext {
    /// Returns the workspace as an editor with language servers sees it. A run that has no such editor borrows one.
    pub fn with_language_servers(&self) -> Option<Workspace> {
        self.agent.editors.with_language_servers(&self.workspace)
    }
}

impl ToolContext {
    /// Call this before a file is written, so that [`Self::new_diagnostics`] covers the file.
    pub async fn remember_diagnostics(&self, place: &Place, is_new_file: bool) {
        let Some(workspace) = self.run_context.with_language_servers() else { return };
        let edited = &self.edited_files.0;
        if self.run_context.gate.hides(&place.real) || edited.lock().contains_key(&place.real) {
            return;
        }
        let may_load = edited.lock().len() < LOADED_FILES
            && place.real.starts_with(workspace.root())
            && place.real.metadata().map_or(0, |found| found.len()) <= LOADED_BYTES;
        let loading = if may_load { Loading::IfReady } else { Loading::Never };
        let before = if is_new_file { Some(Vec::new()) } else { self.read(&workspace, place, false, loading).await };
        edited.lock().insert(place.real.clone(), EditedFile { place: place.clone(), loading, before });
    }

    /// Lists the diagnostics that the edits since the last call have caused. Each line follows a line break.
    pub async fn new_diagnostics(&self) -> String {
        let edited = std::mem::take(&mut *self.edited_files.0.lock());
        if edited.is_empty() {
            return String::new();
        }
        let Some(workspace) = self.run_context.with_language_servers() else { return String::new() };
        let compare = async |EditedFile { place, loading, before }: EditedFile| {
            let before = before?;
            let new = added(before, self.read(&workspace, &place, true, loading).await?);
            (!new.is_empty()).then_some((place, new))
        };
        let files: Vec<_> = join_all(edited.into_values().map(compare)).await.into_iter().flatten().collect();
        let mut report = String::new();
        if !files.is_empty() {
            let _ = write!(report, "\n{} new diagnostic(s):", files.iter().map(|(_, new)| new.len()).sum::<usize>());
        }
        for (place, new) in files.iter().take(SHOWN_FILES) {
            for Diagnostic { line, severity, message } in new.iter().take(SHOWN_FOR_A_FILE) {
                let message = self.run_context.filter().mask(message);
                let message = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
                let _ = write!(report, "\n{place}:{line}: {severity}: {message}");
            }
        }
        report
    }

    /// An edit goes ahead without diagnostics if the editor fails or the run is cancelled.
    async fn read(
        &self,
        workspace: &Workspace,
        place: &Place,
        fresh: bool,
        loading: Loading,
    ) -> Option<Vec<Diagnostic>> {
        self.cancel.run_until_cancelled(workspace.diagnostics(place, fresh, loading)).await?.ok()?
    }
}

/// Returns the new diagnostics, errors first. An edit moves lines, so only the severity and the message are compared.
fn added(before: Vec<Diagnostic>, mut after: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut counts = BTreeMap::<_, usize>::new();
    for Diagnostic { severity, message, .. } in before {
        *counts.entry((severity, message)).or_default() += 1;
    }
    after.retain(|Diagnostic { severity, message, .. }| {
        let count = counts.get_mut(&(severity.clone(), message.clone())).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_none()
    });
    after.sort_by_key(|diagnostic| (diagnostic.severity != "error", diagnostic.line));
    after
}
