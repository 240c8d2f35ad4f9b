//! Every editor that is connected.

use std::sync::Arc;

use parking_lot::Mutex;
use vantage_protocol::FileEvent;

use crate::{Editor, Place, Workspace};

#[derive(Default)]
pub struct Editors(Mutex<Vec<Arc<dyn Editor>>>);

impl Editors {
    pub fn join(&self, editor: Arc<dyn Editor>) {
        self.0.lock().push(editor);
    }

    /// Returns true if the user works with Vantage in no editor.
    pub fn is_empty(&self) -> bool {
        self.connected().iter().all(|editor| editor.is_in_background())
    }

    pub fn is_connected(&self, id: &str) -> bool {
        self.connected().iter().any(|editor| editor.id() == id)
    }

    /// Returns the workspace as an editor with language servers sees it. That is the workspace's own editor, or else the
    /// editor that connected last among those that have the workspace open.
    pub fn with_language_servers(&self, workspace: &Workspace) -> Option<Workspace> {
        // An editor that is connected over ACP cannot list its modified files, and can only give the text of a file.
        if workspace.editor().is_some_and(|editor| !editor.cannot_list_modified()) {
            return Some(workspace.clone());
        }
        let lender =
            self.connected().into_iter().rev().find(|editor| editor.has_language_servers_in(workspace.root()))?;
        Some(Workspace::new(workspace.root().into(), Some(lender)))
    }

    /// Whether an editor other than the workspace's has unsaved changes to the file.
    pub fn has_other_modified(&self, workspace: &Workspace, place: &Place) -> bool {
        self.others(workspace).flat_map(|editor| editor.modified()).any(|name| workspace.place(name).real == place.real)
    }

    /// Returns the workspace's files that have unsaved changes, each with the workspace as its editor sees it. The files
    /// of the workspace's own editor come last.
    pub fn unsaved_files(&self, workspace: &Workspace) -> Vec<(Workspace, Place)> {
        let editors = self.others(workspace).chain(workspace.editor().cloned());
        let mut files = Vec::new();
        for view in editors.map(|editor| Workspace::new(workspace.root().into(), Some(editor))) {
            files.extend(view.modified_under(view.root()).iter().map(|(real, _)| (view.clone(), view.exact(real))));
        }
        files
    }

    /// Sends the event to every editor, and waits only for the workspace's own editor.
    pub async fn follow(&self, workspace: &Workspace, event: FileEvent) {
        for (editor, event) in self.others(workspace).zip(std::iter::repeat(event.clone())) {
            tokio::spawn(async move { editor.follow(event).await });
        }
        if let Some(editor) = workspace.editor() {
            editor.follow(event).await;
        }
    }

    fn others(&self, workspace: &Workspace) -> impl Iterator<Item = Arc<dyn Editor>> {
        self.connected().into_iter().filter(|editor| workspace.editor().is_none_or(|own| own.id() != editor.id()))
    }

    fn connected(&self) -> Vec<Arc<dyn Editor>> {
        let mut editors = self.0.lock();
        editors.retain(|editor| editor.is_connected());
        editors.clone()
    }
}
