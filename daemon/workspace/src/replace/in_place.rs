//! Changing a file without replacing it, for a file that has hard links, or attributes that cannot be copied.
//!
//! The file grows to its new size before any byte is overwritten. So a full disk stops the write while the old content
//! is still whole.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{Outcome, set_mode};
use crate::{Image, Mode};

const OWNER_WRITE: u32 = 0o200;

pub(super) fn write(path: &Path, old: &Image, new: &Image) -> io::Result<Outcome> {
    if old.mode == new.mode {
        return write_content(path, &old.bytes, &new.bytes);
    }
    set_mode(path, Mode(old.mode.0 | OWNER_WRITE))?;
    let outcome = write_content(path, &old.bytes, &new.bytes);
    set_mode(path, if let Ok(Outcome::Written) = outcome { new.mode } else { old.mode })?;
    outcome
}

fn write_content(path: &Path, old: &[u8], new: &[u8]) -> io::Result<Outcome> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let (head, tail) = new.split_at(old.len().min(new.len()));
    if let Outcome::Raced = grow(path, old.len() as u64, tail)? {
        return Ok(Outcome::Raced);
    }
    let start = old.iter().zip(head).take_while(|(old, new)| old == new).count();
    if let Err(error) = file.write_all_at(&head[start..], start as u64) {
        // A copy-on-write file system can run out of space even here.
        if !tail.is_empty() {
            let _ = file.set_len(old.len() as u64);
        }
        let _ = file.write_all_at(&old[start..head.len()], start as u64);
        return Err(error);
    }
    if new.len() < old.len() {
        // Keep what another program has appended meanwhile.
        let mut appended = Vec::new();
        file.seek(SeekFrom::Start(old.len() as u64))?;
        file.read_to_end(&mut appended)?;
        file.write_all_at(&appended, new.len() as u64)?;
        file.set_len((new.len() + appended.len()) as u64)?;
    }
    file.sync_data().map(|()| Outcome::Written)
}

/// Appends `tail` to a file that should have `size` bytes. Leaves the file as it was if that fails.
fn grow(path: &Path, size: u64, tail: &[u8]) -> io::Result<Outcome> {
    let mut file = File::options().append(true).open(path)?;
    if file.metadata()?.len() != size {
        return Ok(Outcome::Raced);
    }
    if tail.is_empty() {
        return Ok(Outcome::Written);
    }
    if let Err(error) = file.write_all(tail) {
        return file.set_len(size).and(Err(error));
    }
    let tail_start = file.stream_position()?.saturating_sub(tail.len() as u64);
    if tail_start != size {
        return file.set_len(tail_start).map(|()| Outcome::Raced);
    }
    Ok(Outcome::Written)
}
