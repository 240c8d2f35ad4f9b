//! The output of a process. It is kept in an unnamed temporary file, so large output uses no memory and leaves no file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use parking_lot::Mutex;
use tokio::sync::watch;

/// This many bytes are kept from the start of the output, and as many from its end.
const KEPT: u64 = 16 << 20;

pub struct Output {
    file: Mutex<File>,
    length: watch::Sender<u64>,
}

impl Output {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { file: Mutex::new(tempfile::tempfile()?), length: watch::Sender::new(0) })
    }

    pub(super) fn push(&self, bytes: &[u8]) {
        let file = self.file.lock();
        let start = self.length();
        for (part, at) in pieces(start..start + bytes.len() as u64) {
            // If the disk is full, this part is lost.
            let _ = file.write_all_at(&bytes[part], at);
        }
        self.length.send_replace(start + bytes.len() as u64);
    }

    /// The number of bytes that the process has written.
    pub fn length(&self) -> u64 {
        *self.length.borrow()
    }

    /// Waits until the output is longer than `length`.
    pub async fn grown_past(&self, length: u64) {
        let _ = self.length.subscribe().wait_for(|now| *now > length).await;
    }

    /// The bytes in `range` as text, without a character that the range splits. Returns `None` if they are not kept.
    pub fn text(&self, range: Range<u64>) -> Option<String> {
        let file = self.file.lock();
        let length = self.length();
        let range = range.start.min(length)..range.end.min(length);
        if range.end > KEPT && range.start.max(KEPT) + KEPT < length {
            return None;
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        for (part, at) in pieces(range.clone()) {
            file.read_exact_at(&mut bytes[part], at).ok()?;
        }
        let cut_start = bytes.iter().take(3).take_while(|byte| range.start > 0 && **byte & 0xc0 == 0x80).count();
        let cut_end = bytes[cut_start..]
            .utf8_chunks()
            .last()
            .filter(|_| range.end < length)
            .map_or(0, |chunk| chunk.invalid().len());
        Some(String::from_utf8_lossy(&bytes[cut_start..bytes.len() - cut_end]).replace('\0', "␀"))
    }
}

/// Splits a range of output into parts. Each part has its range, counted from the start of `range`, and its offset in
/// the file. The second half of the file is a ring buffer.
fn pieces(range: Range<u64>) -> impl Iterator<Item = (Range<usize>, u64)> {
    let starts = std::iter::successors(Some(range.start), |start| Some((start / KEPT + 1) * KEPT));
    starts.take_while(move |start| *start < range.end).map(move |start| {
        let end = range.end.min((start / KEPT + 1) * KEPT);
        ((start - range.start) as usize..(end - range.start) as usize, start.min(KEPT + start % KEPT))
    })
}
