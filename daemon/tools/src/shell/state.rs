//! What a conversation's shell remembers. It is kept in memory only, since variables hold keys.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tempfile::TempDir;
use vantage_protocol::SessionId;
use vantage_workspace::process::Process;

/// Beyond these, the oldest that has nothing running is forgotten.
const SHELLS_KEPT: usize = 32;
const JOBS_KEPT: usize = 8;
/// The shell sets these itself.
const TRANSIENT: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

type Env = BTreeMap<String, String>;

#[derive(Default)]
pub struct Shells(Mutex<VecDeque<(SessionId, Arc<Mutex<Shell>>)>>);

#[derive(Default)]
pub struct Shell {
    folder: Option<PathBuf>,
    /// How commands have changed the client's variables; `None` is unset. Those of confined commands are kept apart,
    /// or they could steer a later command that is not confined.
    exports: [BTreeMap<String, Option<String>>; 2],
    scratch: Option<TempDir>,
    pub jobs: BTreeMap<usize, Job>,
    last_job: usize,
}

pub struct Job {
    pub process: Arc<Process>,
    /// How much of its output the model has been given.
    pub read: u64,
    pub started: Instant,
}

impl Shells {
    pub fn of(&self, session: &SessionId) -> Arc<Mutex<Shell>> {
        let mut shells = self.0.lock();
        let known = shells.iter().position(|(own, _)| own == session).and_then(|index| shells.remove(index));
        if shells.len() >= SHELLS_KEPT
            && let Some(idle) = shells.iter().position(|(_, shell)| shell.lock().running() == 0)
        {
            shells.remove(idle);
        }
        let (session, shell) = known.unwrap_or_else(|| (session.clone(), Arc::default()));
        shells.push_back((session, shell.clone()));
        shell
    }
}

impl Shell {
    /// Where the next command runs.
    pub fn folder(&self, root: &Path) -> PathBuf {
        self.folder.clone().filter(|folder| folder.is_dir()).unwrap_or_else(|| root.into())
    }

    pub fn env(&self, mut base: Env, confined: bool) -> Env {
        for (name, value) in self.exports[usize::from(confined)].clone() {
            match value {
                Some(value) => base.insert(name, value),
                None => base.remove(&name),
            };
        }
        base
    }

    /// `report` is the folder and then each variable, each ended by a NUL, and `given` is what the command began with.
    pub fn carry_on(&mut self, report: &str, given: &Env, confined: bool) {
        let mut fields = report.split_terminator('\0');
        let Some(folder) = fields.next() else { return };
        self.folder = Some(folder.into());
        let now: BTreeMap<&str, &str> = fields.filter_map(|field| field.split_once('=')).collect();
        // An `env` that lacks `-0` reports nothing, which is not the same as no variables.
        if now.is_empty() {
            return;
        }
        let set = now.iter().filter(|(name, value)| given.get(**name).map(String::as_str) != Some(**value));
        let unset = given.keys().filter(|name| !now.contains_key(name.as_str())).map(|name| (name.clone(), None));
        let changes = set.map(|(name, value)| ((*name).to_owned(), Some((*value).to_owned()))).chain(unset);
        self.exports[usize::from(confined)].extend(changes.filter(|(name, _)| !TRANSIENT.contains(&&**name)));
    }

    /// For the `/tmp` of its confined commands.
    pub fn scratch(&mut self) -> io::Result<PathBuf> {
        let scratch = self.scratch.take().map_or_else(|| TempDir::with_prefix("vantage-shell-"), Ok)?;
        Ok(self.scratch.insert(scratch).path().into())
    }

    pub fn running(&self) -> usize {
        self.jobs.values().filter(|job| job.process.exit_code().is_none()).count()
    }

    pub fn add_job(&mut self, process: Arc<Process>) -> usize {
        let ended = self.jobs.iter().find(|(_, job)| job.process.exit_code().is_some()).map(|(id, _)| *id);
        if let Some(oldest) = ended.filter(|_| self.jobs.len() >= JOBS_KEPT) {
            self.jobs.remove(&oldest);
        }
        self.last_job += 1;
        self.jobs.insert(self.last_job, Job { process, read: 0, started: Instant::now() });
        self.last_job
    }
}
