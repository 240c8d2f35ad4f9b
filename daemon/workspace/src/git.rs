//! Running git so that it only reads, never asks, and runs nothing that a repository has configured.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use crate::{Error, Result};

const SETTINGS: [&str; 4] =
    ["core.fsmonitor=false", "core.quotePath=false", "color.ui=false", "core.hooksPath=/dev/null"];

/// Returns git's output. Paths among the arguments are taken literally. A diff also needs `--no-ext-diff --no-textconv
/// --no-color`, and a revision from outside needs `--end-of-options` before it.
pub async fn git(root: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    git_with_index(root, None, arguments).await
}

/// `index` takes the place of the repository's own, as it does while `git commit --all` waits for its message.
pub async fn git_with_index(
    root: &Path,
    index: Option<&str>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments).current_dir(root);
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1").env("GIT_TERMINAL_PROMPT", "0");
    let output = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|error| Error::Git(error.to_string()))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().into())),
    }
}
