//! Commit messages, and which commit wrote a line. Every revision here is a full hash, or a range of two.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::Git;

#[derive(Clone)]
pub struct Commit {
    /// The start of the hash.
    pub id: String,
    pub author: String,
    pub message: String,
}

/// The latest `limit` commits of `revisions`, newest first. With a path, only the commits that changed it.
pub async fn log(root: &Path, revisions: &str, path: Option<&str>, limit: usize) -> crate::Result<Vec<Commit>> {
    let limit = format!("--max-count={limit}");
    let options = ["rev-list", "--no-merges", "--format=%x00%h%x00%an, %as%x00%B%x00", &limit, revisions, "--"];
    let output = Git::new(root).text([&options[..], path.as_slice()].concat()).await?;
    // Git writes a line of its own before each commit.
    let fields: Vec<_> = output.split('\0').collect();
    let commit =
        |fields: &[&str]| Commit { id: fields[1].into(), author: fields[2].into(), message: fields[3].trim().into() };
    Ok(fields.chunks_exact(4).map(commit).collect())
}

/// For each of the lines, the commit that wrote it, its number and its text. The commit has only its subject.
pub async fn blame(
    root: &Path,
    commit: &str,
    path: &str,
    lines: RangeInclusive<usize>,
) -> crate::Result<Vec<(Commit, usize, String)>> {
    let range = format!("-L{},{}", lines.start(), lines.end());
    let output =
        Git::new(root).text(["blame", "--line-porcelain", "--no-textconv", &range, commit, "--", path]).await?;
    let mut found = Vec::new();
    let mut id = None;
    let mut fields = HashMap::new();
    for line in output.lines() {
        if let Some(text) = line.strip_prefix('\t') {
            let field = |name| fields.get(name).copied().map(String::from).unwrap_or_default();
            let id = id.take().map(String::from).unwrap_or_default();
            let commit = Commit { id, author: field("author"), message: field("summary") };
            found.push((commit, lines.start() + found.len(), text.into()));
        } else if id.is_none() {
            id = line.get(..8);
        } else {
            fields.extend(line.split_once(' '));
        }
    }
    Ok(found)
}

/// Whether `HEAD` has the commit in its history.
pub async fn is_ancestor(root: &Path, commit: &str) -> bool {
    Git::new(root).run(["merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD"]).await.is_ok()
}
