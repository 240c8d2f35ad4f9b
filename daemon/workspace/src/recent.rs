//! Keeps a costly value for each workspace that is in use, such as its code index.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::AbortHandle;

const IDLE_TIME: Duration = Duration::from_secs(30 * 60);
const MAX_KEPT: usize = 4;

/// A value is dropped after half an hour without use, or when four other workspaces have been used since.
pub struct PerRecentWorkspace<T>(Arc<Mutex<Vec<Kept<T>>>>);

struct Kept<T> {
    root: PathBuf,
    value: Arc<T>,
    idle_timer: AbortHandle,
}

impl<T> Default for PerRecentWorkspace<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Default + Send + Sync + 'static> PerRecentWorkspace<T> {
    pub fn get(&self, root: &Path) -> Arc<T> {
        let mut all = self.0.lock();
        let known = all.extract_if(.., |kept| kept.root == root).next();
        let value = known.map_or_else(Arc::default, |known| {
            known.idle_timer.abort();
            known.value
        });
        let idle_timer = tokio::spawn(release_when_idle(Arc::downgrade(&self.0), root.into())).abort_handle();
        all.push(Kept { root: root.into(), value: value.clone(), idle_timer });
        if all.len() > MAX_KEPT {
            all.remove(0).release();
        }
        value
    }
}

impl<T: Send + Sync + 'static> Kept<T> {
    fn release(self) {
        self.idle_timer.abort();
        // Closing watches and freeing the memory takes too long for the async thread.
        tokio::task::spawn_blocking(move || drop(self.value));
    }
}

async fn release_when_idle<T: Send + Sync + 'static>(all: Weak<Mutex<Vec<Kept<T>>>>, root: PathBuf) {
    tokio::time::sleep(IDLE_TIME).await;
    if let Some(all) = all.upgrade() {
        all.lock().extract_if(.., |kept| kept.root == root).for_each(Kept::release);
    }
}
