//! Confining a command with bubblewrap.
//!
//! The command starts from an empty file system and gets only the paths that it needs. A read-only view of everything
//! would still show other projects' secrets, and let the command connect to any socket.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;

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
    "/sys",
    "/run/current-system",
    "/run/systemd/resolve/stub-resolv.conf",
];
const SYSTEM_SECRETS: &[&str] = &["/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private"];
/// Paths in the home folder that compilers and package managers need, besides the folders on PATH.
const TOOLCHAINS: &[&str] = &[
    ".rustup",
    ".local/lib",
    ".local/share/mise",
    ".local/share/uv",
    ".local/share/pipx",
    ".local/share/pnpm",
    "go",
    ".gitconfig",
    ".config/git/config",
    ".config/git/ignore",
];
/// The depth to which toolchains and ignored folders are searched for secrets. `~/.cargo/credentials.toml` has depth 1.
const SHALLOW: usize = 2;

pub struct Sandbox<'a> {
    pub root: &'a Path,
    /// A private folder, a part of which becomes the command's `/tmp`.
    pub scratch: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub readable: Vec<PathBuf>,
    /// Further paths in the workspace that the command may not change, such as a folder of hooks.
    pub frozen: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Vantage's own folders, which the command may not see.
    pub hidden: Vec<PathBuf>,
    pub network: bool,
    pub is_secret: &'a (dyn Fn(&Path) -> bool + Sync),
}

/// How a path appears in the sandbox. A `Frozen` path is read-only, and a `Covered` path looks empty.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mount {
    Readable,
    Writable,
    Frozen,
    Covered,
}

pub fn find_program(name: &str, env: &BTreeMap<String, String>) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.is_absolute()
            && path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(env.get("PATH")?).map(|folder| folder.join(name)).find(is_program)
}

impl Sandbox<'_> {
    /// Bubblewrap's arguments, up to the program. This function walks the workspace, so it blocks.
    pub fn arguments(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        // Otherwise the command could create this folder, with settings of its choice.
        fs::create_dir_all(self.root.join(".vantage"))?;
        let tmp = self.scratch.join("tmp");
        let empty = self.scratch.join("empty");
        fs::create_dir_all(&tmp).and_then(|()| fs::write(&empty, ""))?;
        let mut mounts = BTreeMap::new();
        let mut add = |mount: Mount, path: PathBuf| {
            let kept = mounts.entry(path).or_insert(mount);
            *kept = mount.max(*kept);
        };
        SYSTEM.iter().for_each(|path| add(Mount::Readable, path.into()));
        for (mount, folder) in self
            .toolchains()
            .chain(self.readable.clone())
            .map(|path| (Mount::Readable, path))
            .chain(self.writable.iter().map(|path| (Mount::Writable, path.clone())))
        {
            self.inspect(WalkBuilder::new(&folder).standard_filters(false).max_depth(Some(SHALLOW)), &mut add);
            add(mount, folder);
        }
        add(Mount::Writable, self.root.into());
        self.inspect_workspace(&mut add);
        self.frozen.iter().cloned().chain([self.root.join(".vantage")]).for_each(|path| add(Mount::Frozen, path));
        let hidden = self.hidden.iter().filter(|folder| !self.root.starts_with(folder)).cloned();
        SYSTEM_SECRETS.iter().map(PathBuf::from).chain(hidden).for_each(|path| add(Mount::Covered, path));

        let mut arguments: Vec<&OsStr> =
            ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"]
                .map(OsStr::new)
                .into();
        arguments.extend(self.network.then_some(OsStr::new("--share-net")));
        arguments.extend(["--bind".as_ref(), tmp.as_os_str(), "/tmp".as_ref(), "--chdir".as_ref(), folder.as_os_str()]);
        // In path order a folder comes before what is in it.
        for (path, mount) in mounts.iter().filter(|(path, _)| path.exists()) {
            let parent_mount = path.ancestors().skip(1).find_map(|folder| mounts.get(folder));
            let path = path.as_os_str();
            match mount {
                Mount::Frozen | Mount::Covered
                    if parent_mount.is_none_or(|parent_mount| *parent_mount == Mount::Covered) => {}
                Mount::Readable if parent_mount.is_some_and(|parent_mount| *parent_mount != Mount::Covered) => {}
                Mount::Readable | Mount::Frozen => arguments.extend(["--ro-bind".as_ref(), path, path]),
                Mount::Writable => arguments.extend(["--bind".as_ref(), path, path]),
                Mount::Covered if Path::new(path).is_dir() => arguments.extend(["--tmpfs".as_ref(), path]),
                Mount::Covered => arguments.extend(["--ro-bind".as_ref(), empty.as_os_str(), path]),
            }
        }
        Ok(arguments.into_iter().chain(["--remount-ro", "/", "--"].map(OsStr::new)).map(Into::into).collect())
    }

    /// The installations that the folders on PATH belong to.
    fn toolchains(&self) -> impl Iterator<Item = PathBuf> {
        let home = self.env.get("HOME").map(PathBuf::from).unwrap_or_default();
        let folders = std::env::split_paths(self.env.get("PATH").map_or("", String::as_str));
        let folders = folders.filter(|folder| {
            folder.is_absolute()
                && !folder.starts_with(self.root)
                && !SYSTEM.iter().any(|system| folder.starts_with(system))
        });
        let installation = |folder: PathBuf| {
            let top = folder.strip_prefix(&home).ok().and_then(|rest| rest.iter().next()).and_then(OsStr::to_str);
            let own = top.filter(|top| top.starts_with('.') && ![".local", ".config", ".cache"].contains(top));
            own.map_or_else(|| folder.clone(), |top| home.join(top))
        };
        let found = folders.map(installation).chain(TOOLCHAINS.iter().map(|path| home.join(path)));
        found.filter(|folder| !home.starts_with(folder)).collect::<Vec<_>>().into_iter()
    }

    /// Inspects every folder that git does not ignore, and the top levels of ignored folders, where `.env` files are.
    fn inspect_workspace(&self, add: &mut impl FnMut(Mount, PathBuf)) {
        let tracked = WalkBuilder::new(self.root)
            .hidden(false)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let folders: Vec<PathBuf> = tracked
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
            .map(ignore::DirEntry::into_path)
            .collect();
        let known: Arc<HashSet<PathBuf>> = Arc::new(folders.iter().cloned().collect());
        for folder in folders {
            let known = known.clone();
            let mut walk = WalkBuilder::new(folder);
            walk.standard_filters(false).max_depth(Some(SHALLOW + 1));
            self.inspect(
                walk.filter_entry(move |entry| {
                    !known.contains(entry.path())
                        && !entry.path().parent().is_some_and(|parent| parent.ends_with(".git"))
                }),
                add,
            );
        }
    }

    fn inspect(&self, walk: &WalkBuilder, add: &mut impl FnMut(Mount, PathBuf)) {
        for entry in walk.build().flatten() {
            match entry.file_type() {
                _ if entry.file_name() == ".git" && entry.depth() > 0 => add(Mount::Frozen, entry.into_path()),
                Some(kind) if kind.is_socket() || (kind.is_file() && (self.is_secret)(entry.path())) => {
                    add(Mount::Covered, entry.into_path())
                }
                _ => {}
            }
        }
    }
}
