//! Listing one folder.

use std::io;
use std::path::PathBuf;

use crate::{Place, Result, Workspace, blocking};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Child {
    pub path: PathBuf,
    pub is_folder: bool,
}

impl Workspace {
    /// Every entry of `folder` in name order, including the entries that git ignores.
    pub async fn list(&self, folder: &Place) -> Result<Vec<Child>> {
        let real = folder.real.clone();
        let child = |entry: io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            let path = entry.path();
            let kind = entry.file_type()?;
            Ok(Child { is_folder: kind.is_dir() || (kind.is_symlink() && path.is_dir()), path })
        };
        let unsaved = self.modified_under(&real).into_iter().map(|(path, _)| path);
        let unsaved: Vec<_> = unsaved.filter(|path| path.parent() == Some(&real)).collect();
        let listed = blocking(move || {
            let mut children = real.read_dir()?.map(child).collect::<io::Result<Vec<_>>>()?;
            children.extend(unsaved.into_iter().map(|path| Child { path, is_folder: false }));
            children.sort();
            children.dedup();
            Ok(children)
        });
        listed.await.map_err(|error| folder.failed(error))
    }
}
