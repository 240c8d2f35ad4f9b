//! The branch and the uncommitted changes of a workspace, in brief.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Repository, git};

/// A prompt waits for the status, so the status of a very large tree is left out.
const STATUS_TIMEOUT: Duration = Duration::from_millis(500);
/// Git rewrites at least one of these files on a checkout, a commit, a stash or a change to the index.
const STATE_FILES: [&str; 4] = ["HEAD", "index", "logs/HEAD", "reftable/tables.list"];

#[derive(Clone)]
pub struct GitOverview {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` when git gave no status.
    pub changes: Option<Vec<Uncommitted>>,
    state_times: StateTimes,
}

#[derive(Clone)]
pub struct Uncommitted {
    /// The two letters of `git status --short`.
    pub code: String,
    pub path: String,
}

type StateTimes = [Option<SystemTime>; STATE_FILES.len()];

impl GitOverview {
    /// Returns `earlier` if git's own state has not changed since, and otherwise runs git. Returns `None` outside git.
    pub async fn update(earlier: Option<Self>, root: &Path) -> Option<Self> {
        let state_times = state_times(root)?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.state_times == state_times) {
            return Some(earlier);
        }
        let status = tokio::time::timeout(STATUS_TIMEOUT, changes(root));
        let (branch, changes) = tokio::join!(git(root, ["branch", "--show-current"]), status);
        let branch = String::from_utf8_lossy(branch.ok()?.trim_ascii()).into_owned();
        Some(Self { branch: (!branch.is_empty()).then_some(branch), changes: changes.ok().flatten(), state_times })
    }
}

fn state_times(root: &Path) -> Option<StateTimes> {
    let folder = Repository::at(root)?.git_folder;
    Some(STATE_FILES.map(|name| folder.join(name).metadata().and_then(|found| found.modified()).ok()))
}

async fn changes(root: &Path) -> Option<Vec<Uncommitted>> {
    if defines_filters(root).await {
        return None;
    }
    let status = git(root, ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"]).await.ok()?;
    let status = String::from_utf8_lossy(&status);
    let entries = status.split('\0').filter_map(|entry| Some((entry.get(..2)?, entry.get(3..)?)));
    Some(entries.map(|(code, path)| Uncommitted { code: code.into(), path: path.into() }).collect())
}

/// `git status` runs the command of a filter. A repository that came as an archive could define one in its own settings.
async fn defines_filters(root: &Path) -> bool {
    let Ok(settings) = git(root, ["config", "--list", "--show-scope", "--name-only"]).await else { return true };
    String::from_utf8_lossy(&settings)
        .lines()
        .any(|line| line.starts_with("local\tfilter.") || line.starts_with("worktree\tfilter."))
}
