//! The private folder in which a tree keeps its log, its label and the path of its root.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

const ROOT_FILE: &str = "root";
/// A version of Vantage with another log format must use another name.
const LOG_FILE: &str = "log-1";
/// The label is the first line of this file. An empty line means that there is no label.
const LABEL_FILE: &str = "label";

/// The folder is removed on drop.
pub struct OwnFolder {
    path: PathBuf,
    label: Option<File>,
}

impl OwnFolder {
    pub fn create(path: &Path, root: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let mut folder = Self { path: path.canonicalize()?, label: None };
        folder.label = Some(File::create(folder.path.join(LABEL_FILE))?);
        fs::write(folder.path.join(ROOT_FILE), [&boot_id(), root.as_os_str().as_bytes()].concat())?;
        Ok(folder)
    }

    /// Returns the folder, the root and the label. The log is never synced, so it may lack files after the machine has
    /// restarted. Those files would look new, and therefore such a folder is not recovered.
    pub fn recover(path: &Path) -> Option<(Self, PathBuf, String)> {
        let mut folder = Self { path: path.into(), label: None };
        folder.path = path.canonicalize().ok()?;
        let labels = fs::read(folder.path.join(LABEL_FILE)).ok()?;
        let label = labels.split(|byte| *byte == b'\n').next().filter(|label| !label.is_empty())?;
        let label = String::from_utf8(label.into()).ok()?;
        folder.label = File::options().write(true).open(folder.path.join(LABEL_FILE)).ok();
        let stored = fs::read(folder.path.join(ROOT_FILE)).ok()?;
        let root = PathBuf::from(OsStr::from_bytes(stored.strip_prefix(&boot_id()[..])?));
        root.is_dir().then_some((folder, root, label))
    }

    pub fn log(&self) -> PathBuf {
        self.path.join(LOG_FILE)
    }

    /// This is one small write to an open file, so a kill cannot cut it, and it is quick enough for the async thread.
    pub fn set_label(&self, label: &str) {
        let line = format!("{label}\n");
        if self.label.as_ref().is_none_or(|file| file.write_all_at(line.as_bytes(), 0).is_err()) {
            // The old label names the wrong commands.
            let _ = fs::remove_file(self.path.join(LABEL_FILE));
        }
    }

    /// The path from `root` to Vantage's own data, if that is inside `root`. This folder is `DATA/trees/NAME`.
    pub fn part_of(&self, root: &Path) -> Option<PathBuf> {
        let inside = self.path.ancestors().take(3).filter_map(|folder| folder.strip_prefix(root).ok());
        inside.filter(|path| !path.as_os_str().is_empty()).last().map(Into::into)
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

impl Drop for OwnFolder {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Empty on systems other than Linux.
fn boot_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
