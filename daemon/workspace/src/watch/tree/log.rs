//! The append-only file that stores a tree's known state. The last record for a path is the one that counts.
//!
//! A record is a header, a path and a body. Each record is written at once, so the log survives a killed daemon. A
//! provisional record counts after a restart only once it has been confirmed.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Mode;

const HEADER_LENGTH: usize = 23;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// The body is the file's content.
    Copy,
    /// The body is a blob's id, a space, and the path of the git folder.
    Blob,
    TooLarge,
    OverCopyLimit,
    Unreadable,
    /// The log could not be written.
    NotStored,
    /// The file was ignored until lately, and has not been read yet.
    WasIgnored,
    /// An ignored file or folder is at the path. The path of a folder ends with a slash.
    Ignored,
    Removed,
    /// A folder that is not ignored. Only its mode counts.
    Folder,
    RemovedFolder,
}

/// The position in this list is the kind's number in the log.
const KINDS: [Kind; 11] = {
    use Kind::*;
    [Copy, Blob, TooLarge, OverCopyLimit, Unreadable, NotStored, WasIgnored, Ignored, Removed, Folder, RemovedFolder]
};

/// All that memory holds of one file.
#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: Kind,
    pub stamp: u64,
    pub is_racy: bool,
    pub mode: Mode,
    pub body_length: u32,
    body_offset: u64,
}

pub struct Log {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Entry {
    pub fn new(kind: Kind, stamp: u64, is_racy: bool, mode: Mode) -> Self {
        Self { kind, stamp, is_racy, mode, body_length: 0, body_offset: 0 }
    }

    pub fn has_content(&self) -> bool {
        matches!(self.kind, Kind::Copy | Kind::Blob)
    }

    pub fn record_length(&self, path: &OsStr) -> u64 {
        (HEADER_LENGTH + path.len()) as u64 + u64::from(self.body_length)
    }
}

impl Log {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)?;
        Ok(Self { path: path.into(), file, length: 0 })
    }

    /// Passes each record to `found`, oldest first. An unfinished last record is cut off.
    pub fn load(path: &Path, mut found: impl FnMut(OsString, Entry)) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).open(path)?;
        let end = file.metadata()?.len();
        let mut reader = BufReader::new(&file);
        let mut length = 0;
        loop {
            match read_record(&mut reader, length) {
                Ok((path, entry, is_provisional)) if length + entry.record_length(&path) <= end => {
                    length += entry.record_length(&path);
                    if !is_provisional {
                        found(path, entry);
                    }
                }
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
                _ => break,
            }
        }
        file.set_len(length)?;
        Ok(Self { path: path.into(), file, length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Returns the entry with the position of its body.
    pub fn append(&mut self, path: &OsStr, entry: Entry, body: &[u8], is_provisional: bool) -> io::Result<Entry> {
        let body_length = body.len() as u32;
        let parts: [&[u8]; 7] = [
            &[is_provisional.into(), entry.kind as u8, entry.is_racy.into()],
            &entry.stamp.to_le_bytes(),
            &entry.mode.0.to_le_bytes(),
            &(path.len() as u32).to_le_bytes(),
            &body_length.to_le_bytes(),
            path.as_bytes(),
            body,
        ];
        let record = parts.concat();
        self.file.write_all_at(&record, self.length)?;
        self.length += record.len() as u64;
        Ok(Entry { body_length, body_offset: self.length - u64::from(body_length), ..entry })
    }

    /// `start` is the length that the log had before the provisional record was appended.
    pub fn confirm(&self, start: u64) -> io::Result<()> {
        self.file.write_all_at(&[false.into()], start)
    }

    pub fn body(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let mut body = vec![0; entry.body_length as usize];
        self.file.read_exact_at(&mut body, entry.body_offset)?;
        Ok(body)
    }

    /// Removes the log's name, so that a log that lacks a record is never recovered. The open file stays usable.
    pub fn prevent_recovery(&self) {
        let _ = fs::remove_file(&self.path);
    }

    /// Replaces the log with one that has only these records. Returns their new entries, in the same order.
    pub fn rewrite<'a>(&mut self, live: impl Iterator<Item = (&'a OsStr, &'a Entry)>) -> io::Result<Vec<Entry>> {
        let staged = self.path.with_extension("new");
        let rewritten = Self::create(&staged).and_then(|mut log| {
            let entries = live.map(|(path, entry)| log.append(path, *entry, &self.body(entry)?, false));
            let entries = entries.collect::<io::Result<_>>()?;
            fs::rename(&staged, &self.path)?;
            Ok((log, entries))
        });
        let (log, entries) = rewritten.inspect_err(|_| drop(fs::remove_file(&staged)))?;
        self.file = log.file;
        self.length = log.length;
        Ok(entries)
    }
}

/// Returns the record's path and entry, and whether the record is provisional.
fn read_record(reader: &mut BufReader<&File>, offset: u64) -> io::Result<(OsString, Entry, bool)> {
    let [is_provisional, kind, is_racy] = read_bytes(reader)?;
    let kind = *KINDS.get(usize::from(kind)).ok_or(ErrorKind::InvalidData)?;
    let stamp = u64::from_le_bytes(read_bytes(reader)?);
    let mode = Mode(u32::from_le_bytes(read_bytes(reader)?));
    let mut path = vec![0; u32::from_le_bytes(read_bytes(reader)?) as usize];
    let body_length = u32::from_le_bytes(read_bytes(reader)?);
    reader.read_exact(&mut path)?;
    reader.seek_relative(body_length.into())?;
    let body_offset = offset + (HEADER_LENGTH + path.len()) as u64;
    let entry = Entry { kind, stamp, is_racy: is_racy != 0, mode, body_length, body_offset };
    Ok((OsString::from_vec(path), entry, is_provisional != 0))
}

fn read_bytes<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
