//! The questions that tools put to the run's editor.

use serde::de::DeserializeOwned;
use vantage_protocol::{ToolQuery, parse};

use crate::{Place, Workspace};

impl Workspace {
    /// The error says why there is no answer.
    pub async fn query<T: DeserializeOwned>(&self, query: ToolQuery) -> Result<T, String> {
        let editor = self.editor.as_ref().ok_or("no editor is attached to this run")?;
        parse(editor.query(query).await?.ok_or("the editor that started this run has left")?)
    }

    /// The workspace's files that have unsaved changes in the run's editor.
    pub fn unsaved_files(&self) -> Vec<Place> {
        self.modified_under(&self.root).into_iter().map(|(_, name)| self.place(name)).collect()
    }
}
