//! Which editor the user last used in each workspace.
//!
//! An editor says so once, and is told when another has. So a lone one costs nothing, and a busy one holds up no call
//! that is not for it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout_at};
use vantage_workspace::Editor;

type Setup = Map<String, Value>;

/// Editors need a moment to find a new daemon, which the call in question may have started.
const RECONNECTION: Duration = Duration::from_millis(500);

pub struct Hosts {
    /// The latest last.
    all: Mutex<Vec<Host>>,
    claimed: Notify,
    since: Instant,
}

struct Host {
    root: PathBuf,
    editor: Weak<dyn Editor>,
    setup: Setup,
    displaced: Option<oneshot::Sender<()>>,
}

impl Default for Hosts {
    fn default() -> Self {
        Self { all: Mutex::default(), claimed: Notify::new(), since: Instant::now() }
    }
}

impl Hosts {
    /// The user is at work in `root`. In `home`, the workspace of its current folder, the editor serves for want of
    /// another. The future ends once a later claim is made on `root`.
    pub fn claim(
        &self,
        editor: &Arc<dyn Editor>,
        root: PathBuf,
        home: Option<PathBuf>,
        setup: Setup,
    ) -> impl Future<Output = ()> + use<> {
        let (mut hosts, editor) = (self.all.lock(), Arc::downgrade(editor));
        let is = |host: &Host, root: &Path| host.editor.ptr_eq(&editor) && host.root == root;
        hosts.retain(|host| host.connected().is_some() && !is(host, &root));
        hosts.iter_mut().filter(|host| host.root == root).for_each(|host| host.displaced = None);
        let (displaced, displacement) = oneshot::channel();
        hosts.push(Host { root, editor: editor.clone(), setup: setup.clone(), displaced: Some(displaced) });
        if let Some(root) = home.filter(|home| !hosts.iter().any(|host| is(host, home))) {
            hosts.insert(0, Host { root, editor, setup, displaced: None });
        }
        self.claimed.notify_waiters();
        async { drop(displacement.await) }
    }

    pub(crate) async fn latest(&self, root: &Path) -> Option<(Arc<dyn Editor>, Setup)> {
        loop {
            let claimed = self.claimed.notified();
            match self.find(root) {
                None => timeout_at(self.since + RECONNECTION, claimed).await.ok()?,
                found => return found,
            }
        }
    }

    fn find(&self, root: &Path) -> Option<(Arc<dyn Editor>, Setup)> {
        let hosts = self.all.lock();
        hosts
            .iter()
            .rev()
            .filter(|host| host.root == root)
            .find_map(|host| Some((host.connected()?, host.setup.clone())))
    }
}

impl Host {
    fn connected(&self) -> Option<Arc<dyn Editor>> {
        self.editor.upgrade().filter(|editor| editor.is_connected())
    }
}
