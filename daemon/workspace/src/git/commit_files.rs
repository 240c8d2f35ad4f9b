//! All files of one commit, read without a checkout.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use parking_lot::Mutex;

use super::{Blobs, Git};

const LINK_LIMIT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}

/// Paths are relative to the top of the repository. Submodules are left out.
pub struct CommitFiles {
    /// The kind and the blob's id of each file.
    files: BTreeMap<PathBuf, (FileKind, String)>,
    blobs: Mutex<Blobs>,
}

impl CommitFiles {
    /// `commit` is the full hash of a commit or a tree.
    pub async fn list(root: &Path, commit: &str) -> crate::Result<Self> {
        let listing = Git::new(root).text(["ls-tree", "-r", "-z", "--full-tree", commit]).await?;
        let files = crate::blocking(move || listing.split('\0').filter_map(parse_entry).collect()).await;
        Ok(Self { files, blobs: Mutex::new(Blobs::new(root)) })
    }

    /// The files at or under `folder`, in order.
    pub fn under(&self, folder: &Path) -> impl Iterator<Item = (&Path, FileKind)> {
        let from_folder = self.files.range(folder.to_owned()..).map(|(path, (kind, _))| (&**path, *kind));
        from_folder.take_while(move |(path, _)| path.starts_with(folder))
    }

    /// The content of a file, or the target of a link. This function blocks.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.blobs.lock().read(self.files.get(path)?.1.as_bytes())
    }

    /// The file that `path` leads to, through any `..` and any links to files. This function blocks.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut path = path.to_owned();
        for _ in 0..LINK_LIMIT {
            path = without_dots(&path)?;
            if self.files.get(&path)?.0 != FileKind::Link {
                return Some(path);
            }
            path = path.parent()?.join(String::from_utf8(self.read(&path)?).ok()?);
        }
        None
    }
}

fn parse_entry(entry: &str) -> Option<(PathBuf, (FileKind, String))> {
    let (fields, path) = entry.split_once('\t')?;
    let (mode, id) = fields.split_once(" blob ")?;
    let kind = match mode {
        "120000" => FileKind::Link,
        "100755" => FileKind::Executable,
        _ => FileKind::Plain,
    };
    // Git would refuse to check out a path with `..` in it, but a commit can have one.
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then(|| (path.into(), (kind, id.into())))
}

/// Returns `None` for a path that leaves the repository.
fn without_dots(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}
