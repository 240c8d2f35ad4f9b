//! Repositories of Vantage's own, for git objects that the user's repository does not have.
//!
//! Staged changes and pull requests need such objects. A scratch repository reads the user's objects as alternates, so
//! the user's repository is never written to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::sync::Mutex;
use vantage_protocol::{ErrorCode, Problem};

use super::{Git, listing_error};
use crate::digest;

/// Two reviews of one workspace share a scratch repository, with its index and settings.
static SETUP_LOCK: Mutex<()> = Mutex::const_new(());

pub struct ScratchRepository {
    pub root: PathBuf,
}

impl ScratchRepository {
    /// Writes the index of the repository at `source` as a tree. Returns the scratch repository and the tree's hash.
    ///
    /// Scratch repositories are kept in `folder`. `hook_index` is `GIT_INDEX_FILE`: in a hook of `git commit --all`, the
    /// changes to commit are in that temporary index.
    pub async fn with_staged_tree(
        folder: &Path,
        source: &Path,
        hook_index: Option<&str>,
    ) -> Result<(Self, String), Problem> {
        let _lock = SETUP_LOCK.lock().await;
        let scratch = Self::create(folder, source, "staged", true).await?;
        let scratch_git = scratch.root.join(".git");
        let source_git = git_path(source, "").await?;
        let hook_index = hook_index.map(|path| source.join(path));
        let index = hook_index.filter(|path| path.canonicalize().is_ok_and(|real| real.starts_with(&source_git)));
        let index = index.unwrap_or_else(|| source_git.join("index"));
        if index.exists() {
            tokio::fs::copy(index, scratch_git.join("index")).await.map_err(listing_error)?;
            let shared_index = run(source, &["rev-parse", "--shared-index-path"]).await?;
            if let Some(name) = Path::new(&shared_index).file_name() {
                tokio::fs::copy(source.join(&shared_index), scratch_git.join(name)).await.map_err(listing_error)?;
            }
        } else {
            run(&scratch.root, &["read-tree", "--empty"]).await?;
        }
        if !run(&scratch.root, &["ls-files", "--unmerged"]).await?.is_empty() {
            let detail =
                "Cannot review the staged changes while files are in conflict. Resolve them, and `git add` them.";
            return Err(ErrorCode::Conflict.because(detail));
        }
        let tree = run(&scratch.root, &["write-tree", "--missing-ok"]).await?;
        Ok((scratch, tree))
    }

    /// A scratch repository in `folder`, to fetch the pull requests of the repository at `source` into.
    pub async fn for_pull_requests(folder: &Path, source: &Path) -> Result<Self, Problem> {
        // Git would take the commits of a shallow clone for complete histories, and not fetch their parents.
        let is_complete = run(source, &["rev-parse", "--is-shallow-repository"]).await? == "false";
        let _lock = SETUP_LOCK.lock().await;
        Self::create(folder, source, if is_complete { "pulls" } else { "pulls-unshared" }, is_complete).await
    }

    /// Fetches commits, unless the repository has them. `env` is the client's, which has its proxies. `settings` are
    /// git's settings for the login. They are passed as variables, so that no other user can read them.
    pub async fn fetch(
        &self,
        remote: &str,
        commits: &[&str],
        mut env: BTreeMap<String, String>,
        settings: Vec<(String, String)>,
    ) -> crate::Result<()> {
        let has_all = [&["rev-list", "--objects", "--quiet"], commits, &["--not", "--alternate-refs"]].concat();
        if Git::new(&self.root).run(has_all).await.is_ok() {
            return Ok(());
        }
        let mut count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for (key, value) in settings {
            env.insert(format!("GIT_CONFIG_KEY_{count}"), key);
            env.insert(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        env.insert("GIT_CONFIG_COUNT".into(), count.to_string());
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--", remote];
        Git::new(&self.root).with_env(&env).run([&fetch[..], commits].concat()).await.map(drop)
    }

    async fn create(folder: &Path, source: &Path, purpose: &str, shares_objects: bool) -> Result<Self, Problem> {
        let root = folder.join(format!("{}-{purpose}", &digest(source.as_os_str().as_encoded_bytes())[..16]));
        tokio::fs::create_dir_all(&root).await.map_err(listing_error)?;
        let format = format!("--object-format={}", run(source, &["rev-parse", "--show-object-format"]).await?);
        run(&root, &["init", "--quiet", "--template=", &format]).await?;
        if shares_objects {
            let objects = format!("{}\n", git_path(source, "objects").await?.display());
            tokio::fs::write(root.join(".git/objects/info/alternates"), objects).await.map_err(listing_error)?;
        }
        Ok(Self { root: root.canonicalize().map_err(listing_error)? })
    }
}

async fn git_path(root: &Path, name: &str) -> Result<PathBuf, Problem> {
    root.join(run(root, &["rev-parse", "--git-path", name]).await?).canonicalize().map_err(listing_error)
}

async fn run(root: &Path, arguments: &[&str]) -> Result<String, Problem> {
    Git::new(root).text(arguments).await.map_err(listing_error)
}
