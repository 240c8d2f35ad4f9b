//! The loaded indexes of all workspaces. An index is built on first use, and unloaded when it is no longer used.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;
use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::watch::FileList;
use vantage_workspace::{PerRecentWorkspace, Place, Workspace, blocking};

use crate::caches::Caches;
use crate::live::{Exclusion, LiveIndex, PathFilter, Unsaved};
use crate::reader::Reader;

#[derive(Default)]
struct SharedIndex {
    /// Holds `None` until the index is built.
    slot: Arc<tokio::sync::Mutex<Option<LiveIndex>>>,
    is_built: AtomicBool,
    /// When `read_if_ready` was first called.
    first_wanted: OnceLock<Instant>,
}

pub struct Indexes {
    caches: Caches,
    is_secret: fn(&Path) -> bool,
    loaded: PerRecentWorkspace<SharedIndex>,
}

/// The index of one workspace, as one client or one run may see it.
#[derive(Clone)]
pub struct CodeIndex {
    indexes: Arc<Indexes>,
    workspace: Workspace,
    exclusion: Exclusion,
    hides: PathFilter,
}

impl Indexes {
    /// The caches are kept in `folder`. A file for which `is_secret` is true is never read.
    pub fn new(folder: PathBuf, is_secret: fn(&Path) -> bool) -> Self {
        Self { caches: Caches::new(folder), is_secret, loaded: PerRecentWorkspace::default() }
    }

    /// This does no work. The index is built when it is first read.
    pub fn of(self: &Arc<Self>, workspace: Workspace, exclusion: Exclusion) -> CodeIndex {
        CodeIndex { indexes: self.clone(), workspace, exclusion, hides: Arc::new(|_| false) }
    }
}

impl CodeIndex {
    /// Leaves more files out of all results: those for which `hides` is true. That function gets absolute paths.
    pub fn hiding(self, hides: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.hides;
        Self { hides: Arc::new(move |path| earlier(path) || hides(path)), ..self }
    }

    /// Waits until the index is current, and then runs `work` on another thread. If the caller stops waiting, an update
    /// that has begun is still finished.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Reader<'_>) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let shared = self.indexes.loaded.get(self.workspace.root());
        let mut slot = shared.slot.clone().lock_owned().await;
        let unsaved = self.unsaved().await;
        let Self { indexes, workspace, exclusion, hides } = self.clone();
        blocking(move || {
            let root = workspace.root();
            // The slot is empty during the update, so an error or a panic leaves no half-updated index.
            let mut index = slot.take().unwrap_or_else(|| {
                LiveIndex::new(root, FileList::new(root, indexes.is_secret), indexes.caches.of(root))
            });
            let updated = index.update(&exclusion, unsaved);
            shared.is_built.store(updated.is_ok(), Ordering::Relaxed);
            updated.map_err(|cause| {
                let remedy = "Use a smaller folder as the workspace, or add folders to .gitignore.";
                ErrorCode::TooLarge.because(format!("Cannot index {}: {cause}. {remedy}", root.display()))
            })?;
            Ok(slot.insert(index).read(&hides, work))
        })
        .await
    }

    /// Like `read`, for a caller that can do without the result. Returns `None` if the workspace cannot be indexed, or if
    /// the first build is not done within `patience` of the first such call.
    pub async fn read_if_ready<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl FnOnce(&Reader<'_>) -> T + Send + 'static,
    ) -> Option<T> {
        let shared = self.indexes.loaded.get(self.workspace.root());
        if shared.is_built.load(Ordering::Relaxed) {
            return self.read(work).await.ok();
        }
        let deadline = *shared.first_wanted.get_or_init(Instant::now) + patience;
        tokio::time::timeout_at(deadline, self.read(work)).await.ok()?.ok()
    }

    /// Leaves out everything but the file or folder at `path`. The error says what is wrong with the path.
    pub fn under(self, path: &Place) -> Result<Self, String> {
        if !path.real.starts_with(self.workspace.root()) {
            return Err(format!("{path} is outside the workspace, and only the workspace is indexed"));
        } else if !path.real.exists() && !self.workspace.is_modified(path) {
            return Err(format!("{path} does not exist"));
        }
        let top = path.real.clone();
        Ok(self.hiding(move |path| !path.starts_with(&top)))
    }

    /// If the editor does not give a buffer's text, the file on disk counts.
    async fn unsaved(&self) -> Unsaved {
        let mut unsaved = Unsaved::new();
        for place in self.workspace.unsaved_files() {
            if !(self.indexes.is_secret)(&place.real)
                && let Ok(text) = self.workspace.read_whole(&place).await
            {
                unsaved.insert(place.to_string(), text);
            }
        }
        unsaved
    }
}
