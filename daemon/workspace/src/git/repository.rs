//! Where a repository is, how its `HEAD` has moved, and which stashes it has. Git's own files answer most of this.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{BlobReader, Git, reftable};
use crate::blocking;
use crate::root::repository_top;

/// How `git commit` starts its message in the log of `HEAD`.
const COMMIT_ACTIONS: [&str; 4] = ["commit:", "commit (amend):", "commit (initial):", "commit (merge):"];

#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// The folder with this worktree's `HEAD` and index.
    pub(crate) git_folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadMove {
    /// All zeros for the first commit.
    pub from: String,
    pub to: String,
    /// Whether `git commit` made the move. A checkout, reset, pull, merge, rebase, cherry-pick or revert did not.
    pub is_commit: bool,
}

impl Repository {
    /// The nearest repository at or above `path`. The path need not exist.
    pub fn containing(path: &Path) -> Option<Self> {
        Self::at(repository_top(path)?)
    }

    /// The repository whose top folder is `top`.
    pub(crate) fn at(top: &Path) -> Option<Self> {
        let mut git_folder = top.join(".git");
        // In a linked worktree or a submodule, `.git` is a file that names the real folder.
        if git_folder.is_file() {
            git_folder = top.join(path_in_file(&git_folder, "gitdir: ")?);
        }
        git_folder.join("HEAD").exists().then(|| Self { top: top.into(), git_folder })
    }

    /// Identifies the present end of the log of `HEAD`, for [`Self::moves_since`]. The log's start is position 0.
    pub fn log_position(&self) -> u64 {
        let length = self.head_log().metadata().map(|log| log.len());
        length.ok().or_else(|| reftable::position(&self.top, &self.git_folder)).unwrap_or_default()
    }

    /// The moves to another commit, oldest first. Returns none if git has rewritten the log so that `position` is no
    /// longer in it.
    pub async fn moves_since(&self, position: u64) -> Vec<HeadMove> {
        if position == self.log_position() {
            return Vec::new();
        }
        let repository = self.clone();
        let read = move || match repository.git_folder.join("reftable").exists() {
            true => reftable::moves_since(&repository.top, position),
            false => read_log(&repository.head_log(), position),
        };
        let mut moves = blocking(read).await.unwrap_or_default();
        moves.retain(|entry| entry.from != entry.to);
        moves
    }

    /// The file at the absolute `path` in each revision. See [`BlobReader::file`].
    pub async fn files(&self, revisions: &[String], path: &Path) -> Vec<Option<Vec<u8>>> {
        let reader = self.reader();
        let mut files = Vec::new();
        for revision in revisions {
            files.push(reader.file(revision, path).await);
        }
        files
    }

    /// The commit id of each stash, newest first.
    pub async fn stashes(&self) -> Vec<String> {
        let repository = self.clone();
        let from_log = blocking(move || {
            let common = repository.common_folder();
            let has_log_files = !common.join("reftable").exists();
            has_log_files.then(|| read_log(&common.join("logs/refs/stash"), 0).unwrap_or_default())
        });
        if let Some(log) = from_log.await {
            return log.into_iter().rev().map(|entry| entry.to).collect();
        }
        let listed = Git::new(&self.top).text(["rev-list", "--walk-reflogs", "refs/stash", "--"]).await;
        listed.unwrap_or_default().lines().map(Into::into).collect()
    }

    pub fn reader(&self) -> BlobReader {
        BlobReader::new(&self.top)
    }

    /// The folder that all worktrees of the repository share.
    pub(crate) fn common_folder(&self) -> PathBuf {
        match path_in_file(&self.git_folder.join("commondir"), "") {
            Some(common) => self.git_folder.join(common),
            None => self.git_folder.clone(),
        }
    }

    fn head_log(&self) -> PathBuf {
        self.git_folder.join("logs/HEAD")
    }
}

fn path_in_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = fs::read(file).ok()?;
    Some(OsStr::from_bytes(line.strip_prefix(prefix.as_bytes())?.trim_ascii_end()).into())
}

fn read_log(log: &Path, position: u64) -> Option<Vec<HeadMove>> {
    let mut file = File::open(log).ok()?;
    file.seek(SeekFrom::Start(position.saturating_sub(1))).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let lines = if position == 0 { &bytes[..] } else { bytes.strip_prefix(b"\n")? };
    Some(String::from_utf8_lossy(lines).split_inclusive('\n').filter_map(parse_log_line).collect())
}

/// A line has the old id, the new id, the author and the time, and then a tab and a message.
fn parse_log_line(line: &str) -> Option<HeadMove> {
    let (from, rest) = line.strip_suffix('\n')?.split_once(' ')?;
    let (to, rest) = rest.split_once(' ')?;
    let message = rest.split_once('\t').map_or("", |(_, message)| message);
    let is_commit = is_commit_message(message);
    let is_id = |id: &str| [40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id(from) && is_id(to)).then(|| HeadMove { from: from.into(), to: to.into(), is_commit })
}

pub(super) fn is_commit_message(message: &str) -> bool {
    COMMIT_ACTIONS.iter().any(|action| message.starts_with(action))
}
