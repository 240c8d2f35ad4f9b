//! The change that a review is about, and its diff.

use std::path::PathBuf;

use vantage_agent::RunContext;
use vantage_protocol::{CommandArgs, Comparison, ComparisonTarget, ErrorCode, Problem};
use vantage_workspace::Workspace;
use vantage_workspace::git::{self, Diff, ScratchRepository, WORKTREE};

use super::pull_request;
use crate::location::diff::exclude_hidden;

/// The name for the index, where a target ref could be given.
const STAGED: &str = "STAGED";

pub enum ReviewTarget {
    Local {
        base: Option<String>,
        target: String,
        from_merge_base: bool,
    },
    /// The name that `gh` gets. It is empty for the pull request of the current branch.
    PullRequest(String),
}

impl ReviewTarget {
    pub fn of(CommandArgs { base, target, pull_request, .. }: &CommandArgs) -> Result<Self, Problem> {
        let refuse = |detail: &str| Err(ErrorCode::InvalidRequest.because(detail));
        if let Some(name) = pull_request {
            return match base.is_some() || target.is_some() {
                true => {
                    refuse("A pull request has its own base and target. Give a pull request, or a base and a target.")
                }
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

    /// Returns the repository that has both sides, and their diff. Files that the model may not see are excluded.
    pub async fn compare(&self, run_context: &RunContext) -> Result<(PathBuf, Diff), Problem> {
        let (repository, comparison) = self.resolve(run_context).await?;
        // Unsaved text is not used: git compares what is on disk, and locations have to agree with its patch.
        let mut diff = Diff::of(&Workspace::new(repository.clone(), None), comparison).await?;
        diff.add_untracked().await?;
        for file in &mut diff.files {
            file.excluded = file.excluded.or(git::unusable_name(&file.path));
        }
        exclude_hidden(&mut diff, &run_context.gate).await?;
        Ok((repository, diff))
    }

    async fn resolve(&self, run_context: &RunContext) -> Result<(PathBuf, Comparison), Problem> {
        let root = git::repository_root(&run_context.workspace)?;
        let scratch_folder = run_context.paths().database().with_file_name("repositories");
        let (base, target, from_merge_base) = match self {
            Self::PullRequest(name) => return pull_request::fetch(run_context, &scratch_folder, name).await,
            Self::Local { base, target, from_merge_base } => (base.as_deref(), target.as_str(), *from_merge_base),
        };
        let mut base = git::pin(root, base).await?;
        let tip = match target {
            WORKTREE | STAGED => git::head(root).await?,
            label => git::resolve_commit(root, label).await?,
        };
        if from_merge_base {
            base = git::merge_base(root, base, &tip).await?;
        }
        let (repository, target) = match target {
            WORKTREE => (root.into(), ComparisonTarget::Worktree { head_at_authoring: tip }),
            STAGED => {
                let hook_index = run_context.env.get("GIT_INDEX_FILE");
                let (scratch, tree) = ScratchRepository::with_staged_tree(&scratch_folder, root, hook_index).await?;
                (scratch.root, ComparisonTarget::Commit { label: "the staged changes".into(), commit: tree })
            }
            label => (root.into(), ComparisonTarget::Commit { label: label.into(), commit: tip }),
        };
        Ok((repository, Comparison { base, target }))
    }
}
