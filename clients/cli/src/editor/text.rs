//! Compares an editor's text with the disk, and describes that text for the daemon.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use vantage_protocol::{BufferFormat, BufferState};

/// The daemon does not edit files larger than this.
pub const FILE_LIMIT: u64 = 16 << 20;

/// Reads the file, or returns `None` if it does not exist. Fails if the file cannot be compared with an editor's text.
pub fn read_from_disk(path: &Path) -> std::io::Result<Option<String>> {
    match std::fs::metadata(path) {
        Ok(metadata) if metadata.is_file() && metadata.len() <= FILE_LIMIT => std::fs::read_to_string(path).map(Some),
        Ok(_) => Err(std::io::ErrorKind::InvalidData.into()),
        Err(_) => Ok(None),
    }
}

/// A hash of the lines. It ignores line endings and byte order marks, because editors treat them in different ways.
pub fn fingerprint(content: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.trim_start_matches('\u{feff}').lines().for_each(|line| line.hash(&mut hasher));
    hasher.finish()
}

/// Describes a modified buffer with this content. The version is the content's fingerprint.
pub fn buffer_state(content: &str) -> BufferState {
    let text = content.trim_start_matches('\u{feff}');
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
        version: fingerprint(content),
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
