//! Asks git where a file has gone. Only the index and commits are read, so no filter of the repository runs.

use std::path::Path;

use super::Git;

const NEW_FILES: [&str; 6] =
    ["-z", "--name-status", "--find-renames", "--diff-filter=AR", "--no-ext-diff", "--no-textconv"];

/// A file that a change has added. Paths are relative to the repository.
#[derive(Hash)]
pub struct NewFile {
    pub path: String,
    pub renamed_from: Option<String>,
}

/// Returns the files that are in the index and not in `HEAD`.
pub async fn staged_new_files(root: &Path) -> Vec<NewFile> {
    new_files(root, &["diff", "--cached"]).await
}

/// Returns the files that were added by the latest commit that removed `path`.
pub async fn added_when_removed(root: &Path, path: &str) -> Vec<NewFile> {
    let arguments = ["log", "-1", "--format=%H", "--diff-filter=D", "--no-follow", "--no-show-signature", "--", path];
    match Git::new(root).text(arguments).await {
        Ok(commit) if !commit.is_empty() => new_files(root, &["diff", &format!("{commit}^"), &commit]).await,
        _ => Vec::new(),
    }
}

/// Returns the text that the index has for a file.
pub async fn staged_text(root: &Path, path: &str) -> Option<String> {
    Git::new(root).text(["cat-file", "blob", &format!(":0:{path}")]).await.ok()
}

async fn new_files(root: &Path, diff: &[&str]) -> Vec<NewFile> {
    let listing = Git::new(root).text([diff, &NEW_FILES, &["--"]].concat()).await.unwrap_or_default();
    let mut fields = listing.split_terminator('\0');
    let next_file = || {
        let renamed_from = if fields.next()?.starts_with('R') { fields.next().map(Into::into) } else { None };
        Some(NewFile { path: fields.next()?.into(), renamed_from })
    };
    std::iter::from_fn(next_file).collect()
}
