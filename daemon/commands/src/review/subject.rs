//! What is to be reviewed, and its diff.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::comparison::{self, ChangedFile, Diff, WORKTREE};
use vantage_agent::Surroundings;
use vantage_protocol::{CommandArgs, Comparison, ComparisonTarget, ErrorCode, Pinned, Problem};
use vantage_workspace::Workspace;

use super::scratch;
use crate::git_listing::{self, ask_git};

/// Stands for the index where a target could.
const STAGED: &str = "STAGED";
/// In place of git's letter for a change.
pub const UNTRACKED: char = '?';

pub enum Subject {
    Local {
        base: Option<String>,
        target: String,
        from_merge_base: bool,
    },
    /// As `gh` names one. Empty for that of the current branch.
    PullRequest(String),
}

impl Subject {
    pub fn of(CommandArgs { base, target, pull_request, .. }: &CommandArgs) -> Result<Self, Problem> {
        let refuse = |detail: &str| Err(ErrorCode::InvalidRequest.because(detail));
        if let Some(name) = pull_request {
            return match base.is_some() || target.is_some() {
                true => refuse("A pull request has its own base and target. Name it or them, not both."),
                false => Ok(Self::PullRequest(name.trim().trim_start_matches('#').into())),
            };
        }
        let Some((start, end)) = base.as_deref().and_then(|base| base.split_once("..")) else {
            let target = target.as_deref().unwrap_or(WORKTREE).into();
            return Ok(Self::Local { base: base.clone(), target, from_merge_base: false });
        };
        let (from_merge_base, end) = end.strip_prefix('.').map_or((false, end), |end| (true, end));
        if !end.is_empty() && target.is_some() {
            return refuse("That range has its own end. Give a range, or a base and a target.");
        }
        let or_head = |name: &str| if name.is_empty() { "HEAD".into() } else { name.to_owned() };
        Ok(Self::Local {
            base: Some(or_head(start)),
            target: or_head(target.as_deref().unwrap_or(end)),
            from_merge_base,
        })
    }

    /// The repository that holds both sides, and their diff. Files that may not go to the model are excluded.
    pub async fn compare(&self, around: &Surroundings) -> Result<(PathBuf, Diff), Problem> {
        let root = comparison::repository(&around.workspace)?;
        let (repository, comparison) = match self {
            Self::PullRequest(name) => scratch::pull_request(around, name).await?,
            Self::Local { base, target, from_merge_base } => {
                let mut base = match base {
                    Some(label) => Pinned { label: label.clone(), commit: comparison::commit(root, label).await? },
                    None => Pinned { label: "HEAD".into(), commit: comparison::head(root).await? },
                };
                let tip = match &**target {
                    WORKTREE | STAGED => comparison::head(root).await?,
                    label => comparison::commit(root, label).await?,
                };
                if *from_merge_base {
                    base = merge_base(root, base, &tip).await?;
                }
                let (repository, target) = match &**target {
                    WORKTREE => (root.into(), ComparisonTarget::Worktree { head_at_authoring: tip }),
                    STAGED => scratch::staged(around).await?,
                    label => (root.into(), ComparisonTarget::Commit { label: label.into(), commit: tip }),
                };
                (repository, Comparison { base, target })
            }
        };
        // With no editor: git compares what is on disk, and locations have to agree with its patch.
        let mut diff = Diff::of(&Workspace::new(repository.clone(), None), comparison).await?;
        if matches!(diff.comparison.target, ComparisonTarget::Worktree { .. }) {
            // After `git rm --cached`, a file is both deleted and untracked.
            let listed: HashSet<_> = diff.files.iter().map(|file| file.path.clone()).collect();
            let others = git_listing::untracked(root).await?.into_iter().filter(|path| !listed.contains(path));
            diff.files.extend(others.map(|path| untracked(root, path)));
        }
        for file in &mut diff.files {
            file.excluded = file.excluded.or(git_listing::unspellable(&file.path));
        }
        Ok((repository, diff.guarded(&around.gate).await?))
    }
}

pub async fn merge_base(repository: &Path, Pinned { label, commit }: Pinned, tip: &str) -> Result<Pinned, Problem> {
    let commit = ask_git(repository, &["merge-base", &commit, tip]).await.map_err(|_| {
        let detail = format!("`{label}` shares no commit with the target. If this clone is shallow, fetch more of it.");
        ErrorCode::NotFound.because(detail)
    })?;
    Ok(Pinned { label: format!("{label} (merge base)"), commit })
}

fn untracked(root: &Path, path: String) -> ChangedFile {
    let excluded = match path.ends_with('/') {
        true => Some("it is a repository of its own"),
        false => root.join(&path).is_symlink().then_some("it is a link"),
    };
    ChangedFile { old_path: path.clone(), path, status: UNTRACKED, added: 0, removed: 0, excluded }
}
