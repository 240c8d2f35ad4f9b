//! Paths from models and clients are resolved once, so that the gate judges the same file that is opened.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use crate::Workspace;

/// The most links that Linux follows in one path.
const LINK_LIMIT: u32 = 40;

/// A file or folder, which need not exist. It displays as its real path, relative to the workspace if inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The absolute path, with no link and no `..` in it.
    pub real: PathBuf,
    /// The absolute path as it was given, with links not followed.
    pub named: PathBuf,
    shown: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl Workspace {
    /// `path` is absolute or relative to the root. No character in it is special.
    pub fn place(&self, path: impl AsRef<Path>) -> Place {
        let named = self.root.join(path);
        let mut links_left = LINK_LIMIT;
        let real = follow(PathBuf::new(), &named, &mut links_left);
        Place { shown: self.show(&real), real, named }
    }

    /// Like `place`, but if `path` is a link it means the link itself, as it does to `mv` and `rm`.
    pub fn entry(&self, path: impl AsRef<Path>) -> Place {
        let named = self.root.join(path);
        let Some((folder, name)) = named.parent().zip(named.file_name()) else { return self.place(named) };
        let real = self.place(folder).real.join(name);
        Place { shown: self.show(&real), real, named }
    }

    /// The place of a path that is known to be real, such as one that a watcher reports. No link in it is followed.
    pub fn exact(&self, real: &Path) -> Place {
        Place { shown: self.show(real), real: real.into(), named: real.into() }
    }

    pub fn show(&self, real: &Path) -> String {
        match real.strip_prefix(&self.root).unwrap_or(real).to_string_lossy() {
            relative if relative.is_empty() => ".".into(),
            shown => shown.into_owned(),
        }
    }
}

/// Like `canonicalize`, but it also resolves a path that does not exist yet, such as the target of a dangling link.
fn follow(mut real: PathBuf, path: &Path, links_left: &mut u32) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => match real.join(name).read_link() {
                // The link could lead anywhere, so the result is a path that cannot exist.
                Ok(_) if *links_left == 0 => return Path::new("/dev/null/too many links").into(),
                Ok(target) => {
                    *links_left -= 1;
                    real = follow(real, &target, links_left);
                }
                Err(_) => real.push(name),
            },
        }
    }
    real
}
