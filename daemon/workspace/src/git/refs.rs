//! Resolves branches, tags and other names to commits.

use std::path::Path;

use vantage_protocol::{ErrorCode, Pinned, Problem};

use super::Git;
use super::diff::comparison_error;
use crate::{Error, Workspace};

/// The name for the working tree, where a ref could be given.
pub const WORKTREE: &str = "WORKTREE";

/// The workspace's root. Fails if that is not a git repository.
pub fn repository_root(workspace: &Workspace) -> Result<&Path, Problem> {
    let root = workspace.root();
    let detail = || format!("{} is not a git repository, so it has no changes to compare.", root.display());
    if root.join(".git").exists() { Ok(root) } else { Err(ErrorCode::InvalidRequest.because(detail())) }
}

/// A ref together with the commit that it names now. The default is `HEAD`.
pub async fn pin(root: &Path, name: Option<&str>) -> Result<Pinned, Problem> {
    Ok(match name {
        Some(name) => Pinned { label: name.into(), commit: resolve_commit(root, name).await? },
        None => Pinned { label: "HEAD".into(), commit: head(root).await? },
    })
}

/// The full hash of the commit that a ref names.
pub async fn resolve_commit(root: &Path, name: &str) -> Result<String, Problem> {
    let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
    match Git::new(root).text(arguments).await {
        Ok(hash) if !hash.starts_with('^') => Ok(hash),
        // With `--quiet`, git prints an error only if the cause is something other than an unknown ref.
        Err(Error::Git(cause)) if !cause.is_empty() => Err(comparison_error(format!("`{name}`: {cause}"))),
        _ => Err(ErrorCode::NotFound
            .because(format!("Unknown ref `{name}`. Name one branch, tag or commit that this repository has."))),
    }
}

/// The hash of `HEAD`. Before the first commit, this is the hash of the empty tree.
pub async fn head(root: &Path) -> Result<String, Problem> {
    match resolve_commit(root, "HEAD").await {
        Err(problem) if problem.code == ErrorCode::NotFound => empty_tree(root).await,
        head => head,
    }
}

/// The first parent of a commit. For the first commit of a repository, this is the empty tree.
pub async fn parent_of(root: &Path, Pinned { label, commit }: &Pinned) -> Result<Pinned, Problem> {
    // In a shallow clone, only the commit's own text says whether it has a parent.
    let object = Git::new(root).text(["cat-file", "commit", commit]).await.map_err(comparison_error)?;
    let commit = match object.lines().nth(1).and_then(|line| line.strip_prefix("parent ")) {
        Some(parent) => parent.into(),
        None => empty_tree(root).await?,
    };
    Ok(Pinned { label: format!("{label}^"), commit })
}

/// The name of the branch that is checked out, if any is.
pub async fn current_branch(root: &Path) -> Option<String> {
    Git::new(root).text(["symbolic-ref", "--quiet", "--short", "HEAD"]).await.ok()
}

/// The address of each remote. `upstream` comes first, and then `origin`.
pub async fn remote_urls(root: &Path) -> Vec<String> {
    let listing = Git::new(root).text(["remote", "--verbose"]).await.unwrap_or_default();
    let remotes = listing.lines().filter_map(|line| Some(line.rsplit_once(" (fetch)")?.0));
    let mut remotes: Vec<_> = remotes.filter_map(|line| line.split_once('\t')).collect();
    remotes.sort_by_key(|(name, _)| (*name != "upstream", *name != "origin"));
    remotes.into_iter().map(|(_, url)| url.into()).collect()
}

pub async fn empty_tree(root: &Path) -> Result<String, Problem> {
    Git::new(root).text(["hash-object", "-t", "tree", "--stdin"]).await.map_err(comparison_error)
}

/// The latest commit that `base` and the commit `tip` have in common.
pub async fn merge_base(root: &Path, base: Pinned, tip: &str) -> Result<Pinned, Problem> {
    let Pinned { label, commit } = base;
    let commit = Git::new(root).text(["merge-base", &commit, tip]).await.map_err(|_| {
        let detail = format!("`{label}` shares no commit with the target. If this clone is shallow, fetch more of it.");
        ErrorCode::NotFound.because(detail)
    })?;
    Ok(Pinned { label: format!("{label} (merge base)"), commit })
}
