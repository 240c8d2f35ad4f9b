//! Gives a sub-agent a worktree, and brings its changes back as those of its parent's run.

use std::path::PathBuf;

use vantage_protocol::{ApprovalMode, Problem, SessionKind};

use super::apply::names;
use super::create::{NewWorktree, add};
use super::open::OpenWorktree;
use crate::sessions::new_session;
use crate::{RunContext, ToolContext};

/// Returns the path of a new worktree, which has a side session.
pub(crate) async fn create_for_sub_agent(parent: ToolContext) -> Result<PathBuf, Problem> {
    let RunContext { agent, workspace, settings, env, .. } = &*parent.run_context;
    let session = new_session(SessionKind::Side, workspace.root().into(), None, ApprovalMode::Ask);
    let session = add(agent, NewWorktree { origin: workspace, session, settings, env, attempt: None }).await?;
    agent.store.add_child(parent.session(), &session.id).await?;
    Ok(session.workspace)
}

/// Applies the worktree and removes it. Returns what to tell the parent's model. After a conflict, the worktree stays.
pub(crate) async fn bring_back(parent: ToolContext, path: PathBuf) -> Result<String, Problem> {
    let RunContext { agent, workspace, gate, .. } = &*parent.run_context;
    let visible = |mut paths: Vec<PathBuf>| {
        paths.retain(|path| !gate.hides_by_rule(&workspace.root().join(path)));
        names(&paths)
    };
    let mut worktree = OpenWorktree::at(agent, &path).await?;
    worktree.end_shells().await?;
    let merge = worktree.merge(false, workspace.editor().cloned()).await?;
    if !merge.merged.conflicts.is_empty() {
        return Ok(format!(
            "None of its changes were applied, because they conflict with later changes to {}. They stay in its \
             worktree, which the user finds on the board.",
            visible(merge.merged.conflicts)
        ));
    }
    let transfer = worktree.outwards(merge).await?;
    let paths: Vec<_> = transfer.paths().cloned().collect();
    worktree.transfer(transfer, &parent.author, async { Ok(()) }).await?;
    let mut left_behind = worktree.left_behind().await?;
    if left_behind.is_empty()
        && let Err(problem) = worktree.remove(None).await
    {
        tracing::warn!(%problem, "cannot remove a sub-agent's worktree");
    }
    let outcome = match paths.is_empty() {
        true => "It has no changes to apply.".into(),
        false => format!("Its changes to {} are now in your workspace.", visible(paths)),
    };
    left_behind.ignored.retain(|path| !gate.hides_by_rule(&workspace.root().join(path)));
    Ok([outcome].into_iter().chain(left_behind.notes(&path)).collect::<Vec<_>>().join(" "))
}
