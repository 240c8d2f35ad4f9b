//! The editor that started a run, and the unsaved text that it holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use vantage_protocol::{BufferEdit, BufferText, Diagnostic, FileEvent};

use crate::{Buffer, Error, Place, Result, Workspace};

type Reply<T> = std::result::Result<T, String>;

/// Whether an editor loads a file that is not open, in order to get its diagnostics.
#[derive(Clone, Copy, PartialEq)]
pub enum Loading {
    Never,
    /// Only an editor that has language servers and answers at once loads the file.
    IfReady,
    Always,
}

/// `EditorCall` says what each call means. An editor that has disconnected has no open files.
#[async_trait]
pub trait Editor: Send + Sync {
    /// The id stays the same when the editor reconnects.
    fn id(&self) -> &str;
    fn is_connected(&self) -> bool;
    /// Returns true while the editor only reports its buffers and saves. Such an editor shows no approvals.
    fn is_in_background(&self) -> bool;
    /// The files that have unsaved changes, under the editor's own names for them.
    fn modified(&self) -> Vec<PathBuf>;
    /// Returns true if the editor does not report its modified files. Such an editor is asked about each file that is read.
    fn cannot_list_modified(&self) -> bool;
    async fn buffer_text(&self, path: &Path) -> Reply<Option<BufferText>>;
    async fn buffer(&self, path: &Path) -> Reply<Option<Buffer>>;
    async fn splice(&self, path: &Path, edit: BufferEdit) -> Reply<bool>;
    /// Returns true if the editor has language servers, and its current folder or one of its files is under `root`.
    fn has_language_servers_in(&self, root: &Path) -> bool;
    async fn diagnostics(&self, path: &Path, fresh: bool, loading: Loading) -> Reply<Option<Vec<Diagnostic>>>;
    async fn follow(&self, event: FileEvent);
    /// Returns `None` if the editor disconnects before it answers.
    async fn query(&self, query: vantage_protocol::ToolQuery) -> Reply<Option<serde_json::Value>>;
}

impl Workspace {
    pub fn editor(&self) -> Option<&Arc<dyn Editor>> {
        self.editor.as_ref().filter(|editor| editor.is_connected())
    }

    pub fn is_modified(&self, place: &Place) -> bool {
        self.modified_name(&place.real).is_some()
    }

    /// The editor's buffer for the file, modified or not.
    pub async fn buffer(&self, place: &Place) -> Result<Option<Buffer>> {
        let Some(editor) = self.editor() else { return Ok(None) };
        match editor.buffer(&self.name_for(place)).await {
            Ok(Some(buffer)) if buffer.bytes.contains(&0) => {
                Err(Error::Binary { path: place.to_string(), bytes: buffer.bytes.len() as u64 })
            }
            // An editor that does not answer blocks only the files that it has unsaved changes to.
            Err(_) if !self.is_modified(place) => Ok(None),
            reply => reply.map_err(|cause| Error::Editor { path: place.to_string(), cause }),
        }
    }

    /// Returns false if the buffer is no longer at the edit's version.
    pub async fn splice(&self, place: &Place, edit: BufferEdit) -> Result<bool> {
        let Some(editor) = self.editor() else { return Ok(false) };
        let spliced = editor.splice(&self.name_for(place), edit).await;
        spliced.map_err(|cause| Error::Editor { path: place.to_string(), cause })
    }

    /// Returns `None` unless the editor has a language server for the file.
    pub async fn diagnostics(&self, place: &Place, fresh: bool, loading: Loading) -> Reply<Option<Vec<Diagnostic>>> {
        let editor = self.editor().ok_or("the editor has disconnected")?;
        editor.diagnostics(&self.name_for(place), fresh, loading).await
    }

    /// The real path of each file with unsaved changes at or under `real`, and the editor's name for it.
    pub(crate) fn modified_under(&self, real: &Path) -> Vec<(PathBuf, PathBuf)> {
        let names = self.editor.iter().flat_map(|editor| editor.modified());
        names.map(|name| (self.place(&name).real, name)).filter(|(path, _)| path.starts_with(real)).collect()
    }

    /// The editor's text for the file at `real`, if it differs from the disk's.
    pub(crate) async fn unsaved(&self, real: &Path) -> Result<Option<BufferText>> {
        let Some(editor) = self.editor() else { return Ok(None) };
        let name = self.modified_name(real).or_else(|| editor.cannot_list_modified().then(|| real.into()));
        let Some(name) = name else { return Ok(None) };
        editor.buffer_text(&name).await.map_err(|cause| Error::Editor { path: self.show(real), cause })
    }

    fn modified_name(&self, real: &Path) -> Option<PathBuf> {
        self.modified_under(real).into_iter().find(|(path, _)| path == real).map(|(_, name)| name)
    }

    fn name_for(&self, place: &Place) -> PathBuf {
        self.modified_name(&place.real).unwrap_or_else(|| place.real.clone())
    }
}
