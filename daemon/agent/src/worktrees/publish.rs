//! Commits a worktree's changes to a new branch of the user's repository.

use std::sync::Arc;

use vantage_protocol::{Committed, Env, NewCommit, Problem, SessionId};
use vantage_workspace::Editor;
use vantage_workspace::git::worktree::{NewBranch, commit_to_branch, first_origin_of};

use super::open::OpenWorktree;
use crate::Agent;

pub async fn commit(
    agent: Arc<Agent>,
    id: SessionId,
    NewCommit { branch, message, env }: NewCommit,
    editor: Option<Arc<dyn Editor>>,
) -> Result<Committed, Problem> {
    let title = Some(agent.sessions.get(&id).await?.title);
    let message = [message, title].into_iter().flatten().find(|text| !text.trim().is_empty());
    let message = message.unwrap_or_else(|| branch.clone());
    let mut worktree = OpenWorktree::of_session(&agent, &id).await?;
    worktree.check_idle().await?;
    let work = worktree.snapshot(editor).await?;
    // The user's changes that were merged into the worktree are not the conversation's work.
    let start = worktree.last_hand_back().await?;
    let applied = match worktree.has_hand_back().await? {
        true => worktree.edited_paths(&worktree.stored.origin).await?,
        false => Vec::new(),
    };
    let root = first_origin_of(&worktree.stored.path).unwrap_or_else(|| worktree.stored.origin.clone());
    let env = env.unwrap_or_else(Env::current);
    worktree.stored.committed = Some(work.clone());
    let committed = worktree.run("commit the changes", move |snapshots| {
        let new = NewBranch {
            root: &root,
            name: &branch,
            message: &message,
            start: &start,
            work: &work,
            applied: &applied,
            env: &env.0,
        };
        commit_to_branch(snapshots, &new).map(|commits| Committed { branch, commits })
    });
    let committed = committed.await?;
    worktree.store().await?;
    Ok(committed)
}
