//! Changes real files and buffers. Each file has a lock, so it gets one change at a time.

mod baseline;
mod file;
mod moves;
mod outside;
mod review;
mod undo;
mod versions;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};
use vantage_protocol::SessionId;
use vantage_store::Store;
use vantage_workspace::Editors;

use crate::Result;
pub use file::{OpenFile, ReadState, Review, WriteTarget};
pub use outside::DiskSnapshot;

pub struct Changes {
    store: Arc<Store>,
    editors: Arc<Editors>,
    /// Where removed files go.
    trash: PathBuf,
    locks: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    index: watch::Sender<Index>,
}

/// The files that have hunks, each with a number that changes whenever its hunks do.
#[derive(Default)]
pub struct Index {
    pub files: BTreeMap<PathBuf, u64>,
    serial: u64,
}

/// Who makes a change.
#[derive(Clone)]
pub struct Author {
    pub session: SessionId,
    /// The id of the run or the undo that makes the change. All changes with one owner are undone together.
    pub owner: String,
    /// The session whose model has read the file. For a sub-agent, this is its own session and not its parent's.
    pub reader: SessionId,
}

impl Author {
    pub fn new(session: SessionId, owner: String) -> Self {
        Self { reader: session.clone(), session, owner }
    }
}

impl Changes {
    pub async fn load(store: Arc<Store>, editors: Arc<Editors>, trash: PathBuf) -> Result<Self> {
        let files = store.pending_paths().await?.into_iter().map(|path| (path, 0)).collect();
        Ok(Self {
            store,
            editors,
            trash,
            locks: Mutex::default(),
            index: watch::Sender::new(Index { files, serial: 0 }),
        })
    }

    pub fn watch(&self) -> watch::Receiver<Index> {
        self.index.subscribe()
    }

    /// Makes every client reload its hunks, for example after an editor exits with hunks in unsaved text.
    pub fn refresh_clients(&self) {
        self.index.send_modify(|Index { files, serial }| {
            *serial += 1;
            files.values_mut().for_each(|file_serial| *file_serial = *serial);
        });
    }

    fn notify_clients(&self, path: &Path, has_hunks: bool) {
        self.index.send_modify(|Index { files, serial }| {
            *serial += 1;
            if has_hunks {
                files.insert(path.into(), *serial)
            } else {
                files.remove(path)
            };
        });
    }

    fn serial(&self, path: &Path) -> Option<u64> {
        self.index.borrow().files.get(path).copied()
    }

    async fn lock(&self, path: &Path) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(path).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(path.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
