//! The one walk behind `grep` and `find`: parallel, yet with the same result every time.
//!
//! It keeps the first `limit` results in path order. Once it has that many, whatever sorts after them is skipped, so a
//! common pattern costs little and memory is bounded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::glob::Glob;
use crate::{Place, Result, Workspace, blocking};

/// Which files to look at. What git ignores is left out, and links are not followed.
pub struct Search {
    pub under: Place,
    pub glob: Option<String>,
    /// Says whether a file may be looked at.
    pub permitted: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    pub limit: usize,
}

pub struct Found<T> {
    /// Each with its file as it is shown, in path order.
    pub items: Vec<(String, T)>,
    /// There are more than `limit`.
    pub more: bool,
    /// How many files were not permitted. Only known when there are no `more`.
    pub withheld: usize,
}

impl Workspace {
    pub async fn find(&self, search: Search) -> Result<Found<()>> {
        self.walk(search, || |_: &Path| vec![()]).await
    }

    /// Gives each file to a visitor, of which every thread makes its own.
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
        let glob = search.glob.as_deref().map(|glob| Glob::new(glob, base)).transpose()?;

        let caller = Arc::new(());
        let walk =
            Walk { kept: Mutex::new(Kept::new(search.limit + 1)), glob, caller: Arc::downgrade(&caller), search };
        let workspace = self.clone();
        Ok(blocking(move || {
            walk.run(&not_on_disk, visitor);
            let Kept { files, withheld, count, .. } = walk.kept.into_inner();
            let items = files.into_iter().flat_map(|(path, items)| {
                let shown = workspace.show(&path);
                items.into_iter().map(move |item| (shown.clone(), item))
            });
            let more = count > walk.search.limit;
            Found { items: items.take(walk.search.limit).collect(), more, withheld: if more { 0 } else { withheld } }
        })
        .await)
    }
}

struct Walk<T> {
    search: Search,
    glob: Option<Glob>,
    kept: Mutex<Kept<T>>,
    /// Gone once the caller is cancelled.
    caller: Weak<()>,
}

impl<T: Send> Walk<T> {
    fn run<V: FnMut(&Path) -> Vec<T> + Send>(&self, not_on_disk: &[PathBuf], visitor: impl Fn() -> V) {
        for path in not_on_disk {
            self.visit(path, &mut visitor());
        }
        let mut builder = WalkBuilder::new(&self.search.under.real);
        builder.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
        builder.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if self.caller.strong_count() == 0 {
                    return WalkState::Quit;
                }
                let Ok(entry) = entry else { return WalkState::Continue };
                if !self.kept.lock().has_room_for(entry.path()) {
                    return WalkState::Skip;
                }
                if entry.file_type().is_some_and(|kind| kind.is_file()) {
                    self.visit(entry.path(), &mut visit);
                }
                WalkState::Continue
            })
        });
    }

    fn visit(&self, path: &Path, visit: &mut impl FnMut(&Path) -> Vec<T>) {
        if self.glob.as_ref().is_some_and(|glob| !glob.matches(path)) {
            return;
        }
        if !(self.search.permitted)(path) {
            return self.kept.lock().withheld += 1;
        }
        let items = visit(path);
        if !items.is_empty() {
            self.kept.lock().add(path, items);
        }
    }
}

/// The fewest files, first in path order, that hold `wanted` results.
struct Kept<T> {
    files: BTreeMap<PathBuf, Vec<T>>,
    count: usize,
    wanted: usize,
    withheld: usize,
}

impl<T> Kept<T> {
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
