//! Tracks a model that reads a long file in several calls. Once it has read every line, it may overwrite the file.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::Mutex;
use vantage_protocol::SessionId;

/// The number of recent partial reads that are remembered.
const READS_KEPT: usize = 512;
/// The end of a range of lines that reaches the end of its file.
pub const END: usize = usize::MAX;

#[derive(Default)]
pub struct ReadProgress(Mutex<VecDeque<(FileVersion, Range<usize>)>>);

/// One version of a file, as one conversation reads it.
#[derive(Clone, PartialEq)]
pub struct FileVersion {
    pub reader: SessionId,
    pub path: PathBuf,
    pub revision: String,
}

impl ReadProgress {
    /// Records that the reader has seen `lines`, counted from 1. Returns whether it has now seen the whole file.
    pub fn record(&self, file: FileVersion, lines: Range<usize>) -> bool {
        if lines == (1..END) {
            return true;
        }
        let mut reads = self.0.lock();
        reads.truncate(READS_KEPT - 1);
        reads.push_front((file.clone(), lines));
        let mut seen: Vec<_> = reads.iter().filter(|(other, _)| *other == file).map(|(_, lines)| lines).collect();
        seen.sort_by_key(|lines| lines.start);
        seen.iter().fold(1, |next, lines| if lines.start <= next { next.max(lines.end) } else { next }) == END
    }
}
