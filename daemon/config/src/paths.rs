//! Where Vantage keeps its files: all in `VANTAGE_HOME` if that is set, else in the XDG folders.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf, absolute};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

#[derive(Debug, Clone)]
pub struct Paths {
    pub config: PathBuf,
    /// The database and the locks.
    pub data: PathBuf,
    pub logs: PathBuf,
    /// The socket.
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
        Ok(Self {
            config: xdg.config_dir().join("vantage"),
            data: xdg.data_dir().join("vantage"),
            runtime: xdg.runtime_dir().map_or_else(|| state.clone(), |folder| folder.join("vantage")),
            logs: state,
        })
    }

    pub fn folders(&self) -> [&Path; 4] {
        [&self.config, &self.data, &self.logs, &self.runtime].map(PathBuf::as_path)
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
        self.data.join("daemon.lock")
    }

    /// Locked by a client while it starts or replaces the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.data.join("start.lock")
    }

    pub fn socket(&self) -> PathBuf {
        self.runtime.join("daemon.sock")
    }

    /// Makes the folders that the daemon writes to, closed to other users.
    pub fn create(&self) -> io::Result<()> {
        [&self.data, &self.logs, &self.runtime].into_iter().try_for_each(|folder| {
            make_private(folder).map_err(|error| io::Error::other(format!("cannot use {}: {error}", folder.display())))
        })
    }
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
