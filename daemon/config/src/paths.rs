//! Where Vantage keeps its files: in `VANTAGE_HOME` if that is set, and otherwise in the XDG folders.

mod host;

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf, absolute};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
pub use host::Host;

const DAEMON_LOCK: &str = "daemon.lock";
const SOCKET: &str = "daemon.sock";

#[derive(Debug, Clone)]
pub struct Paths {
    pub config: PathBuf,
    /// The folder of the database and the locks.
    pub data: PathBuf,
    pub logs: PathBuf,
    /// The preferred folder for the socket. The system removes it at logout.
    pub runtime: PathBuf,
}

impl Paths {
    pub fn from_env() -> io::Result<Self> {
        if let Some(home) = std::env::var_os("VANTAGE_HOME").filter(|home| !home.is_empty()) {
            let home = absolute(home)?;
            return Ok(Self { config: home.clone(), data: home.clone(), logs: home.clone(), runtime: home });
        }
        let xdg = Xdg::new().map_err(|_| io::Error::other("no home folder: set HOME or VANTAGE_HOME"))?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("vantage");
        let runtime = xdg.runtime_dir().map_or_else(|| state.clone(), |folder| folder.join("vantage"));
        let mut folders = [xdg.data_dir().join("vantage"), state, runtime];
        if let Some(subfolder) = Host::this().subfolder(&folders[0]) {
            folders.iter_mut().for_each(|folder| folder.push(&subfolder));
        }
        let [data, logs, runtime] = folders;
        Ok(Self { config: xdg.config_dir().join("vantage"), data, logs, runtime })
    }

    /// Returns the folders that hold all of Vantage's files, including the files of other hosts.
    pub fn folders(&self) -> [&Path; 4] {
        [&self.config, &self.data, &self.logs, &self.runtime].map(|folder| host::base_folder(folder))
    }

    /// Returns the file that names the first host, if this host is not the first and so uses its own subfolders.
    pub fn first_host_file(&self) -> Option<PathBuf> {
        Some(host::base_folder(&self.data))
            .filter(|base_folder| *base_folder != self.data)
            .map(|base_folder| base_folder.join(host::OWNER_FILE))
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("vantage.db")
    }

    /// The folder that removed files are moved to. The path is canonical, because it is compared with canonical paths.
    pub fn trash(&self) -> PathBuf {
        self.data.canonicalize().as_ref().unwrap_or(&self.data).join("trash")
    }

    /// The copies of files that undoing a shell command may need. They are deleted when the daemon stops.
    pub fn trees(&self) -> PathBuf {
        self.data.canonicalize().as_ref().unwrap_or(&self.data).join("trees")
    }

    /// The worktrees of conversations, and their snapshots. The path is canonical.
    pub fn worktrees(&self) -> PathBuf {
        self.data.canonicalize().as_ref().unwrap_or(&self.data).join("worktrees")
    }

    /// The code index's cache. It can be deleted at any time.
    pub fn index(&self) -> PathBuf {
        self.data.join("index")
    }

    /// The daemon holds this lock for as long as it runs.
    pub fn daemon_lock(&self) -> PathBuf {
        self.data.join(DAEMON_LOCK)
    }

    /// Whether a local daemon is using this database. This is false for a daemon behind a forwarded socket.
    pub fn has_daemon(&self) -> bool {
        is_locked(&self.daemon_lock())
    }

    /// A client holds this lock while it starts or replaces the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.data.join("start.lock")
    }

    /// The process that waits to replace a busy daemon holds this lock.
    pub fn successor_lock(&self) -> PathBuf {
        self.data.join("successor.lock")
    }

    /// Returns the daemon's socket, even if the daemon was started with a different runtime folder.
    pub fn socket(&self) -> PathBuf {
        let linked = fs::read_link(self.socket_link()).ok().filter(|socket| socket.exists());
        linked.unwrap_or_else(|| self.runtime.join(SOCKET))
    }

    /// The file with the token that TCP clients must send.
    pub fn token(&self) -> PathBuf {
        self.socket().with_file_name("token")
    }

    /// Chooses the path of the daemon's socket, and links to it from beside the database so that clients can find it.
    pub fn place_socket(&self) -> io::Result<PathBuf> {
        // The runtime folder cannot be recreated while the user is logged out, so fall back to the log folder.
        let folder = [&self.runtime, &self.logs].into_iter().find(|folder| make_private(folder).is_ok());
        let socket = folder.unwrap_or(&self.logs).join(SOCKET);
        let _ = fs::remove_file(self.socket_link());
        if self.runtime != self.data {
            symlink(&socket, self.socket_link())?;
        }
        Ok(socket)
    }

    /// Creates the folders that the daemon writes to, readable only by this user.
    pub fn create(&self) -> io::Result<()> {
        [&self.data, &self.logs].into_iter().try_for_each(|folder| {
            make_private(folder).map_err(|error| io::Error::other(format!("cannot use {}: {error}", folder.display())))
        })
    }

    fn socket_link(&self) -> PathBuf {
        self.data.join("socket")
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn make_private(folder: &Path) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = folder.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & STICKY != 0 {
        return Err(io::Error::other("it is shared with other users; set VANTAGE_HOME to a folder of your own"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}
