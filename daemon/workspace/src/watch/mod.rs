//! Watching a workspace. `folders` gets the changed paths from the operating system, and `status` asks git about them.
//! `known_files` picks out the changes that are new, and `feed` sends them to every listener. An idle watcher uses no CPU.
//!
//! `tree` is separate from these. It finds what a command changed, and keeps the earlier content of each file.
//! `FileList` keeps the list of files current for the code index and for completion.

mod feed;
mod folders;
mod known_files;
mod status;
mod tree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::Stream;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::AbortHandle;
use vantage_protocol::{ErrorCode, MonitorEvent, Problem};

use feed::{Feed, Listeners};
pub use tree::{FileList, FolderChange, Inventory, PathClasses, Tree, TreeChange};

/// One watcher for each workspace that somebody listens to.
#[derive(Default)]
pub struct Watchers(Mutex<HashMap<PathBuf, Weak<Watch>>>);

#[derive(Default)]
struct Watch {
    listeners: Arc<Listeners>,
    task: OnceCell<AbortHandle>,
}

impl Watchers {
    /// Streams `monitor.ready` and then every change. `interval` matters only if the workspace has to be polled.
    pub async fn listen(
        &self,
        root: &Path,
        interval: Duration,
    ) -> Result<impl Stream<Item = MonitorEvent> + use<>, Problem> {
        let watch = self.of(root);
        let workspace = root.to_owned();
        let (mut events, polling) = watch.listeners.join(interval);
        let start = async || {
            let feed = Feed::start(root, watch.listeners.clone()).await?;
            Ok::<_, crate::Error>(tokio::spawn(feed.run()).abort_handle())
        };
        let refusal = |error| ErrorCode::WorkspaceNotFound.because(format!("Cannot watch {}: {error}", root.display()));
        watch.task.get_or_try_init(start).await.map_err(refusal)?;
        Ok(async_stream::stream! {
            let _alive = watch;
            yield MonitorEvent::Ready { workspace };
            if let Some(detail) = polling {
                yield MonitorEvent::Polling { detail };
            }
            loop {
                match events.recv().await {
                    Ok(event) => yield event,
                    Err(RecvError::Lagged(missed)) => yield MonitorEvent::Flood { count: missed as usize },
                    Err(RecvError::Closed) => return,
                }
            }
        })
    }

    fn of(&self, root: &Path) -> Arc<Watch> {
        let mut watches = self.0.lock();
        watches.retain(|_, watch| watch.strong_count() > 0);
        let watch = watches.get(root).and_then(Weak::upgrade).unwrap_or_default();
        watches.insert(root.into(), Arc::downgrade(&watch));
        watch
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(task) = self.task.get() {
            task.abort();
        }
    }
}
