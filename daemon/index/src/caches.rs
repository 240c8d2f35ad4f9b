//! The folder of syntax caches. Each project has one cache, which all of its worktrees share.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use vantage_workspace::{digest, project_of};

use crate::syntax::SyntaxCache;

/// A cache that has not been opened for this long is deleted.
const UNUSED_TIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Caches {
    folder: PathBuf,
    open: Mutex<HashMap<PathBuf, Weak<SyntaxCache>>>,
}

impl Caches {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, open: Mutex::default() }
    }

    /// If the cache cannot be opened, the index works without one. This function blocks.
    pub fn of(&self, root: &Path) -> Arc<SyntaxCache> {
        let file = self.folder.join(&digest(project_of(root).as_os_str().as_encoded_bytes())[..32]);
        let mut open = self.open.lock();
        open.retain(|_, cache| cache.strong_count() > 0);
        if let Some(cache) = open.get(&file).and_then(Weak::upgrade) {
            return cache;
        }
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        let cache = Arc::new(created.and_then(|()| SyntaxCache::open(&file)).unwrap_or_else(|error| {
            tracing::warn!("Cannot open the code index's cache {}: {error}", file.display());
            SyntaxCache::default()
        }));
        open.insert(file, Arc::downgrade(&cache));
        self.delete_unused();
        cache
    }

    fn delete_unused(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > UNUSED_TIME) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
