//! The git status of a workspace's files. Outside a repository, every file counts as untracked.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folders::walk;
use crate::{Error, Result, blocking, git};

pub const UNTRACKED: &str = "??";
const STATUS_TIMEOUT: Duration = Duration::from_secs(30);
/// An index lock that is older than this belongs to a commit that waits for its message, or to a git that died.
const LOCK_AGE: Duration = Duration::from_secs(5);

/// The porcelain code of each file that is not as it was committed.
pub type Statuses = HashMap<PathBuf, Status>;

pub struct Status {
    pub code: String,
    pub renamed_from: Option<PathBuf>,
}

pub struct Repository {
    pub root: PathBuf,
    /// `None` outside git.
    pub files: Option<GitFiles>,
}

/// Git's own files that decide what it ignores. In a linked worktree they are outside the root.
#[derive(Clone)]
pub struct GitFiles {
    pub index: PathBuf,
    pub exclude: PathBuf,
}

impl Repository {
    pub async fn at(root: &Path) -> Result<Self> {
        let mut files = None;
        if is_repository(root) {
            let index = git_path(root, "index").await?;
            let exclude = git_path(root, "info/exclude").await?;
            files = Some(GitFiles { index, exclude });
        }
        Ok(Self { root: root.into(), files })
    }

    /// Whether the folder has become a repository, or stopped being one, since this value was made.
    pub fn is_outdated(&self) -> bool {
        self.files.is_some() != is_repository(&self.root)
    }

    pub async fn head(&self) -> Option<String> {
        self.files.as_ref()?;
        let hash = git(&self.root, ["rev-parse", "--verify", "--quiet", "HEAD"]).await.ok()?;
        String::from_utf8(hash.trim_ascii_end().into()).ok()
    }

    /// How many files differ between two commits.
    pub async fn distance(&self, one: &str, other: &str) -> usize {
        let listed = git(&self.root, ["diff-tree", "-r", "-z", "--name-only", one, other, "--"]).await;
        listed.map_or(0, |listed| fields(&listed).count())
    }

    /// Whether git is in the middle of something, such as a checkout.
    pub fn is_busy(&self) -> bool {
        let age = || self.files.as_ref()?.index.with_extension("lock").metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age < LOCK_AGE)
    }

    pub async fn tracked_but_ignored(&self) -> Result<HashSet<PathBuf>> {
        if self.files.is_none() {
            return Ok(HashSet::new());
        }
        let listed = git(&self.root, ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).await?;
        Ok(fields(&listed).map(path).collect())
    }

    /// A file as the last commit has it.
    pub async fn committed(&self, file: &Path) -> Option<Vec<u8>> {
        self.files.as_ref()?;
        git(&self.root, ["cat-file", "blob", &format!("HEAD:./{}", file.to_str()?)]).await.ok()
    }

    /// The statuses of all files at or under `scope`, and possibly of others. In `scope`, the empty path is the root.
    pub async fn statuses(&self, scope: &[PathBuf]) -> Result<Statuses> {
        if self.files.is_none() {
            let root = self.root.clone();
            let scope = scope.to_vec();
            return Ok(blocking(move || untracked(&root, &scope)).await);
        }
        let whole = scope.iter().any(|path| path.as_os_str().is_empty());
        let statuses = self.porcelain(if whole { &[] } else { scope }).await?;
        // Git pairs an added file with its old name only when it sees both.
        if !whole && statuses.values().any(|status| status.code.starts_with('A')) {
            return self.porcelain(&[]).await;
        }
        Ok(statuses)
    }

    async fn porcelain(&self, scope: &[PathBuf]) -> Result<Statuses> {
        let command =
            ["status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules", "--renames", "--"];
        let arguments: Vec<_> = command.iter().map(PathBuf::from).chain(scope.iter().cloned()).collect();
        let output = tokio::time::timeout(STATUS_TIMEOUT, git(&self.root, arguments)).await;
        let output = output.map_err(|_| Error::Git(format!("no status within {} s", STATUS_TIMEOUT.as_secs())))??;
        let mut fields = fields(&output);
        let mut statuses = Statuses::new();
        while let Some((code, name)) = fields.next().and_then(|field| field.split_at_checked(3)) {
            let code = String::from_utf8_lossy(&code[..2]).into_owned();
            let renamed_from = code.contains(['R', 'C']).then(|| fields.next().map(path)).flatten();
            statuses.insert(path(name), Status { code, renamed_from });
        }
        Ok(statuses)
    }
}

fn is_repository(root: &Path) -> bool {
    root.join(".git").is_file() || root.join(".git/HEAD").exists()
}

async fn git_path(root: &Path, name: &str) -> Result<PathBuf> {
    Ok(root.join(path(git(root, ["rev-parse", "--git-path", name]).await?.trim_ascii_end())))
}

fn untracked(root: &Path, scope: &[PathBuf]) -> Statuses {
    let found = scope.iter().flat_map(|top| walk(&root.join(top)).build().flatten());
    let files = found.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let status = || Status { code: UNTRACKED.into(), renamed_from: None };
    files.filter_map(|file| Some((file.path().strip_prefix(root).ok()?.into(), status()))).collect()
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
