//! Reads and edits the editor's unsaved buffers. ACP has no notion of unsaved text, so a file counts as unsaved when
//! `fs/read_text_file` returns something other than the disk's text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, SessionId, WriteTextFileRequest};
use vantage_protocol::{BufferEdit, BufferFormat, BufferState, Splice};

use super::bridge::Bridge;
use super::rpc::Peer;

/// The daemon does not edit files larger than this.
const FILE_LIMIT: u64 = 16 << 20;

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
            None => read_from_disk(path).await.ok()?,
        }
    }

    pub async fn unsaved(&self, path: &Path) -> Option<BufferState> {
        if !self.can_be_read() {
            return None;
        }
        let disk = read_from_disk(path).await.ok()?;
        // The editor refuses files that it cannot open, such as files outside its project.
        let request = self.peer.send_request(ReadTextFileRequest::new(self.session.clone(), path));
        let state = buffer_state(&request.block_task().await.ok()?.content);
        let mut saved = self.bridge.saved_versions.lock();
        if buffer_state(&disk.unwrap_or_default()).version == state.version {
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

/// Reads the file, or returns `None` if it does not exist. Fails if the file cannot be compared with an editor's text.
async fn read_from_disk(path: &Path) -> std::io::Result<Option<String>> {
    match tokio::fs::metadata(path).await {
        Ok(metadata) if metadata.is_file() && metadata.len() <= FILE_LIMIT => {
            tokio::fs::read_to_string(path).await.map(Some)
        }
        Ok(_) => Err(std::io::ErrorKind::InvalidData.into()),
        Err(_) => Ok(None),
    }
}

/// The version ignores line endings and byte order marks, because editors treat them in different ways.
fn buffer_state(content: &str) -> BufferState {
    let text = content.trim_start_matches('\u{feff}');
    let mut version = DefaultHasher::new();
    text.lines().for_each(|line| line.hash(&mut version));
    let is_dos = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let format = BufferFormat {
        fileformat: if is_dos { "dos" } else { "unix" }.into(),
        fileencoding: String::new(),
        bomb: text.len() < content.len(),
        endofline: text.ends_with('\n'),
    };
    let mut text = if is_dos { text.replace("\r\n", "\n") } else { text.into() };
    text.extend((!format.endofline).then_some('\n'));
    BufferState {
        version: version.finish(),
        modified: true,
        text,
        head: 0,
        tail: 0,
        partial: false,
        format,
        typed: false,
        formatted: false,
    }
}
