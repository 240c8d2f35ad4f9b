//! Tracks which editor the user last used in each workspace.
//!
//! An editor claims a workspace once, and is notified when another editor claims it. Editors are never polled, so a
//! busy editor does not delay calls that go to another editor.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};
use vantage_workspace::Editor;

type Setup = Map<String, Value>;

/// How long editors get to reconnect after the daemon starts. The current call may be what started the daemon.
const RECONNECT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct ActiveEditors {
    /// The claims, with the most recent last.
    all: Mutex<Vec<Claim>>,
    claimed: Notify,
    since: Instant,
}

struct Claim {
    root: PathBuf,
    editor: Weak<dyn Editor>,
    setup: Setup,
    displaced: Option<oneshot::Sender<()>>,
}

impl Default for ActiveEditors {
    fn default() -> Self {
        Self { all: Mutex::default(), claimed: Notify::new(), since: Instant::now() }
    }
}

impl ActiveEditors {
    /// Records that the user is working in `root` with this editor. The editor also becomes the fallback for `home`,
    /// the workspace of its current folder. The future completes when a later claim is made on `root`.
    pub fn claim(
        &self,
        editor: &Arc<dyn Editor>,
        root: PathBuf,
        home: Option<PathBuf>,
        setup: Setup,
    ) -> impl Future<Output = ()> + use<> {
        let mut editors = self.all.lock();
        let editor = Arc::downgrade(editor);
        let matches = |claim: &Claim, root: &Path| claim.editor.ptr_eq(&editor) && claim.root == root;
        editors.retain(|claim| claim.connected().is_some() && !matches(claim, &root));
        editors.iter_mut().filter(|claim| claim.root == root).for_each(|claim| claim.displaced = None);
        let (displaced, displacement) = oneshot::channel();
        editors.push(Claim { root, editor: editor.clone(), setup: setup.clone(), displaced: Some(displaced) });
        if let Some(root) = home.filter(|home| !editors.iter().any(|claim| matches(claim, home))) {
            editors.insert(0, Claim { root, editor, setup, displaced: None });
        }
        self.claimed.notify_waiters();
        async { drop(displacement.await) }
    }

    pub(crate) async fn latest(&self, root: &Path) -> Option<(Arc<dyn Editor>, Setup)> {
        loop {
            let claimed = self.claimed.notified();
            match self.find(root) {
                None => timeout_at(self.since + RECONNECT_TIMEOUT, claimed).await.ok()?,
                found => return found,
            }
        }
    }

    fn find(&self, root: &Path) -> Option<(Arc<dyn Editor>, Setup)> {
        let editors = self.all.lock();
        editors
            .iter()
            .rev()
            .filter(|claim| claim.root == root)
            .find_map(|claim| Some((claim.connected()?, claim.setup.clone())))
    }
}

impl Claim {
    fn connected(&self) -> Option<Arc<dyn Editor>> {
        self.editor.upgrade().filter(|editor| editor.is_connected())
    }
}
