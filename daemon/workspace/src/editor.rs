//! The editor that started a run, and the unsaved text that it holds.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use vantage_protocol::BufferText;

use crate::{Error, Result, Workspace};

#[async_trait]
pub trait Editor: Send + Sync {
    /// The files that have unsaved changes, under the editor's own names for them. None once it has left.
    fn modified(&self) -> Vec<PathBuf>;

    /// The text of one of those, or `None` if it was saved or closed meanwhile.
    async fn buffer_text(&self, path: &Path) -> std::result::Result<Option<BufferText>, String>;
}

impl Workspace {
    /// The real path of each file with unsaved changes at or under `real`, and the editor's name for it.
    pub(crate) fn modified_under(&self, real: &Path) -> Vec<(PathBuf, PathBuf)> {
        let names = self.editor.iter().flat_map(|editor| editor.modified());
        names.map(|name| (self.place(&name).real, name)).filter(|(path, _)| path.starts_with(real)).collect()
    }

    /// The editor's text for the file at `real`, if it differs from the disk's.
    pub(crate) async fn unsaved(&self, real: &Path) -> Result<Option<BufferText>> {
        let name = self.modified_under(real).into_iter().find(|(path, _)| path == real);
        let Some((editor, (_, name))) = self.editor.as_ref().zip(name) else { return Ok(None) };
        editor.buffer_text(&name).await.map_err(|cause| Error::Editor { path: self.show(real), cause })
    }
}
