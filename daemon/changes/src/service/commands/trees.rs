//! Keeps a [`Tree`] for each workspace in which commands have run lately.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use vantage_protocol::HunkId;
use vantage_workspace::watch::{PathClasses, Tree};

use super::{Running, recovery};

/// Each tree holds watches and memory, so only this many are kept while no command runs in them.
const IDLE_TREES: usize = 4;

pub(super) const PATH_CLASSES: PathClasses =
    PathClasses { is_excluded: vantage_policy::is_secret, is_notable: vantage_policy::is_executable_config };

type Slot = Arc<OnceCell<Arc<WatchedTree>>>;

pub struct Trees {
    /// Each tree keeps its copies of files in a folder of its own in here.
    pub(super) folder: PathBuf,
    /// The latest used is last.
    slots: Mutex<Vec<(PathBuf, Slot)>>,
}

pub struct WatchedTree {
    pub root: PathBuf,
    pub files: Tree,
    /// Held while changed files are recorded, and while a command is added or removed.
    pub recording: tokio::sync::Mutex<()>,
    /// The changed files that editors have not been told about.
    pub to_reload: Mutex<Vec<PathBuf>>,
    /// The files that editors and edit tools have written since the oldest running command began.
    pub written_by_others: Mutex<HashSet<PathBuf>>,
    /// The command that started last is last.
    running: Mutex<Vec<Arc<Running>>>,
}

impl Trees {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, slots: Mutex::default() }
    }

    /// Whether a command is running in a workspace that holds this path.
    pub fn is_watching(&self, path: &Path) -> bool {
        !self.watching(path).is_empty()
    }

    /// Notes that an editor or an edit tool writes the file.
    pub fn note_other_author(&self, path: &Path) {
        for tree in self.watching(path) {
            tree.written_by_others.lock().insert(path.into());
        }
    }

    /// Keeps a change that Vantage has made itself from counting as the change of a running command.
    pub async fn skip_own_change(&self, path: &Path) {
        self.note_other_author(path);
        for tree in self.watching(path) {
            tree.files.take(path).await;
            tree.files.confirm(path).await;
        }
    }

    pub(super) fn watching(&self, path: &Path) -> Vec<Arc<WatchedTree>> {
        let slots = self.slots.lock();
        let trees = slots.iter().filter(|(root, _)| path.starts_with(root)).filter_map(|(_, slot)| slot.get());
        trees.filter(|tree| !tree.running.lock().is_empty()).cloned().collect()
    }

    /// The error says why the workspace cannot be watched.
    pub(super) async fn get(&self, root: &Path) -> Result<Arc<WatchedTree>, String> {
        if root.parent().is_none() {
            return Err("the workspace is the whole file system".into());
        }
        let open = async || {
            let folder = self.folder.join(HunkId::generate().as_str());
            let files = Tree::open(root, &folder, PATH_CLASSES).await.map_err(|error| error.to_string())?;
            Ok(Arc::new(WatchedTree::new(root.into(), files, Vec::new())))
        };
        self.slot(root).get_or_try_init(open).await.cloned()
    }

    /// Returns the workspace's tree if it is open already.
    pub(super) fn opened(&self, root: &Path) -> Option<Arc<WatchedTree>> {
        self.slots.lock().iter().find(|(own, _)| own == root)?.1.get().cloned()
    }

    pub(super) fn insert(&self, tree: Arc<WatchedTree>) {
        self.slots.lock().push((tree.root.clone(), Arc::new(tree.into())));
    }

    pub(super) fn clear(&self) {
        self.slots.lock().clear();
    }

    fn slot(&self, root: &Path) -> Slot {
        let mut slots = self.slots.lock();
        let known = slots.iter().position(|(own, _)| own == root).map(|index| slots.remove(index).1);
        let is_idle =
            |slot: &Slot| Arc::strong_count(slot) == 1 && slot.get().is_none_or(|tree| Arc::strong_count(tree) == 1);
        let mut excess = slots.iter().filter(|(_, slot)| is_idle(slot)).count().saturating_sub(IDLE_TREES - 1);
        slots.retain(|(_, slot)| !is_idle(slot) || excess.checked_sub(1).map(|left| excess = left).is_none());
        let slot = known.unwrap_or_default();
        slots.push((root.into(), slot.clone()));
        slot
    }
}

impl WatchedTree {
    pub(super) fn new(root: PathBuf, files: Tree, running: Vec<Arc<Running>>) -> Self {
        Self {
            root,
            files,
            recording: Default::default(),
            to_reload: Mutex::default(),
            written_by_others: Mutex::default(),
            running: Mutex::new(running),
        }
    }

    pub(super) fn running(&self) -> Vec<Arc<Running>> {
        self.running.lock().clone()
    }

    pub(super) fn add(&self, command: Arc<Running>) {
        if self.running.lock().is_empty() {
            self.written_by_others.lock().clear();
        }
        self.running.lock().push(command);
        self.files.set_label(recovery::label(&self.running()));
    }

    pub(super) fn remove(&self, command: &Arc<Running>) {
        self.running.lock().retain(|other| !Arc::ptr_eq(other, command));
        self.files.set_label(recovery::label(&self.running()));
    }
}
