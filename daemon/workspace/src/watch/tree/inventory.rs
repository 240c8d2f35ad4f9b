//! Lists the paths of a tree that undo could not bring back, without reading the disk.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::known::Known;
use super::log::Kind;
use super::scan::Scanner;
use super::stat::hash;

/// A project commits one of these files to keep a folder whose content it ignores.
const FOLDER_KEEPERS: [&str; 3] = [".gitignore", ".gitkeep", ".keep"];

/// All paths are absolute. Nothing inside an ignored folder is listed.
#[derive(Default)]
pub struct Inventory {
    pub ignored_files: Vec<PathBuf>,
    pub ignored_folders: Vec<PathBuf>,
    /// The folders that are not ignored themselves, although all of their content is.
    pub folders_of_ignored: BTreeSet<PathBuf>,
    /// The files that are too large to copy, or of which there is no copy for another reason.
    pub without_copy: Vec<PathBuf>,
    /// The files that have another name too, which may be outside the tree.
    pub hard_linked: Vec<PathBuf>,
    /// The paths that the tree never reads: excluded files, `.git`, sockets and Vantage's own files.
    pub excluded: Vec<PathBuf>,
    /// The files and folders for whose names `is_notable` is true.
    pub notable: Vec<PathBuf>,
    /// This number changes when a file is added or removed.
    pub generation: u64,
}

impl Inventory {
    pub(super) fn of(root: &Path, known: &Known, scanner: &Scanner, leaves_out: fn(&Path) -> bool) -> Self {
        let mut inventory = Self {
            hard_linked: known.hard_linked().map(|path| root.join(path)).collect(),
            excluded: scanner.noted().excluded.iter().map(|path| root.join(path)).collect(),
            notable: scanner.noted().notable.iter().map(|path| root.join(path)).collect(),
            generation: hash((known.generation(), scanner.changed())),
            ..Self::default()
        };
        let mut parents = BTreeSet::new();
        for (key, kind) in known.without_content() {
            let path = Path::new(key);
            let is_folder = key.as_bytes().ends_with(b"/");
            let list = match kind {
                Kind::Ignored if is_folder => &mut inventory.ignored_folders,
                Kind::Ignored if leaves_out(path) => continue,
                Kind::Ignored => &mut inventory.ignored_files,
                _ => &mut inventory.without_copy,
            };
            list.push(root.join(path).components().collect());
            parents.extend(path.parent().filter(|parent| kind == Kind::Ignored && *parent != Path::new("")));
        }
        let has_only_ignored = |folder: &&Path| {
            let is_keeper = |path: &Path| FOLDER_KEEPERS.iter().any(|name| path.ends_with(name));
            known.under(folder).all(|(path, entry)| entry.kind == Kind::Ignored || is_keeper(Path::new(path)))
        };
        inventory.folders_of_ignored = parents.into_iter().filter(has_only_ignored).map(|it| root.join(it)).collect();
        inventory
    }
}

/// The paths that the scanner has seen and that need no entry in the known state.
#[derive(Default)]
pub struct Noted {
    pub excluded: BTreeSet<PathBuf>,
    pub notable: BTreeSet<PathBuf>,
}

impl Noted {
    /// Forgets the paths at and under `top`.
    pub fn forget(&mut self, top: &Path) {
        for paths in [&mut self.excluded, &mut self.notable] {
            let under = paths.range(top.to_owned()..).take_while(|path| path.starts_with(top));
            for path in under.cloned().collect::<Vec<_>>() {
                paths.remove(&path);
            }
        }
    }
}
