//! What git says of a working tree beyond a diff.

use std::ffi::OsStr;
use std::path::Path;

use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::git;

/// The files that git neither tracks nor ignores. A repository inside this one is one entry, which ends in `/`.
pub async fn untracked(root: &Path) -> Result<Vec<String>, Problem> {
    others(root, &[]).await
}

/// A folder that is ignored whole is one entry.
pub async fn ignored(root: &Path) -> Result<Vec<String>, Problem> {
    others(root, &["--ignored", "--directory"]).await
}

/// Git's output, less its last line break.
pub async fn ask_git(root: &Path, arguments: &[impl AsRef<OsStr> + Sync]) -> Result<String, Problem> {
    let output = git(root, arguments).await.map_err(failed)?;
    Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').into())
}

/// Git's listings are read as text, so such a file cannot be found by the name that they give.
pub fn unspellable(name: &str) -> Option<&'static str> {
    name.contains(char::REPLACEMENT_CHARACTER).then_some("its name is not UTF-8")
}

pub fn failed(cause: impl std::fmt::Display) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot list the changes: {cause}."))
}

async fn others(root: &Path, options: &[&str]) -> Result<Vec<String>, Problem> {
    let listing = ask_git(root, &[&["ls-files", "-z", "--others", "--exclude-standard"], options].concat()).await?;
    Ok(listing.split_terminator('\0').map(Into::into).collect())
}
