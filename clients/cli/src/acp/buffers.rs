//! Reads and edits the editor's unsaved buffers. ACP has no notion of unsaved text, so a file counts as unsaved when
//! `fs/read_text_file` returns something other than the disk's text.

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, SessionId, WriteTextFileRequest};
use vantage_protocol::{BufferEdit, BufferState, Splice};

use super::bridge::Bridge;
use super::rpc::Peer;
use crate::editor::text::{buffer_state, fingerprint, read_from_disk};

#[derive(Clone)]
pub struct Buffers {
    bridge: Arc<Bridge>,
    peer: Peer,
    session: SessionId,
}

impl Buffers {
    pub fn new(bridge: Arc<Bridge>, peer: Peer, session: SessionId) -> Self {
        Self { bridge, peer, session }
    }

    pub fn can_be_read(&self) -> bool {
        self.capabilities().read_text_file
    }

    /// Returns the file's text as the user sees it.
    pub async fn text(&self, path: &Path) -> Option<String> {
        match self.unsaved(path).await {
            Some(state) => Some(state.text),
            None => read_from_disk(path).ok()?,
        }
    }

    pub async fn unsaved(&self, path: &Path) -> Option<BufferState> {
        if !self.can_be_read() {
            return None;
        }
        let disk = read_from_disk(path).ok()?;
        // The editor refuses files that it cannot open, such as files outside its project.
        let request = self.peer.send_request(ReadTextFileRequest::new(self.session.clone(), path));
        let state = buffer_state(&request.block_task().await.ok()?.content);
        let mut saved = self.bridge.saved_versions.lock();
        if fingerprint(&disk.unwrap_or_default()) == state.version {
            saved.insert(path.into(), state.version);
        }
        (saved.get(path) != Some(&state.version)).then_some(state)
    }

    /// Applies an edit to the buffer. Returns false if the buffer is no longer at the edit's version.
    pub async fn splice(&self, path: &Path, edit: BufferEdit) -> Result<bool, String> {
        if !self.capabilities().write_text_file {
            return Err(
                "it has unsaved changes to the file, and does not accept edits. The changes must be saved first".into(),
            );
        }
        let Some(BufferState { text, format, .. }) =
            self.unsaved(path).await.filter(|current| current.version == edit.version)
        else {
            return Ok(false);
        };
        let mut lines: Vec<String> = text.split_terminator('\n').map(Into::into).collect();
        for Splice { start, end, lines: new } in edit.splices {
            lines.get(start..end).ok_or("the edit lies outside the text")?;
            lines.splice(start..end, new);
        }
        let ending = if format.fileformat == "dos" { "\r\n" } else { "\n" };
        let bom = if format.bomb { "\u{feff}" } else { "" };
        let last = if format.endofline { ending } else { "" };
        let request = WriteTextFileRequest::new(self.session.clone(), path, [bom, &lines.join(ending), last].concat());
        self.peer.send_request(request).block_task().await.map(|_| true).map_err(|error| error.message)
    }

    fn capabilities(&self) -> FileSystemCapabilities {
        self.bridge.capabilities.get().map(|client| client.fs.clone()).unwrap_or_default()
    }
}
