//! One lock for each file. Whoever needs several takes them in path order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

pub type FileLock = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct Locks(parking_lot::Mutex<HashMap<PathBuf, Weak<Mutex<()>>>>);

impl Locks {
    pub async fn lock(&self, path: &Path) -> FileLock {
        let lock = {
            let mut locks = self.0.lock();
            // Unused entries are removed only when the map is full, so that locking many files takes linear time.
            if locks.len() == locks.capacity() {
                locks.retain(|_, lock| lock.strong_count() > 0);
            }
            let lock = locks.get(path).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(path.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
