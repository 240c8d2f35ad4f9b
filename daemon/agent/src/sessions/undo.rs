//! Undo and redo. The files go back through the edit path, and then the session's head moves. No entry is deleted.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use vantage_changes::{Author, Reversal, Reverted};
use vantage_policy::CommandKind;
use vantage_protocol::{
    Block, Entry, EntryBody, EntryId, ErrorCode, Event, Problem, Rewound, RunId, SessionId, ToolStatus, Undo,
};
use vantage_store::Row;
use vantage_workspace::git::worktree::origin_of;
use vantage_workspace::{Editor, Workspace, blocking};

use super::Sessions;
use crate::conversation::Conversation;

/// How many entries are read first when looking for the start of a run.
const FIRST_PAGE: u32 = 64;

impl Sessions {
    pub async fn undo(
        self: &Arc<Self>,
        id: SessionId,
        undo: Undo,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<Rewound, Problem> {
        self.change(id, async move |sessions, conversation| {
            let id = &conversation.id;
            // The undo's own edits are stored under this id, so that a redo can revert them.
            let undo_id = RunId::generate();
            let mut batch = conversation.idle_batch(&undo_id).await?;
            let remedy = if undo.author_unknown { " To revert what an undo has left, redo first." } else { "" };
            let nothing = || ErrorCode::Conflict.because(format!("There is nothing to undo.{remedy}"));
            let head = batch.head().cloned().ok_or_else(nothing)?;
            let mut entries = sessions.entries_to_undo(id, &head, &undo).await?;
            let first = entries.first().ok_or_else(nothing)?;
            let mut new_head = first.parent.clone();
            if undo.only
                && let Some(later) = entries.iter().position(|entry| entry.run != first.run)
            {
                entries.truncate(later);
                new_head = Some(head.clone());
            }

            let mut runs: Vec<String> = entries.iter().map(|entry| entry.run.to_string()).collect();
            runs.dedup();
            let workspace = Workspace::new(sessions.root_for_reverting(&conversation, &runs).await?, editor);
            let author = Author::new(id.clone(), undo_id.to_string());
            let redoable = Row::AddUndo {
                id: undo_id.to_string(),
                session: id.clone(),
                head_before: head,
                head_after: new_head.clone(),
                owners: runs.clone(),
            };
            let reversal = Reversal {
                owners: &runs,
                includes_unknown: undo.author_unknown,
                author: &author,
                restored_runs: None,
                rows: vec![redoable, Row::HeadMove(id.clone(), new_head.clone())],
            };
            let Reverted { files, author_unknown, not_revertible, recorded_calls } =
                sessions.changes.revert(&workspace, reversal).await?;
            batch.event(Event::HeadMoved { head: new_head });
            batch.commit().await?;
            let prompt = entries.first().and_then(prompt_of);
            let mut not_reverted = blocking(move || unrecorded_commands(&entries, &recorded_calls)).await;
            not_reverted.extend(not_revertible);
            let mut stopped_jobs = Vec::new();
            for extension in &sessions.features.extensions {
                stopped_jobs.extend(extension.runs_undone(id, &runs).await);
            }
            Ok(Rewound { files, prompt, not_reverted, stopped_jobs, author_unknown })
        })
        .await
    }

    /// Reverses the last undo, unless the conversation has continued since. The restored changes are pending again.
    /// With `run`, it reverses the last undo of that run.
    pub async fn redo(
        self: &Arc<Self>,
        id: SessionId,
        run: Option<RunId>,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<Rewound, Problem> {
        self.change(id, async move |sessions, conversation| {
            let redo_id = RunId::generate();
            let mut batch = conversation.idle_batch(&redo_id).await?;
            let undo = sessions.store.undo_to(&conversation.id, batch.head(), run.as_ref()).await?;
            let undo = undo.ok_or_else(|| ErrorCode::Conflict.because("There is nothing to redo."))?;
            let workspace = Workspace::new(sessions.root_for_reverting(&conversation, &undo.owners).await?, editor);
            let author = Author::new(conversation.id.clone(), redo_id.to_string());
            let head = undo.head_to_restore.or_else(|| batch.head().cloned());
            let reversal = Reversal {
                owners: std::slice::from_ref(&undo.id),
                includes_unknown: false,
                author: &author,
                restored_runs: Some(&undo.owners),
                rows: vec![
                    Row::RemoveUndo(undo.id.clone()),
                    Row::AddRedo { undo: undo.id.clone(), redo: redo_id.to_string() },
                    Row::HeadMove(conversation.id.clone(), head.clone()),
                ],
            };
            let files = sessions.changes.revert(&workspace, reversal).await?.files;
            batch.event(Event::HeadMoved { head });
            batch.commit().await?;
            Ok(Rewound { files, ..Rewound::default() })
        })
        .await
    }

    /// Returns the conversation's workspace. If the runs have only applied a worktree, returns the workspace that got the
    /// changes, since the worktree may be gone.
    async fn root_for_reverting(&self, conversation: &Conversation, runs: &[String]) -> Result<PathBuf, Problem> {
        let root = conversation.root();
        let Some(origin) = origin_of(root) else { return Ok(root.into()) };
        let steps = self.store.steps(&conversation.id, runs).await?;
        if steps.iter().all(|step| !step.path.starts_with(root)) {
            return Ok(origin);
        }
        crate::worktrees::check_present(&self.store, root).await.map(|()| root.into())
    }

    /// Moves the head of each session whose files were undone or redone just before a crash.
    pub(crate) async fn finish_head_moves(&self) -> Result<(), Problem> {
        for (id, head) in self.store.unfinished_head_moves().await? {
            let conversation = self.conversation(&id).await?;
            let no_run = RunId::generate();
            let mut batch = conversation.batch(&no_run).await;
            batch.event(Event::HeadMoved { head });
            batch.commit().await?;
        }
        Ok(())
    }

    /// Returns the entries at the end of the branch that `undo` takes back, oldest first.
    pub(super) async fn entries_to_undo(
        &self,
        id: &SessionId,
        head: &EntryId,
        undo: &Undo,
    ) -> Result<Vec<Entry>, Problem> {
        let mut limit = FIRST_PAGE;
        loop {
            let mut entries = self.store.branch(id, head, limit).await?;
            let is_whole_branch = entries.first().is_none_or(|first| first.parent.is_none());
            match first_to_undo(&entries, undo) {
                // A run that starts at the top of the page may have more entries on the page before.
                Some(first) if first > 0 || is_whole_branch => return Ok(entries.split_off(first)),
                None if is_whole_branch => {
                    return Err(
                        ErrorCode::NotFound.because("That run or entry is not in the conversation's current branch.")
                    );
                }
                _ => limit *= 4,
            }
        }
    }
}

/// Returns what the user typed, if the entry is a prompt.
pub fn prompt_of(entry: &Entry) -> Option<String> {
    let EntryBody::User(message) = &entry.body else { return None };
    message
        .content
        .iter()
        .find_map(|block| if let Block::Text { text, .. } = block { Some(text.clone()) } else { None })
}

fn first_to_undo(entries: &[Entry], undo: &Undo) -> Option<usize> {
    let Some(after) = &undo.after else {
        let run = undo.run.as_ref().or(entries.last().map(|last| &last.run))?;
        return entries.iter().position(|entry| entry.run == *run);
    };
    let kept = entries.iter().find(|entry| entry.id == *after)?;
    let is_last_kept =
        |entry: &Entry| if prompt_of(kept).is_some() { entry.id == kept.id } else { entry.run == kept.run };
    Some(entries.iter().rposition(is_last_kept)? + 1)
}

/// Returns the titles of the shell commands that changed no file, and that did more than look. Undo cannot revert
/// whatever else they did.
fn unrecorded_commands(entries: &[Entry], recorded_calls: &HashSet<(String, String)>) -> Vec<String> {
    let mut lines = HashMap::new();
    let mut titles = Vec::new();
    for entry in entries {
        match &entry.body {
            EntryBody::Assistant(message) => {
                lines = message.calls().map(|call| (&call.id, call.arguments.get("command"))).collect();
            }
            EntryBody::Tool(result) if result.name == "bash" && result.status != ToolStatus::Denied => {
                let line = lines.get(&result.call).and_then(|line| (*line)?.as_str());
                let is_recorded = recorded_calls.contains(&(entry.run.to_string(), result.call.clone()));
                if !is_recorded && !line.is_some_and(|line| CommandKind::of(line).only_looks) {
                    titles.push(result.title.clone());
                }
            }
            _ => {}
        }
    }
    titles
}
