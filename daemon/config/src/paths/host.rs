//! Keeping hosts that share a home apart. The first to run a daemon has the usual folders, and each other host a
//! folder of its own within them.
//!
//! A new name alone does not make another host: laptops are renamed, containers are made anew, and homes are copied to
//! the next machine. It takes a sign that the home is shared.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{DAEMON_LOCK, is_locked};

/// Holds the other hosts' folders. That it exists says that the home is shared.
pub(super) const OTHERS: &str = "hosts";
/// Names the host whose daemon last ran in a data folder.
pub(super) const OWNER: &str = "host";

#[derive(Debug, PartialEq)]
pub struct Host {
    pub name: String,
    /// This boot and container, which a change of name leaves as it is. Empty where the system does not tell.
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
        let record = fs::read_to_string(data.join(OWNER)).ok()?;
        let (name, instance) = record.split_once('\n')?;
        Some(Self { name: name.trim().into(), instance: instance.trim().into() })
    }

    /// For the daemon, once it has the folder's lock.
    pub fn claim(&self, data: &Path, is_shared: bool) -> io::Result<()> {
        if is_shared && common(data) == data {
            fs::create_dir_all(data.join(OTHERS))?;
        }
        if Self::owner_of(data).as_ref() == Some(self) {
            return Ok(());
        }
        let draft = data.join(OWNER).with_extension("new");
        fs::write(&draft, format!("{}\n{}\n", self.name, self.instance))?;
        fs::rename(draft, data.join(OWNER))
    }

    /// Where this host's files go within the usual folders, unless it has those themselves.
    pub(super) fn subfolder(&self, data: &Path) -> Option<PathBuf> {
        let owner = Self::owner_of(data).filter(|owner| owner.name != self.name)?;
        let own = Path::new(OTHERS).join(&self.name);
        let was_renamed = !self.instance.is_empty() && owner.instance == self.instance;
        let runs_elsewhere = || owner.instance != self.instance && is_locked(&data.join(DAEMON_LOCK));
        (data.join(&own).exists() || !was_renamed && (data.join(OTHERS).exists() || runs_elsewhere())).then_some(own)
    }
}

/// The usual folder, for one that may be a host's own within it.
pub(super) fn common(folder: &Path) -> &Path {
    let others = folder.parent().filter(|parent| parent.ends_with(Path::new("vantage").join(OTHERS)));
    others.and_then(Path::parent).unwrap_or(folder)
}
