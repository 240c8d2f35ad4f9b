//! The folder, variables and jobs of each conversation's shell. They are never stored, since variables hold keys.

use std::collections::{BTreeMap, VecDeque};
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tempfile::TempDir;
use vantage_agent::{Extension, RunContext, ToolContext};
use vantage_protocol::{Section, SessionId};
use vantage_workspace::blocking;

use super::jobs::Jobs;
use super::sandbox::Memory;
use super::sandbox::held::Held;

/// Past this limit, the oldest shell that has no running job is forgotten.
const SHELLS_KEPT: usize = 32;
/// Bash sets these variables itself.
const TRANSIENT: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

type Env = BTreeMap<String, String>;

#[derive(Default)]
pub struct Shells(Mutex<VecDeque<(SessionId, Arc<Mutex<Shell>>)>>);

#[derive(Default)]
pub struct Shell {
    folder: Option<PathBuf>,
    /// The changes that commands made to the client's variables, where `None` means unset. The changes of confined
    /// commands are kept apart, since they could otherwise control a later command that is not confined.
    exports: [BTreeMap<String, Option<String>>; 2],
    scratch: Option<TempDir>,
    pub sandbox: Arc<Memory>,
    /// The paths that wait for the user's approval.
    pub held: Vec<Held>,
    pub jobs: Jobs,
}

impl Shells {
    pub(super) fn all(&self) -> Vec<(SessionId, Arc<Mutex<Shell>>)> {
        self.0.lock().iter().cloned().collect()
    }

    pub(super) fn find(&self, session: &SessionId) -> Option<Arc<Mutex<Shell>>> {
        self.0.lock().iter().find(|(own, _)| own == session).map(|(_, shell)| shell.clone())
    }

    pub(super) fn of(&self, session: &SessionId) -> Arc<Mutex<Shell>> {
        let mut shells = self.0.lock();
        let known = shells.iter().position(|(own, _)| own == session).and_then(|index| shells.remove(index));
        if shells.len() >= SHELLS_KEPT
            && let Some(idle) = shells.iter().position(|(_, shell)| shell.lock().jobs.running() == 0)
        {
            shells.remove(idle);
        }
        let (session, shell) = known.unwrap_or_else(|| (session.clone(), Arc::default()));
        shells.push_back((session, shell.clone()));
        shell
    }
}

#[async_trait]
impl Extension for Shells {
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        vec![super::hook::status(run_context)]
    }

    async fn take_news(&self, context: &ToolContext) -> Vec<String> {
        self.take_ended(context).await
    }

    async fn runs_undone(&self, session: &SessionId, runs: &[String]) -> Vec<String> {
        self.stop_jobs_of(session, runs).await
    }

    async fn session_deleted(&self, session: &SessionId) {
        self.end_shell(session).await;
    }

    /// Kills the conversation's jobs, and removes its `/tmp`.
    async fn end_shell(&self, session: &SessionId) {
        let shell = {
            let mut shells = self.0.lock();
            shells.iter().position(|(own, _)| own == session).and_then(|index| shells.remove(index))
        };
        let Some((_, shell)) = shell else { return };
        let shell = std::mem::take(&mut *shell.lock());
        join_all(shell.jobs.by_id.values().map(|job| job.process.kill())).await;
        blocking(move || drop(shell)).await;
    }
}

impl Shell {
    /// Returns where the next command runs.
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

    /// Keeps a command's variables for the next command, and its folder too if `keeps_folder` is set.
    /// `report` has the folder and then each variable, each ended by a NUL. `given` has the variables at the start.
    pub fn remember(&mut self, report: &str, given: &Env, confined: bool, keeps_folder: bool) {
        let mut fields = report.split_terminator('\0');
        let Some(folder) = fields.next() else { return };
        if keeps_folder {
            self.folder = Some(folder.into());
        }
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

    /// Returns the folder that holds the `/tmp` and the home folder of confined commands.
    pub fn scratch(&mut self) -> io::Result<PathBuf> {
        let create =
            || tempfile::Builder::new().prefix("vantage-shell-").permissions(Permissions::from_mode(0o700)).tempdir();
        let scratch = self.scratch.take().map_or_else(create, Ok)?;
        Ok(self.scratch.insert(scratch).path().into())
    }
}
