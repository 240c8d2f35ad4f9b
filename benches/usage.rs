//! What a process has used, as Linux tells it.

use std::fs;
use std::path::PathBuf;

const MS_PER_TICK: f64 = 10.0;

pub struct Process(PathBuf);

impl Process {
    pub fn new(pid: impl ToString) -> Self {
        Self(PathBuf::from("/proc").join(pid.to_string().trim()))
    }

    /// With that of the children that have ended.
    pub fn cpu_ms(&self) -> f64 {
        self.times().iter().sum()
    }

    /// Of all the programs that it has started, without its own.
    pub fn children_cpu_ms(&self) -> f64 {
        let living = self.threads().map(|thread| thread.read("children") + " ").collect::<String>();
        let living: f64 = living.split_whitespace().map(|pid| Self::new(pid).cpu_ms()).sum();
        living + self.times().iter().skip(2).sum::<f64>()
    }

    pub fn megabytes(&self) -> f64 {
        self.status("VmRSS:") / 1024.0
    }

    /// How often its threads have slept, and so woken.
    pub fn wakeups(&self) -> f64 {
        self.threads().map(|thread| thread.status("voluntary_ctxt_switches:")).sum()
    }

    pub fn count(&self, folder: &str) -> f64 {
        fs::read_dir(self.0.join(folder)).unwrap().count() as f64
    }

    fn threads(&self) -> impl Iterator<Item = Self> {
        fs::read_dir(self.0.join("task")).unwrap().flatten().map(|entry| Self(entry.path()))
    }

    /// In user mode and in the kernel: its own, and then its children's.
    fn times(&self) -> Vec<f64> {
        let stat = self.read("stat");
        let fields = stat.rsplit(')').next().unwrap().split_whitespace();
        fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap() * MS_PER_TICK).collect()
    }

    fn status(&self, key: &str) -> f64 {
        let status = self.read("status");
        let value = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    /// Empty once it has ended.
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap_or_default()
    }
}
