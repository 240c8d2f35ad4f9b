//! Writes files in the input format of `git fast-import`.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::OFlags;

const EXECUTABLE_BY_OWNER: u32 = 0o100;

/// Returns `None` unless a file or a link is at the path.
pub fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Ok(found) => Ok(Some(found).filter(|found| found.is_file() || found.is_symlink())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Another program may have put a link or a FIFO at the path since it was looked at.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?.into())
}

/// `found` gives the file's mode. Without it, the file is an ordinary one.
pub fn write_bytes(stream: &mut dyn Write, name: &Path, found: Option<&Metadata>, bytes: &[u8]) -> io::Result<()> {
    write_header(stream, name, found, bytes.len() as u64)?;
    stream.write_all(bytes)?;
    stream.write_all(b"\n")
}

/// Writes the file or the link at `path`, without holding it in memory.
pub fn write_file(stream: &mut dyn Write, name: &Path, path: &Path, found: &Metadata) -> io::Result<()> {
    if found.is_symlink() {
        return write_bytes(stream, name, Some(found), path.read_link()?.as_os_str().as_bytes());
    }
    let file = open(path)?;
    let size = file.metadata()?.len();
    write_header(stream, name, Some(found), size)?;
    if io::copy(&mut file.take(size), stream)? < size {
        return Err(io::Error::other("it changed while it was read. Try again"));
    }
    stream.write_all(b"\n")
}

pub fn write_deletion(stream: &mut dyn Write, name: &Path) -> io::Result<()> {
    stream.write_all(&[b"D ", &quoted(name)[..], b"\n"].concat())
}

fn write_header(stream: &mut dyn Write, name: &Path, found: Option<&Metadata>, size: u64) -> io::Result<()> {
    let mode = match found {
        Some(found) if found.is_symlink() => "120000",
        Some(found) if found.mode() & EXECUTABLE_BY_OWNER != 0 => "100755",
        _ => "100644",
    };
    write!(stream, "M {mode} inline ")?;
    stream.write_all(&quoted(name))?;
    write!(stream, "\ndata {size}\n")
}

fn quoted(name: &Path) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in name.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' | ..b' ' => quoted.extend(format!("\\{byte:03o}").bytes()),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
