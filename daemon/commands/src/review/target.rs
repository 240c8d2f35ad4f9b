//! The change that a review is about, and its diff.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::RunContext;
use vantage_protocol::{CommandArgs, Comparison, ComparisonTarget, ErrorCode, Pinned, Problem};
use vantage_workspace::git::{self, ScratchRepository, WORKTREE};

use super::pull_request::OpenPullRequest;
use super::versions::Versions;

/// The name for the index, where a target ref could be given.
const STAGED: &str = "STAGED";

pub enum ReviewTarget {
    Refs {
        base: Option<String>,
        target: String,
        start: Start,
    },
    Commit(String),
    /// The name is empty for the pull request of the current branch.
    PullRequest(String),
}

/// Where a comparison starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Base,
    MergeBase,
    /// The merge base if there is one, and otherwise the base.
    MergeBaseIfAny,
}

/// A change whose refs have been resolved.
pub struct Change {
    pub versions: Arc<Versions>,
    /// Reviews with the same subject are reviews of the same work, such as one pull request or one branch.
    pub subject: String,
    /// The commit under review. The working tree and the staged changes have none.
    pub commit: Option<String>,
    pub pull_request: Option<OpenPullRequest>,
}

impl Change {
    /// For the staged changes, returns the subject of the working tree with the same base, and the other way round.
    pub fn twin_subject(&self) -> Option<String> {
        let [branch, target, base] = self.subject.rsplitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        let other = match target {
            WORKTREE => STAGED,
            STAGED => WORKTREE,
            _ => return None,
        };
        Some(format!("{base} {other} {branch}"))
    }
}

impl ReviewTarget {
    pub fn of(CommandArgs { base, target, pull_request, commit, .. }: &CommandArgs) -> Result<Self, Problem> {
        let refuse = |detail: &str| Err(ErrorCode::InvalidRequest.because(detail));
        let has_refs = base.is_some() || target.is_some();
        match (pull_request, commit) {
            (Some(_), _) if has_refs || commit.is_some() => {
                return refuse(
                    "A pull request has its own base and target. Give a pull request, or a base and a target.",
                );
            }
            (Some(name), _) => return Ok(Self::PullRequest(name.clone())),
            (None, Some(_)) if has_refs => {
                return refuse("A commit is compared with its parent. Give a commit, or a base and a target.");
            }
            (None, Some(name)) => return Ok(Self::Commit(name.clone())),
            (None, None) => {}
        }
        let Some((first, last)) = base.as_deref().and_then(|base| base.split_once("..")) else {
            // A lone base means the user's own work since that base, and not what others have added to the base since.
            let is_lone = base.is_some() && target.as_deref().is_none_or(|target| target == STAGED);
            let start = if is_lone { Start::MergeBaseIfAny } else { Start::Base };
            return Ok(Self::Refs { base: base.clone(), target: target.as_deref().unwrap_or(WORKTREE).into(), start });
        };
        let (start, last) = last.strip_prefix('.').map_or((Start::Base, last), |last| (Start::MergeBase, last));
        if !last.is_empty() && target.is_some() {
            return refuse("That range has its own end. Give a range, or a base and a target.");
        }
        let or_head = |name: &str| if name.is_empty() { "HEAD".into() } else { name.to_owned() };
        Ok(Self::Refs { base: Some(or_head(first)), target: or_head(target.as_deref().unwrap_or(last)), start })
    }

    pub fn is_pull_request(&self) -> bool {
        matches!(self, Self::PullRequest(_))
    }

    pub async fn resolve(&self, run_context: &Arc<RunContext>) -> Result<Change, Problem> {
        let root = git::repository_root(&run_context.workspace)?;
        match self {
            Self::Refs { base, target, start } => compare_refs(run_context, base.as_deref(), target, *start).await,
            Self::Commit(name) => {
                let pinned = git::pin(root, Some(name)).await?;
                let base = git::parent_of(root, &pinned).await?;
                let Pinned { label, commit } = pinned;
                let comparison =
                    Comparison { base, target: ComparisonTarget::Commit { label, commit: commit.clone() } };
                let versions = Versions::compare(run_context, root, comparison, (root.into(), commit.clone())).await?;
                Ok(Change { versions, subject: commit.clone(), commit: Some(commit), pull_request: None })
            }
            Self::PullRequest(name) => {
                let open = OpenPullRequest::open(run_context, name).await?;
                Ok(Change {
                    versions: open.versions.clone(),
                    subject: open.pull_request.link.url.clone(),
                    commit: Some(open.pull_request.head.clone()),
                    pull_request: Some(open),
                })
            }
        }
    }
}

/// The folder for the repositories that hold staged changes and pull requests.
pub fn scratch_folder(run_context: &RunContext) -> PathBuf {
    run_context.paths().database().with_file_name("repositories")
}

async fn compare_refs(
    run_context: &Arc<RunContext>,
    base: Option<&str>,
    target: &str,
    start: Start,
) -> Result<Change, Problem> {
    let root = run_context.workspace.root();
    // The last commit of a conversation's worktree lacks the changes that the user had not committed.
    if base.is_none()
        && target == WORKTREE
        && let Some((snapshots, comparison)) = vantage_agent::worktrees::comparison(run_context.agent(), root).await?
    {
        let subject = comparison.base.commit.clone();
        let history = (root.into(), git::head(root).await?);
        let versions = Versions::compare(run_context, &snapshots, comparison, history).await?;
        return Ok(Change { versions, subject, commit: None, pull_request: None });
    }
    let named_base = git::pin(root, base).await?;
    let is_commit = ![WORKTREE, STAGED].contains(&target);
    let tip = if is_commit { git::resolve_commit(root, target).await? } else { git::head(root).await? };
    let base = first_commit(root, named_base.clone(), &tip, start).await?;

    // `main` names the same work after a rebase. `HEAD` names other work after each commit.
    let is_branch =
        start != Start::Base && !named_base.label.starts_with(['@']) && !named_base.label.starts_with("HEAD");
    let branch = match !is_commit || target == "HEAD" {
        true => git::current_branch(root).await.unwrap_or_else(|| tip.clone()),
        false => String::new(),
    };
    let subject = format!("{} {target} {branch}", if is_branch { &named_base.label } else { &base.commit });

    let (repository, target) = match target {
        WORKTREE => (root.into(), ComparisonTarget::Worktree { head_at_authoring: tip.clone() }),
        STAGED => {
            let hook_index = run_context.env.get("GIT_INDEX_FILE");
            let folder = scratch_folder(run_context);
            let (scratch, tree) = ScratchRepository::with_staged_tree(&folder, root, hook_index).await?;
            (scratch.root, ComparisonTarget::Commit { label: "the staged changes".into(), commit: tree })
        }
        label => (root.into(), ComparisonTarget::Commit { label: label.into(), commit: tip.clone() }),
    };
    let commit = is_commit.then(|| tip.clone());
    let versions = Versions::compare(run_context, &repository, Comparison { base, target }, (root.into(), tip)).await?;
    Ok(Change { versions, subject, commit, pull_request: None })
}

async fn first_commit(root: &Path, base: Pinned, tip: &str, start: Start) -> Result<Pinned, Problem> {
    match start {
        Start::Base => Ok(base),
        Start::MergeBase => git::merge_base(root, base, tip).await,
        Start::MergeBaseIfAny => {
            let merge_base = git::merge_base(root, base.clone(), tip).await.ok();
            Ok(merge_base.filter(|merge_base| merge_base.commit != base.commit).unwrap_or(base))
        }
    }
}
