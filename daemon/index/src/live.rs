//! Keeps one workspace's corpus equal to its files. Each request first takes in what has changed since the last one, so
//! an idle index does no work and no result is stale. Everything here blocks.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_workspace::watch::FileList;

use crate::corpus::Corpus;
use crate::document::Document;
use crate::files;
use crate::reader::{Reader, Source};
use crate::syntax::SyntaxCache;
use crate::terms::Splitter;

const FILE_LIMIT: usize = 300_000;
const BYTE_LIMIT: u64 = 2 << 30;

/// Says whether a file is left out. It gets the file's absolute path.
pub type PathFilter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// The files that the user's settings keep out of the index.
#[derive(Clone)]
pub struct Exclusion {
    /// Two exclusions with the same version leave out the same files.
    pub version: u64,
    pub excludes: PathFilter,
}

/// The text of each file that has unsaved changes, by its path from the root.
pub type Unsaved = HashMap<String, String>;

pub struct LiveIndex {
    root: PathBuf,
    list: FileList,
    corpus: Corpus,
    cache: Arc<SyntaxCache>,
    exclusion_version: Option<u64>,
    /// The texts that the corpus has in place of the files on disk.
    unsaved: Unsaved,
}

impl LiveIndex {
    pub fn new(root: &Path, list: FileList, cache: Arc<SyntaxCache>) -> Self {
        let corpus = Corpus::default();
        Self { root: root.into(), list, corpus, cache, exclusion_version: None, unsaved: Unsaved::new() }
    }

    /// An error says which limit the workspace is over. The index is then of no further use.
    pub fn update(&mut self, exclusion: &Exclusion, mut unsaved: Unsaved) -> Result<(), String> {
        let changed = self.list.refresh(FILE_LIMIT).ok_or("it has over 300,000 files that git does not ignore")?;
        let mut changed: BTreeSet<String> = changed.into_iter().collect();
        let is_excluded = |path: &str| (exclusion.excludes)(&self.root.join(path));
        if self.exclusion_version.replace(exclusion.version).is_some_and(|old| old != exclusion.version) {
            let affected = self.list.paths().filter(|path| is_excluded(path) == self.corpus.contains(path));
            changed.extend(affected.map(Into::into));
        }
        unsaved.retain(|path, _| self.list.covers(path) && !is_excluded(path));
        changed.extend(self.unsaved.keys().filter(|path| !unsaved.contains_key(*path)).cloned());
        changed.retain(|path| !unsaved.contains_key(path));

        let (to_read, to_remove): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|path| self.list.size(path).is_some() && !is_excluded(path));
        let sizes = to_read.iter().filter_map(|path| self.list.size(path).filter(|it| *it <= files::size_limit(path)));
        if sizes.sum::<u64>() > BYTE_LIMIT {
            return Err("the files that git does not ignore have over 2 GiB".into());
        }
        to_remove.iter().for_each(|path| self.corpus.remove(path));
        files::prepare(&self.root, &to_read, &self.cache, |path, document| match document {
            Some(document) => self.corpus.insert(path, &document),
            None => self.corpus.remove(path),
        });
        for (path, text) in unsaved.iter().filter(|(path, text)| self.unsaved.get(*path) != Some(text)) {
            let text = if text.len() as u64 <= files::size_limit(path) { text } else { "" };
            self.corpus.insert(path, &Document::new(path, text, &self.cache, &mut Splitter::default()));
        }
        self.unsaved = unsaved;
        self.corpus.commit();
        Ok(())
    }

    /// Results leave out the files for which `hides` is true.
    pub fn read<T>(&self, hides: &PathFilter, work: impl FnOnce(&Reader<'_>) -> T) -> T {
        work(&Reader { corpus: &self.corpus, cache: &self.cache, source: &Visible { index: self, hides } })
    }
}

struct Visible<'a> {
    index: &'a LiveIndex,
    hides: &'a PathFilter,
}

impl Source for Visible<'_> {
    fn permits(&self, path: &str) -> bool {
        !(self.hides)(&self.index.root.join(path))
    }

    fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        let unsaved = self.index.unsaved.get(path).map(Cow::from);
        unsaved.or_else(|| files::read(&self.index.root, path).map(Cow::from))
    }
}
