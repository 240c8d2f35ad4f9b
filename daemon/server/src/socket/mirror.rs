//! Caches the last known text of an editor's buffers. After a keystroke in a large file, the editor then sends one line
//! instead of the whole file.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use vantage_protocol::BufferState;

const BUFFERS_KEPT: usize = 8;

/// The cached buffers, most recently used first.
#[derive(Default)]
pub struct Mirrors(VecDeque<(PathBuf, Mirror)>);

#[derive(Default)]
pub struct Mirror {
    pub version: u64,
    /// Each line is followed by `\n`.
    pub text: String,
}

impl Mirrors {
    pub fn take(&mut self, path: &Path) -> Option<Mirror> {
        let index = self.0.iter().position(|(cached, _)| cached == path)?;
        self.0.remove(index).map(|(_, mirror)| mirror)
    }

    pub fn insert(&mut self, path: &Path, mirror: Mirror) {
        self.0.push_front((path.into(), mirror));
        self.0.truncate(BUFFERS_KEPT);
    }
}

impl Mirror {
    pub fn apply(self, state: &BufferState) -> Result<Self, String> {
        let lines: Vec<&str> = self.text.split_inclusive('\n').collect();
        let changed_end = lines.len().checked_sub(state.tail).filter(|end| *end >= state.head);
        let changed_end = changed_end.ok_or("it left out lines that the daemon does not have")?;
        let text = [&lines[..state.head], &[&*state.text], &lines[changed_end..]].concat().concat();
        Ok(Self { version: state.version, text })
    }
}
