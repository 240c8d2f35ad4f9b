//! Tells clients which files have hunks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::sync::watch;

use super::Changes;

/// The files that have pending or dormant hunks, each with a number that changes whenever its hunks do.
#[derive(Default)]
pub struct Index {
    pub files: BTreeMap<PathBuf, u64>,
    serial: u64,
}

impl Index {
    pub(super) fn set(&mut self, path: &Path, has_hunks: bool) {
        self.serial += 1;
        if has_hunks {
            self.files.insert(path.into(), self.serial);
        } else {
            self.files.remove(path);
        }
    }
}

impl Changes {
    pub fn watch(&self) -> watch::Receiver<Index> {
        self.states.index.subscribe()
    }

    /// The files at or under `folder` that may have hunks.
    pub fn paths_under(&self, folder: &Path) -> Vec<PathBuf> {
        let index = self.states.index.borrow();
        let from_folder = index.files.range(folder.to_owned()..).map(|(path, _)| path);
        from_folder.take_while(|path| path.starts_with(folder)).cloned().collect()
    }

    /// Makes every client reload its hunks, for example after an editor exits with hunks in unsaved text.
    pub fn refresh_clients(&self) {
        self.states.index.send_modify(|Index { files, serial }| {
            *serial += 1;
            files.values_mut().for_each(|file_serial| *file_serial = *serial);
        });
    }

    pub(super) fn serial(&self, path: &Path) -> Option<u64> {
        self.states.index.borrow().files.get(path).copied()
    }
}
