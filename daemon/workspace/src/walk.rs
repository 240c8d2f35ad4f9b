//! The walk through a folder that `grep` and `find` share. It runs in parallel, and gives the same result every time.
//!
//! The walk finds the files that git finds: those that git tracks, and those that no ignore rule matches.
//! It keeps the first `limit` results in path order. Once it has that many, it skips every path that sorts after them,
//! so a common pattern costs little time and memory.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::git::TrackedFiles;
use crate::glob::{self, Glob};
use crate::root::repository_top;
use crate::{Place, Result, Workspace, blocking};

/// The files to look at. Files that git ignores are left out, and links are not followed.
pub struct Search {
    pub under: Place,
    pub glob: Option<String>,
    /// Says whether the search may look at a file.
    pub permitted: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    pub limit: usize,
}

pub struct Found<T> {
    /// The results in path order, each with the displayed path of its file.
    pub items: Vec<(String, T)>,
    /// Whether there are more results than `limit`.
    pub more: bool,
    /// The number of files that were not permitted. It is 0 when there are `more` results.
    pub withheld: usize,
}

impl Workspace {
    pub async fn find(&self, search: Search) -> Result<Found<()>> {
        self.walk(search, || |_: &Path| vec![()]).await
    }

    /// Passes each file to a visitor. Every thread calls `visitor` to make its own.
    pub(crate) async fn walk<T, V>(&self, search: Search, visitor: impl Fn() -> V + Send + 'static) -> Result<Found<T>>
    where
        T: Send + 'static,
        V: FnMut(&Path) -> Vec<T> + Send,
    {
        let start = &search.under.real;
        let not_on_disk = self.modified_under(start).into_iter().map(|(real, _)| real).filter(|real| !real.exists());
        let not_on_disk: Vec<PathBuf> = not_on_disk.collect();
        if not_on_disk.is_empty() {
            start.metadata().map_err(|error| search.under.failed(error))?;
        }
        let base = if start.is_file() { start.parent().unwrap_or(start) } else { start };
        let pattern = search.glob.as_deref().map(|pattern| glob::normalize(pattern, base, &self.root));
        let glob = pattern.map(|pattern| Glob::new(&pattern, base)).transpose()?;
        let repository = repository_top(start);
        let top = repository.or(start.starts_with(&self.root).then_some(&*self.root)).unwrap_or(start);

        let caller = Arc::new(());
        let walk = Arc::new(Walk {
            top: top.into(),
            is_repository: repository.is_some(),
            results: Mutex::new(Results::new(search.limit + 1)),
            visited: Mutex::default(),
            caller: Arc::downgrade(&caller),
            glob,
            search,
        });
        let walker = walk.clone();
        let walking = blocking(move || {
            walker.visit_unignored(&not_on_disk, &visitor);
            visitor
        });
        let (visitor, tracked) = tokio::join!(walking, TrackedFiles::of(&walk.top));
        let workspace = self.clone();
        Ok(blocking(move || {
            walk.visit_tracked(&tracked, visitor());
            walk.take_results(&workspace)
        })
        .await)
    }
}

struct Walk<T> {
    search: Search,
    glob: Option<Glob>,
    /// The highest folder whose ignore rules apply.
    top: PathBuf,
    is_repository: bool,
    results: Mutex<Results<T>>,
    /// The hashes of the paths that `visit_unignored` came to.
    visited: Mutex<Vec<u64>>,
    /// Dropped when the caller is cancelled.
    caller: Weak<()>,
}

impl<T: Send> Walk<T> {
    fn visit_unignored<V: FnMut(&Path) -> Vec<T> + Send>(&self, not_on_disk: &[PathBuf], visitor: &impl Fn() -> V) {
        for path in not_on_disk {
            self.visit(path, &mut visitor());
        }
        self.builder().build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if self.caller.strong_count() == 0 {
                    return WalkState::Quit;
                }
                let Ok(entry) = entry else { return WalkState::Continue };
                if !self.results.lock().has_room_for(entry.path()) {
                    return WalkState::Skip;
                }
                if entry.file_type().is_some_and(|kind| kind.is_file()) {
                    let hash = hash(entry.path().as_os_str().as_encoded_bytes(), self.top_length());
                    self.visited.lock().push(hash);
                    self.visit(entry.path(), &mut visit);
                }
                WalkState::Continue
            })
        });
    }

    /// Visits the tracked files that an ignore rule hid from `visit_unignored`.
    fn visit_tracked(&self, tracked: &TrackedFiles, mut visit: impl FnMut(&Path) -> Vec<T>) {
        let visited: HashSet<u64> = std::mem::take(&mut *self.visited.lock()).into_iter().collect();
        let Ok(folder) = self.search.under.real.strip_prefix(&self.top) else { return };
        let prefix = folder.as_os_str().as_encoded_bytes();
        for relative in tracked.paths() {
            let bytes = relative.as_os_str().as_encoded_bytes();
            if !bytes.starts_with(prefix) || visited.contains(&hash(bytes, 0)) || !relative.starts_with(folder) {
                continue;
            }
            let path = self.top.join(relative);
            if self.caller.strong_count() == 0 || !self.results.lock().has_room_for(&path) {
                return;
            }
            // The file, or a folder above it, may be a link.
            if path.is_file() && path.canonicalize().is_ok_and(|real| real == path) {
                self.visit(&path, &mut visit);
            }
        }
    }

    fn visit(&self, path: &Path, visit: &mut impl FnMut(&Path) -> Vec<T>) {
        if self.glob.as_ref().is_some_and(|glob| !glob.matches(path)) {
            return;
        }
        if !(self.search.permitted)(path) {
            return self.results.lock().withheld += 1;
        }
        let items = visit(path);
        if !items.is_empty() {
            self.results.lock().add(path, items);
        }
    }

    /// Applies the ignore rules from `top` down. A search that starts in an ignored folder applies only that folder's.
    fn builder(&self) -> WalkBuilder {
        let start = &self.search.under.real;
        let builder_at = |folder: &Path| {
            let mut builder = WalkBuilder::new(folder);
            builder.hidden(false).ignore(false).parents(false).require_git(self.is_repository).current_dir(&self.top);
            builder.filter_entry(|entry| entry.file_name() != ".git");
            builder
        };
        let mut builder = builder_at(start);
        let Some(relative) = start.strip_prefix(&self.top).ok().filter(|_| *start != self.top) else { return builder };
        if builder_at(&self.top).build_matchers().iter_mut().any(|rules| rules.matched(relative, true).is_ignore()) {
            builder.require_git(false).git_global(false);
        } else if self.is_repository {
            builder.parents(true);
        } else {
            // With no repository to stop it, `parents` would also read the ignore files above `top`.
            let above: Vec<_> = start.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)).collect();
            for folder in above.into_iter().rev() {
                builder.current_dir(folder).add_ignore(folder.join(".gitignore"));
            }
            builder.current_dir(&self.top);
        }
        builder
    }

    /// The number of bytes that `top` and the `/` after it take in a path.
    fn top_length(&self) -> usize {
        self.top.as_os_str().len() + usize::from(self.top.parent().is_some())
    }

    fn take_results(&self, workspace: &Workspace) -> Found<T> {
        let Results { files, withheld, count, .. } = std::mem::replace(&mut *self.results.lock(), Results::new(0));
        let items = files.into_iter().flat_map(|(path, items)| {
            let shown = workspace.show(&path);
            items.into_iter().map(move |item| (shown.clone(), item))
        });
        let more = count > self.search.limit;
        Found { items: items.take(self.search.limit).collect(), more, withheld: if more { 0 } else { withheld } }
    }
}

/// Hashes a path without its first `skipped` bytes.
fn hash(path: &[u8], skipped: usize) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(path.get(skipped..))
}

/// The results of the first files in path order. It holds as few files as it needs to have `wanted` results.
struct Results<T> {
    files: BTreeMap<PathBuf, Vec<T>>,
    count: usize,
    wanted: usize,
    withheld: usize,
}

impl<T> Results<T> {
    fn new(wanted: usize) -> Self {
        Self { files: BTreeMap::new(), count: 0, wanted, withheld: 0 }
    }

    fn has_room_for(&self, path: &Path) -> bool {
        self.count < self.wanted || self.files.last_key_value().is_some_and(|(last, _)| path < last)
    }

    fn add(&mut self, path: &Path, items: Vec<T>) {
        self.count += items.len();
        self.files.insert(path.to_owned(), items);
        while let Some(last) = self.files.last_entry()
            && self.count - last.get().len() >= self.wanted
        {
            self.count -= last.remove().len();
        }
    }
}
