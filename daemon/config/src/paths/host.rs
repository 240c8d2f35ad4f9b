//! Gives each host its own files when several hosts share a home folder. The first host to run a daemon uses the usual
//! folders. Every other host uses a subfolder of them.
//!
//! No library does this, and `docs/guide/install.md` promises both halves under "Hosts that share a home". Two hosts never
//! open one database. A renamed laptop or a rebuilt container keeps its conversations. A new host name therefore counts
//! as another host only if there is also evidence that the home is shared.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{DAEMON_LOCK, is_locked};

/// The folder that holds the other hosts' subfolders. If it exists, the home is shared.
pub(super) const HOSTS_FOLDER: &str = "hosts";
/// The file that names the host whose daemon last ran in a data folder.
pub(super) const OWNER_FILE: &str = "host";

#[derive(Debug, PartialEq)]
pub struct Host {
    pub name: String,
    /// Identifies this boot and this container, and stays the same when the host is renamed. It is empty on systems
    /// that do not provide these ids.
    instance: String,
}

impl Host {
    pub fn this() -> Self {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let name = rustix::system::uname().nodename().to_string_lossy().replace(|c| !is_plain(c), "_");
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let container = fs::read_link("/proc/self/ns/uts").unwrap_or_default();
        Self { name: name.to_lowercase(), instance: format!("{}{}", boot.trim(), container.display()) }
    }

    pub fn owner_of(data: &Path) -> Option<Self> {
        let record = fs::read_to_string(data.join(OWNER_FILE)).ok()?;
        let (name, instance) = record.split_once('\n')?;
        Some(Self { name: name.trim().into(), instance: instance.trim().into() })
    }

    /// Records this host as the owner of `data`. The daemon calls this once it holds that folder's lock.
    pub fn claim(&self, data: &Path, is_shared: bool) -> io::Result<()> {
        if is_shared && base_folder(data) == data {
            fs::create_dir_all(data.join(HOSTS_FOLDER))?;
        }
        if Self::owner_of(data).as_ref() == Some(self) {
            return Ok(());
        }
        crate::private_file::write(&data.join(OWNER_FILE), format!("{}\n{}\n", self.name, self.instance).as_bytes())
    }

    /// Returns this host's subfolder within the usual folders, or `None` if this host uses the usual folders directly.
    pub(super) fn subfolder(&self, data: &Path) -> Option<PathBuf> {
        let owner = Self::owner_of(data).filter(|owner| owner.name != self.name)?;
        let subfolder = Path::new(HOSTS_FOLDER).join(&self.name);
        let was_renamed = !self.instance.is_empty() && owner.instance == self.instance;
        let runs_elsewhere = || owner.instance != self.instance && is_locked(&data.join(DAEMON_LOCK));
        if data.join(&subfolder).exists() {
            return Some(subfolder);
        }
        let is_shared = || data.join(HOSTS_FOLDER).exists() || runs_elsewhere();
        (!was_renamed && is_shared()).then_some(subfolder)
    }
}

/// If `folder` is a host's subfolder, returns the usual folder that contains it. Otherwise returns `folder`.
pub(super) fn base_folder(folder: &Path) -> &Path {
    let hosts = folder.parent().filter(|parent| parent.ends_with(Path::new("vantage").join(HOSTS_FOLDER)));
    hosts.and_then(Path::parent).unwrap_or(folder)
}
