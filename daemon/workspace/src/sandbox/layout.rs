//! Says how each path appears in the sandbox, and turns that into bubblewrap's arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::Bubblewrap;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix",
    "/gnu",
    "/sys",
    "/run/current-system",
];
/// `/etc/resolv.conf` is often a link to a file in `/run`.
const NAME_SERVERS: &str = "/etc/resolv.conf";
const SYSTEM_SECRETS: &[&str] = &["/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private"];

/// How a path appears in the sandbox. If a path is given twice, the later variant of this list applies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mount {
    /// A symbolic link to this real path.
    Link(PathBuf),
    /// Shows this folder of the conversation in place of the real one.
    Private(PathBuf),
    /// Read-only, unless a writable folder holds the path.
    Readable,
    /// Like `Readable`. Where an overlay works, the command can also write there, and its writes are dropped.
    Cache,
    Writable,
    /// Read-only, even in a writable folder.
    Frozen,
    /// Looks empty, and is read-only.
    Covered,
}

pub struct Layout {
    mounts: BTreeMap<PathBuf, Mount>,
    /// The paths whose folders the command may not rename or remove, besides those that are frozen or covered.
    pinned: Vec<PathBuf>,
    /// The covered files that fail to open, instead of looking empty.
    unreadable: BTreeSet<PathBuf>,
    scratch: PathBuf,
    network: bool,
}

impl Layout {
    /// Starts with the system's folders and a private `/tmp`. `scratch` is a folder of the conversation.
    pub fn new(scratch: &Path, network: bool) -> Self {
        let mut layout = Self {
            mounts: BTreeMap::new(),
            pinned: Vec::new(),
            unreadable: BTreeSet::new(),
            scratch: scratch.into(),
            network,
        };
        for path in SYSTEM.iter().chain(network.then_some(&NAME_SERVERS)) {
            layout.show(Path::new(path), Mount::Readable);
        }
        // Only root can read most of these, and each mount takes time.
        let is_open =
            |path: &&&str| [Access::READ_OK, Access::EXEC_OK].iter().any(|kind| access(**path, *kind).is_ok());
        SYSTEM_SECRETS.iter().filter(is_open).for_each(|path| layout.set(path.into(), Mount::Covered));
        layout.show(Path::new("/tmp"), Mount::Private(scratch.join("tmp")));
        layout
    }

    pub fn is_system(path: &Path) -> bool {
        SYSTEM.iter().any(|system| path.starts_with(system))
    }

    /// Follows the links in `path`, and makes the result appear under both names. A missing path is left out.
    pub fn show(&mut self, path: &Path, mount: Mount) {
        let Ok(real) = path.canonicalize() else { return };
        if real != path && !path.iter().any(|part| part == "..") {
            self.set(path.into(), Mount::Link(real.clone()));
        }
        self.set(real, mount);
    }

    /// A path that is missing or leads through a link is left out.
    pub fn set(&mut self, real: PathBuf, mount: Mount) {
        if self.mounts.get(&real).is_none_or(|earlier| *earlier < mount) {
            self.mounts.insert(real, mount);
        }
    }

    pub fn pin(&mut self, real: PathBuf) {
        self.pinned.push(real);
    }

    pub fn make_unreadable(&mut self, covered: PathBuf) {
        self.unreadable.insert(covered);
    }

    /// Whether the command sees the real file or folder at this path.
    pub fn shows(&self, real: &Path) -> bool {
        let mut mounts = real.ancestors().filter_map(|path| self.mounts.get(path));
        let nearest = mounts.find(|mount| **mount != Mount::Frozen);
        !matches!(nearest, None | Some(Mount::Private(_) | Mount::Covered))
    }

    pub fn covered(&self) -> impl Iterator<Item = &Path> {
        self.mounts.iter().filter(|(_, mount)| **mount == Mount::Covered).map(|(path, _)| &**path)
    }

    /// Returns the options for a command that starts in `folder`.
    pub fn arguments(&self, bubblewrap: &Bubblewrap, folder: &Path) -> io::Result<Vec<OsString>> {
        let empty_file = self.scratch.join("empty-file");
        let empty_folder = self.scratch.join("empty-folder");
        let unreadable_file = self.scratch.join("unreadable-file");
        if !empty_folder.exists() {
            fs::File::options().write(true).create_new(true).mode(0o000).open(&unreadable_file)?;
            fs::write(&empty_file, "").and_then(|()| fs::create_dir(&empty_folder))?;
        }
        let mut arguments = Vec::new();
        let mut add = |option: &str, paths: &[&Path]| {
            arguments.push(option.into());
            arguments.extend(paths.iter().map(OsString::from));
        };
        add("--unshare-all", &[]);
        if self.network {
            add("--share-net", &[]);
        }
        add("--die-with-parent", &[]);
        add("--cap-drop", &[Path::new("ALL")]);
        add("--dev", &[Path::new("/dev")]);
        add("--proc", &[Path::new("/proc")]);
        let needed = self.needed_mounts(bubblewrap);
        let pins = self.pins(&needed);
        // In path order, a folder comes before what is in it.
        for (&path, &mount) in &needed {
            if let Some((top, Mount::Private(private))) = enclosing(&needed, path) {
                prepare_mount_point(private, path.strip_prefix(top).unwrap_or(path), path, mount)?;
                if matches!(mount, Mount::Link(_)) {
                    continue;
                }
            }
            match mount {
                Mount::Link(real) => add("--symlink", &[real, path]),
                Mount::Private(private) => {
                    fs::create_dir_all(private)?;
                    add("--bind", &[private, path]);
                }
                Mount::Cache if bubblewrap.can_overlay(path) => {
                    add("--overlay-src", &[path]);
                    add("--tmp-overlay", &[path]);
                }
                Mount::Readable | Mount::Cache | Mount::Frozen => add("--ro-bind-try", &[path, path]),
                Mount::Covered if path.is_dir() => add("--ro-bind", &[&empty_folder, path]),
                Mount::Covered if self.unreadable.contains(path) => add("--ro-bind", &[&unreadable_file, path]),
                Mount::Covered => add("--ro-bind", &[&empty_file, path]),
                Mount::Writable => {
                    // Linux refuses to rename a folder that is a mount point anywhere in the sandbox. The second bind
                    // hides these mounts, so that files can still be renamed from one such folder to another.
                    if let Some(folders) = pins.get(path) {
                        add("--bind", &[path, path]);
                        folders.iter().rev().for_each(|folder| add("--tmpfs", &[folder]));
                    }
                    add("--bind", &[path, path]);
                }
            }
        }
        add("--remount-ro", &[Path::new("/")]);
        add("--chdir", &[folder]);
        Ok(arguments)
    }

    /// Leaves out the mounts that would change nothing, since each mount takes time.
    fn needed_mounts(&self, bubblewrap: &Bubblewrap) -> BTreeMap<&Path, &Mount> {
        let mut needed = BTreeMap::new();
        for (path, mount) in &self.mounts {
            let is_needed = match (enclosing(&needed, path).map(|(_, outer)| outer), mount) {
                (Some(Mount::Covered | Mount::Link(_)), _) => false,
                (None | Some(Mount::Private(_)), _) => !matches!(mount, Mount::Frozen | Mount::Covered),
                (Some(Mount::Writable), _) => matches!(mount, Mount::Frozen | Mount::Covered),
                (Some(_), Mount::Cache) => bubblewrap.can_overlay(path),
                (Some(_), _) => matches!(mount, Mount::Private(_) | Mount::Writable | Mount::Covered),
            };
            // Bubblewrap follows a link, which would show whatever the link points to.
            let exists = || path.canonicalize().is_ok_and(|real| real == *path);
            if is_needed && (matches!(mount, Mount::Link(_)) || exists()) {
                needed.insert(&**path, mount);
            }
        }
        needed
    }

    /// For each writable folder, returns the folders in it that hold a protected path. Renaming one of those would
    /// take the path out of the protection of the next command.
    fn pins<'a>(&'a self, needed: &BTreeMap<&'a Path, &'a Mount>) -> BTreeMap<&'a Path, BTreeSet<&'a Path>> {
        let mut pins: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for path in needed.keys().copied().chain(self.pinned.iter().map(PathBuf::as_path)) {
            if let Some((top, Mount::Writable)) = enclosing(needed, path) {
                for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
                    pins.entry(top).or_default().insert(folder);
                }
            }
        }
        pins
    }
}

fn enclosing<'a>(mounts: &BTreeMap<&'a Path, &'a Mount>, path: &Path) -> Option<(&'a Path, &'a Mount)> {
    path.ancestors().skip(1).find_map(|folder| mounts.get_key_value(folder)).map(|(path, mount)| (*path, *mount))
}

/// Makes the place for a mount of `real` in a private folder. An earlier command may have left a link on the way, which
/// bubblewrap would follow out of the sandbox.
fn prepare_mount_point(private: &Path, inside: &Path, real: &Path, mount: &Mount) -> io::Result<()> {
    let target = private.join(inside);
    let mut path = private.to_owned();
    for part in inside {
        path.push(part);
        let link = if let Mount::Link(link) = mount { Some(link).filter(|_| path == target) } else { None };
        let needs_folder = path != target || (link.is_none() && real.is_dir());
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() && needs_folder => continue,
            Ok(found) if found.is_dir() => fs::remove_dir_all(&path)?,
            Ok(found) if found.is_file() && !needs_folder && link.is_none() => continue,
            Ok(_) if link.is_some() && path.read_link().ok().as_ref() == link => continue,
            Ok(_) => fs::remove_file(&path)?,
            Err(_) => {}
        }
        match link {
            Some(link) => symlink::<&OsStr, _>(link.as_ref(), &path)?,
            None if needs_folder => fs::create_dir(&path)?,
            None => drop(fs::File::create_new(&path)?),
        }
    }
    Ok(())
}
