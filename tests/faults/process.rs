//! What Linux shows of the daemon and its children.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::Api;

/// A daemon's folder in `/proc`.
pub struct Process(pub PathBuf);

impl Process {
    pub async fn of(api: &Api) -> Self {
        Self(format!("/proc/{}", api.get("/v1/health").await.json["pid"]).into())
    }

    /// The most that it has ever had resident, in MiB.
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(self.0.join("status")).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        kib.trim().parse::<usize>().unwrap() >> 10
    }

    pub fn sockets(&self) -> usize {
        let targets = fs::read_dir(self.0.join("fd")).unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
        targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
    }
}

/// How many processes have `folder` as their current one.
pub fn working_in(folder: &Path) -> usize {
    let folders = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.path().join("cwd").read_link().ok());
    folders.filter(|current| current == folder).count()
}

/// For a test that opens thousands.
pub fn allow_many_sockets() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum.map(|most| most.min(65_536)), maximum }).unwrap();
}
