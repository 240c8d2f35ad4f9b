//! Where Vantage keeps its files: all in `VANTAGE_HOME` if that is set, else in the XDG folders.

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
    /// The database and the locks.
    pub data: PathBuf,
    pub logs: PathBuf,
    /// Where the socket goes by choice. The system removes it at logout.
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
        if let Some(own) = Host::this().subfolder(&folders[0]) {
            folders.iter_mut().for_each(|folder| folder.push(&own));
        }
        let [data, logs, runtime] = folders;
        Ok(Self { config: xdg.config_dir().join("vantage"), data, logs, runtime })
    }

    /// They hold all of Vantage's files, those of other hosts included.
    pub fn folders(&self) -> [&Path; 4] {
        [&self.config, &self.data, &self.logs, &self.runtime].map(|folder| host::common(folder))
    }

    /// If this host keeps apart from another that came first: the file that names that one.
    pub fn first_host_file(&self) -> Option<PathBuf> {
        Some(host::common(&self.data)).filter(|common| *common != self.data).map(|common| common.join(host::OWNER))
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("vantage.db")
    }

    /// Where removed files go. It is canonical, as the paths that are compared with it are.
    pub fn trash(&self) -> PathBuf {
        self.data.canonicalize().as_ref().unwrap_or(&self.data).join("trash")
    }

    /// Locked by the daemon for as long as it lives.
    pub fn daemon_lock(&self) -> PathBuf {
        self.data.join(DAEMON_LOCK)
    }

    /// Whether a daemon has this database. One that is reached through a forwarded socket does not.
    pub fn has_daemon(&self) -> bool {
        is_locked(&self.daemon_lock())
    }

    /// Locked by a client while it starts or replaces the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.data.join("start.lock")
    }

    /// Locked by the process that waits to replace a busy daemon.
    pub fn successor_lock(&self) -> PathBuf {
        self.data.join("successor.lock")
    }

    /// Where the daemon listens, whatever runtime folder it was started with.
    pub fn socket(&self) -> PathBuf {
        let noted = fs::read_link(self.socket_note()).ok().filter(|socket| socket.exists());
        noted.unwrap_or_else(|| self.runtime.join(SOCKET))
    }

    /// What clients over TCP must show.
    pub fn token(&self) -> PathBuf {
        self.socket().with_file_name("token")
    }

    /// For the daemon: chooses where to listen, and leaves word of it beside the database.
    pub fn place_socket(&self) -> io::Result<PathBuf> {
        // A user cannot make the runtime folder again while logged out.
        let folder = [&self.runtime, &self.logs].into_iter().find(|folder| make_private(folder).is_ok());
        let socket = folder.unwrap_or(&self.logs).join(SOCKET);
        let _ = fs::remove_file(self.socket_note());
        if self.runtime != self.data {
            symlink(&socket, self.socket_note())?;
        }
        Ok(socket)
    }

    /// Makes the folders that the daemon writes to, closed to other users.
    pub fn create(&self) -> io::Result<()> {
        [&self.data, &self.logs].into_iter().try_for_each(|folder| {
            make_private(folder).map_err(|error| io::Error::other(format!("cannot use {}: {error}", folder.display())))
        })
    }

    fn socket_note(&self) -> PathBuf {
        self.data.join("socket")
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn make_private(folder: &Path) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.metadata()?;
    if found.uid() != rustix::process::geteuid().as_raw() || found.mode() & STICKY != 0 {
        return Err(io::Error::other("it is shared with other users; set VANTAGE_HOME to a folder of your own"));
    }
    if found.mode() & 0o077 != 0 {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}
