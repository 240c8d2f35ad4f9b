//! The exact state of a file or a link: all that undo needs to bring it back.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::OFlags;

use crate::disk::EDIT_LIMIT;

/// The type bits of `st_mode`.
const TYPE_BITS: u32 = 0o170_000;
const REGULAR: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// The content of a file, or the target of a link.
    pub bytes: Vec<u8>,
    pub mode: Mode,
}

/// The type and the permissions, as in `st_mode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mode(pub u32);

impl Mode {
    /// A link's permissions have no effect, and differ between systems.
    pub const LINK: Self = Self(LINK);

    pub fn regular(permissions: u32) -> Self {
        Self(REGULAR | (permissions & !TYPE_BITS))
    }

    /// The mode that any program gives a new file: 0666 less the umask.
    pub fn for_new_file() -> Self {
        static UMASK: LazyLock<u32> = LazyLock::new(umask);
        Self::regular(0o666 & !*UMASK)
    }

    pub fn is_link(self) -> bool {
        self.0 & TYPE_BITS == LINK
    }

    pub fn permissions(self) -> u32 {
        self.0 & !TYPE_BITS
    }
}

impl Image {
    /// Blocks, and does not follow a link. Returns `None` if nothing is at `path`. Fails with `IsADirectory` for a
    /// folder, `Unsupported` for a special file, and `FileTooLarge` for a file over 16 MiB.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata().and_then(|found| read_existing(path, &found)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            read => read.map(Some),
        }
    }

    /// Whether the file has lines. A link and a file with a NUL have none.
    pub fn is_text(&self) -> bool {
        !self.mode.is_link() && !self.bytes.contains(&0)
    }
}

fn read_existing(path: &Path, found: &Metadata) -> io::Result<Image> {
    if found.is_symlink() {
        let target = OsString::from(path.read_link()?);
        return Ok(Image { bytes: target.into_vec(), mode: Mode::LINK });
    }
    check_readable(found.len(), found)?;
    // Another program may put a link or a FIFO at the path before the file is opened.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?);
    let opened = file.metadata()?;
    let mut bytes = Vec::with_capacity(found.len() as usize);
    file.take(EDIT_LIMIT + 1).read_to_end(&mut bytes)?;
    check_readable(bytes.len() as u64, &opened)?;
    Ok(Image { bytes, mode: Mode::regular(opened.mode()) })
}

fn check_readable(size: u64, found: &Metadata) -> io::Result<()> {
    if found.is_dir() {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
    }
    if !found.is_file() {
        return Err(io::Error::new(ErrorKind::Unsupported, "it is not a regular file"));
    }
    if size > EDIT_LIMIT {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "it is over 16 MiB"));
    }
    Ok(())
}

/// Linux reports the umask. On other systems, the only way to read the umask is to set it and then restore it.
fn umask() -> u32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let reported = status.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("Umask:")?.trim(), 8).ok());
    reported.unwrap_or_else(|| {
        let umask = rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
        rustix::process::umask(umask);
        umask.bits() as _
    })
}
