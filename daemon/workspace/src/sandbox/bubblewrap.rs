//! Finds bubblewrap, and tries what it can do on this machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::process::programs_on_path;

/// A trial that failed is repeated after this long, since the user may have removed the cause.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// The outcome of each trial, by the program and the folder that it was to lay an overlay on.
type Trials = BTreeMap<(PathBuf, Option<PathBuf>), (Instant, Result<(), String>)>;
static TRIALS: Mutex<Trials> = Mutex::new(BTreeMap::new());

/// A bubblewrap that works.
pub struct Bubblewrap {
    pub program: PathBuf,
}

impl Bubblewrap {
    /// The error says why there is no sandbox, and what to do about it. A program in the workspace is never used.
    pub fn find(env: &BTreeMap<String, String>, root: &Path) -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Err("it needs bubblewrap, which exists only for Linux".into());
        }
        let is_outside = |program: &PathBuf| root.parent().is_none() || !program.starts_with(root);
        let program = programs_on_path("bwrap", env).find(is_outside).ok_or(
            "bubblewrap (`bwrap`) is not on PATH. Install the package `bubblewrap`, as with `sudo apt install bubblewrap`",
        )?;
        let found = Self { program };
        found.trial(None).map(|()| found)
    }

    /// An overlay needs bubblewrap 0.10, Linux 5.11, and a file system that allows it.
    pub fn can_overlay(&self, folder: &Path) -> bool {
        self.trial(Some(folder)).is_ok()
    }

    fn trial(&self, overlay: Option<&Path>) -> Result<(), String> {
        let key = (self.program.clone(), overlay.map(Into::into));
        let known = TRIALS.lock().get(&key).cloned();
        if let Some((_, outcome)) = known.filter(|(time, outcome)| outcome.is_ok() || time.elapsed() < RETRY_AFTER) {
            return outcome;
        }
        let outcome = self.run_trial(overlay);
        TRIALS.lock().insert(key, (Instant::now(), outcome.clone()));
        outcome
    }

    fn run_trial(&self, overlay: Option<&Path>) -> Result<(), String> {
        let mut command = Command::new(&self.program);
        command.args(["--unshare-all", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        if let Some(folder) = overlay.map(Path::as_os_str) {
            command.args([OsStr::new("--overlay-src"), folder, OsStr::new("--tmp-overlay"), folder]);
        }
        match command.args(["/bin/sh", "-c", ":"]).env_clear().stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(format!(
                "bubblewrap does not work here ({}). Allow it to make user namespaces, which some systems and \
                 containers forbid",
                String::from_utf8_lossy(&output.stderr).trim()
            )),
            Err(error) => Err(format!("bubblewrap cannot be run ({error}). Install the package `bubblewrap` again")),
        }
    }
}
