//! The editor's unsaved text. ACP has no word for that, so it is whatever `fs/read_text_file` gives and the disk lacks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, SessionId, WriteTextFileRequest};
use parking_lot::Mutex;
use vantage_protocol::{BufferEdit, BufferFormat, BufferState, Splice};

use super::{Bridge, Peer};

/// The daemon changes no larger file.
const FILE_LIMIT: u64 = 16 << 20;

/// The version at which each file last agreed with the disk. A buffer that is still there is behind, and not unsaved.
#[derive(Default)]
pub struct Saved(Mutex<HashMap<PathBuf, u64>>);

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

    /// The file as the user sees it.
    pub async fn text(&self, path: &Path) -> Option<String> {
        match self.unsaved(path).await {
            Some(state) => Some(state.text),
            None => on_disk(path).await.ok()?,
        }
    }

    pub async fn unsaved(&self, path: &Path) -> Option<BufferState> {
        if !self.can_be_read() {
            return None;
        }
        let disk = on_disk(path).await.ok()?;
        // The editor refuses files that it does not have, such as those outside its project.
        let request = self.peer.send_request(ReadTextFileRequest::new(self.session.clone(), path));
        let state = state(&request.block_task().await.ok()?.content);
        let mut saved = self.bridge.saved.0.lock();
        if self::state(&disk.unwrap_or_default()).version == state.version {
            saved.insert(path.into(), state.version);
        }
        (saved.get(path) != Some(&state.version)).then_some(state)
    }

    /// False if the buffer is no longer at the edit's version.
    pub async fn splice(&self, path: &Path, edit: BufferEdit) -> Result<bool, String> {
        if !self.capabilities().write_text_file {
            return Err("it has unsaved changes to the file, and takes no edits. They have to be saved first".into());
        }
        let Some(BufferState { text, format, .. }) = self.unsaved(path).await.filter(|now| now.version == edit.version)
        else {
            return Ok(false);
        };
        let mut lines: Vec<String> = text.split_terminator('\n').map(Into::into).collect();
        for Splice { start, end, lines: new } in edit.splices {
            lines.get(start..end).ok_or("the edit lies outside the text")?;
            lines.splice(start..end, new);
        }
        let ending = if format.fileformat == "dos" { "\r\n" } else { "\n" };
        let (bom, last) = (if format.bomb { "\u{feff}" } else { "" }, if format.endofline { ending } else { "" });
        let request = WriteTextFileRequest::new(self.session.clone(), path, [bom, &lines.join(ending), last].concat());
        self.peer.send_request(request).block_task().await.map(|_| true).map_err(|error| error.message)
    }

    fn capabilities(&self) -> FileSystemCapabilities {
        self.bridge.capabilities.get().map(|client| client.fs.clone()).unwrap_or_default()
    }
}

/// `None` if there is no such file. It fails for one that cannot be compared with an editor's text.
async fn on_disk(path: &Path) -> std::io::Result<Option<String>> {
    match tokio::fs::metadata(path).await {
        Ok(found) if found.is_file() && found.len() <= FILE_LIMIT => tokio::fs::read_to_string(path).await.map(Some),
        Ok(_) => Err(std::io::ErrorKind::InvalidData.into()),
        Err(_) => Ok(None),
    }
}

/// Editors differ in what they do to line endings and byte order marks, so those do not count for the version.
fn state(content: &str) -> BufferState {
    let (text, mut version) = (content.trim_start_matches('\u{feff}'), DefaultHasher::new());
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
    let (head, tail, partial, typed, formatted) = Default::default();
    BufferState { version: version.finish(), modified: true, text, head, tail, partial, format, typed, formatted }
}
