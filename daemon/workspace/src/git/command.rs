//! The one way to run git. Git never asks a question, and runs no hook or monitor that a repository has configured.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::{Error, Result};

const SETTINGS: [&str; 4] =
    ["core.fsmonitor=false", "core.quotePath=false", "color.ui=false", "core.hooksPath=/dev/null"];
const ENVIRONMENT: [(&str, &str); 3] =
    [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_LITERAL_PATHSPECS", "1"), ("GIT_TERMINAL_PROMPT", "0")];

/// Runs git in `root`, and returns its output. This is short for `Git::new(root).run(arguments)`.
pub async fn git(root: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    Git::new(root).run(arguments).await
}

/// A blocking git command that reads only local objects, even in a partial clone. Its output is piped.
pub(super) fn offline_git(top: &Path) -> std::process::Command {
    let mut command = Git::new(top).0.into_std();
    command.envs(ENVIRONMENT).env("GIT_NO_REPLACE_OBJECTS", "1");
    // Older versions of git do not know the first variable. The second one makes their fetch fail.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// One run of git.
///
/// Paths among the arguments are taken literally. A diff also needs `--no-ext-diff --no-textconv --no-color`. A revision
/// from a user or a model needs `--end-of-options` before it.
pub struct Git(Command);

impl Git {
    pub fn new(root: &Path) -> Self {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).current_dir(root);
        Self(command)
    }

    /// Uses this index file instead of the repository's, as `git commit --all` does while it waits for its message.
    pub fn with_index(mut self, index: Option<&str>) -> Self {
        self.0.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        self
    }

    /// Uses this environment instead of the daemon's.
    pub fn with_env(mut self, env: &BTreeMap<String, String>) -> Self {
        self.0.env_clear().envs(env);
        self
    }

    /// Returns the output. The error has what git wrote to stderr.
    pub async fn run(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.0.args(arguments).envs(ENVIRONMENT).stdin(Stdio::null()).kill_on_drop(true);
        let output = self.0.output().await.map_err(|error| Error::Git(error.to_string()))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().into())),
        }
    }

    /// Starts a command that answers requests on its standard input. It ends when the child is dropped.
    pub(super) fn spawn<const N: usize>(mut self, arguments: [&str; N]) -> std::io::Result<Child> {
        self.0.args(arguments).envs(ENVIRONMENT).kill_on_drop(true);
        self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    }

    /// Returns the output as text, without the line break at its end.
    pub async fn text(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments).await?).trim_end_matches('\n').into())
    }

    /// Like `run`, for commands such as `git grep` that fail with no message when they find nothing.
    pub async fn search(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        match self.run(arguments).await {
            Err(Error::Git(message)) if message.is_empty() => Ok(Vec::new()),
            output => output,
        }
    }

    /// Like `search`, but stops git once it has written `limit` bytes.
    pub(super) async fn search_up_to(mut self, limit: u64, arguments: Vec<&str>) -> Result<Vec<u8>> {
        let failed = |error: std::io::Error| Error::Git(error.to_string());
        self.0.args(arguments).envs(ENVIRONMENT).stdin(Stdio::null()).kill_on_drop(true);
        let mut child = self.0.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
        let stdout = child.stdout.take();
        let read = async {
            let mut found = Vec::new();
            // Git ends when this pipe is closed.
            if let Some(stdout) = stdout {
                stdout.take(limit).read_to_end(&mut found).await?;
            }
            Ok(found)
        };
        let (found, output) = tokio::try_join!(read, child.wait_with_output()).map_err(failed)?;
        match output.status.success() || !found.is_empty() || output.stderr.is_empty() {
            true => Ok(found),
            false => Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().into())),
        }
    }
}
