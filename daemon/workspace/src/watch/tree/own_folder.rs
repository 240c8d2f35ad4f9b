//! The private folder in which a tree keeps its log, its label and the path of its root.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const ROOT_FILE: &str = "root";
/// A version of Vantage with another log format must use another name.
const LOG_FILE: &str = "log-1";
const LABEL_FILE: &str = "label";

/// The folder is removed on drop.
pub struct OwnFolder(PathBuf);

impl OwnFolder {
    pub fn create(path: &Path, root: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let folder = Self(path.canonicalize()?);
        fs::write(folder.0.join(ROOT_FILE), [&boot_id(), root.as_os_str().as_bytes()].concat())?;
        Ok(folder)
    }

    /// Returns the folder, the root and the label. The log is never synced, so it may lack files after the machine has
    /// restarted. Those files would look new, and therefore such a folder is not recovered.
    pub fn recover(path: &Path) -> Option<(Self, PathBuf, String)> {
        let mut folder = Self(path.into());
        folder.0 = path.canonicalize().ok()?;
        let label = fs::read_to_string(folder.label()).ok()?;
        let stored = fs::read(folder.0.join(ROOT_FILE)).ok()?;
        let root = PathBuf::from(OsStr::from_bytes(stored.strip_prefix(&boot_id()[..])?));
        root.is_dir().then_some((folder, root, label))
    }

    pub fn log(&self) -> PathBuf {
        self.0.join(LOG_FILE)
    }

    pub fn label(&self) -> PathBuf {
        self.0.join(LABEL_FILE)
    }

    /// The path from `root` to Vantage's own data, if that is inside `root`. This folder is `DATA/trees/NAME`.
    pub fn part_of(&self, root: &Path) -> Option<PathBuf> {
        let inside = self.0.ancestors().take(3).filter_map(|folder| folder.strip_prefix(root).ok());
        inside.filter(|path| !path.as_os_str().is_empty()).last().map(Into::into)
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Drop for OwnFolder {
    fn drop(&mut self) {
        self.remove();
    }
}

/// If the label cannot be written, the old one is removed too, because it names the wrong commands.
pub fn write_label(file: &Path, label: Option<String>) {
    let staged = file.with_extension("new");
    if label.is_none_or(|label| fs::write(&staged, label).and_then(|()| fs::rename(&staged, file)).is_err()) {
        let _ = fs::remove_file(file);
    }
}

/// Empty on systems other than Linux.
fn boot_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
