//! Merges a worktree and its origin. The result goes into the origin as pending hunks, or back into the worktree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_changes::{Author, FileSet};
use vantage_protocol::{
    Applied, Apply, Block, ClientSetup, EntryBody, ErrorCode, Event, HandedBack, HunkId, Level, NewRun, Problem, RunId,
    SessionId, UserMessage, WorktreeState,
};
use vantage_store::WorktreeMerge;
use vantage_workspace::git::worktree::{Difference, Merged, Sides, count_conflicts, head_of};
use vantage_workspace::{Editor, Image, Workspace, root_of};

use super::clean_up::discard_group;
use super::open::{OpenWorktree, as_the_user_sees};
use super::paths::not_present;
use crate::conversation::Conversation;
use crate::inspect::{run_context, user_context};
use crate::{Agent, Destination, Submission};

const NAMED_FILES: usize = 10;
const APPLY_PROMPT: &str = "(The user has applied the changes in this worktree to their own files.)";
const UPDATE_PROMPT: &str = "(The user has merged their own latest changes into this worktree.)";

/// The snapshots of both sides, and their merge.
pub struct Merge {
    sides: Sides,
    /// The commit at the user's `HEAD`.
    head: Option<String>,
    pub merged: Merged,
    editor: Option<Arc<dyn Editor>>,
}

/// The changes that a merge makes on one side.
pub struct Transfer {
    workspace: Workspace,
    set: FileSet,
    /// The snapshot that both sides have afterwards.
    base: String,
    inwards: bool,
}

/// Brings the worktree's changes into its origin. They are one step of the conversation, so undo takes them back.
pub async fn apply(
    agent: Arc<Agent>,
    id: SessionId,
    Apply { all, remove }: Apply,
    editor: Option<Arc<dyn Editor>>,
) -> Result<Applied, Problem> {
    let conversation = agent.sessions.conversation(&id).await?;
    let no_new_runs = conversation.accepting.lock().await;
    let mut worktree = OpenWorktree::at(&agent, conversation.root()).await?;
    let merge = worktree.merge(all, editor.clone()).await?;
    if !merge.merged.conflicts.is_empty() {
        let remedy = match all {
            true => format!("run `vantage sessions hand-back --all {id}`"),
            false => format!("run `vantage sessions hand-back {id}`, or press `h` on the board"),
        };
        return Err(ErrorCode::Conflict.because(format!(
            "Nothing was applied, because you and the conversation have changed the same parts of {}. To have the model \
             resolve that, {remedy}.",
            names(&merge.merged.conflicts)
        )));
    }
    let left_behind = worktree.left_behind().await?;
    let mut notes = left_behind.notes(&worktree.stored.path);
    notes.extend(worktree.notes_from_removal().await);
    let transfer = worktree.outwards(merge).await?;
    let workspace = transfer.workspace.root().to_owned();
    let files: Vec<_> = transfer.paths().map(|path| workspace.join(path).to_string_lossy().into_owned()).collect();
    if files.is_empty() && !all && worktree.stored.start != worktree.stored.work {
        let remedy = format!("`vantage sessions apply --all {id}` also brings what you have rejected.");
        notes.push(format!("Nothing is new since the last apply. {remedy}"));
    }
    let run = worktree.transfer_as_step(transfer, &conversation).await?;
    agent.store.mark_read(&id).await?;
    drop((worktree, no_new_runs));
    if remove {
        let stays = !left_behind.is_empty();
        if stays {
            notes.push(format!("The worktree was not removed. `vantage sessions discard {id}` removes it."));
        }
        notes.extend(discard_group(&agent, &id, stays, editor).await);
    }
    Ok(Applied { run, workspace, files, notes })
}

/// Merges the origin's changes into the worktree, and asks the model to resolve the conflicts. `request` adds to the prompt.
pub async fn hand_back(
    agent: Arc<Agent>,
    id: SessionId,
    all: bool,
    mut request: NewRun,
    editor: Option<Arc<dyn Editor>>,
) -> Result<HandedBack, Problem> {
    let conversation = agent.sessions.conversation(&id).await?;
    let no_new_runs = conversation.accepting.lock().await;
    let mut worktree = OpenWorktree::at(&agent, conversation.root()).await?;
    if worktree.state() != WorktreeState::Present {
        return Err(not_present(&worktree.stored));
    }
    let merge = worktree.merge(all, editor.clone()).await?;
    let conflicts = merge.merged.conflicts.clone();
    let transfer = worktree.inwards(merge, all).await?;
    worktree.transfer_as_step(transfer, &conversation).await?;
    worktree.snapshot(editor.clone()).await?;
    drop((worktree, no_new_runs));

    let mut run = None;
    if !conflicts.is_empty() {
        let root = conversation.root();
        let mut setup = request.setup.clone();
        setup.extend(conversation.model().map(|model| ("model".into(), model.into())));
        let gate = run_context(&agent, root.to_owned(), setup, request.env.clone()).await?.gate;
        let shown = conflicts.iter().filter(|path| !gate.hides_by_rule(&root.join(path)));
        let list: String = shown.map(|path| format!("- {path:?}\n")).collect();
        request.prompt =
            format!("{}\n{list}\n{}", include_str!("../../prompts/conflicts.md"), request.prompt).trim().into();
        run = Some(agent.submit(Submission { destination: Destination::Session(id), request, editor }).await?);
    }
    Ok(HandedBack { conflicts: conflicts.iter().map(|path| path.to_string_lossy().into()).collect(), run })
}

/// Names the first few paths.
pub fn names(paths: &[PathBuf]) -> String {
    let named: Vec<_> = paths.iter().take(NAMED_FILES).map(|path| path.to_string_lossy()).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

impl Transfer {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.set.files.iter().map(|file| &file.path)
    }
}

impl OpenWorktree {
    /// With `all`, the merge also brings the changes that the user has rejected.
    pub async fn merge(&mut self, all: bool, editor: Option<Arc<dyn Editor>>) -> Result<Merge, Problem> {
        self.check_idle().await?;
        if self.state() == WorktreeState::Missing {
            return Err(not_present(&self.stored));
        }
        let origin = &self.stored.origin;
        if root_of(origin, None)? != *origin || !origin.join(".git").exists() {
            let detail = format!("{} is no longer a git repository. Put it back first.", origin.display());
            return Err(ErrorCode::WorkspaceNotFound.because(detail));
        }
        let source = as_the_user_sees(&self.agent, &Workspace::new(origin.clone(), editor.clone())).await?;
        let work = self.snapshot(editor.clone()).await?;
        let base = self.base().await?;
        let original = self.last_hand_back().await?.original;
        let name = self.name("user");
        self.run("merge the changes", move |snapshots| {
            // A new file of the worktree must meet the user's file of that name, even if git ignores that one.
            let mut earlier = vec![original.clone(), base.clone(), work.clone()];
            earlier.dedup();
            let head = head_of(&source.root);
            let sides = Sides { original, base, work, user: snapshots.take(&source, &earlier, &name)? };
            let merged = match all {
                true => snapshots.merge_all(&sides)?,
                false => snapshots.merge(&sides.base, &sides.work, &sides.user)?,
            };
            Ok(Merge { sides, head, merged, editor })
        })
        .await
    }

    /// Plans the changes to the origin.
    pub async fn outwards(&self, Merge { sides, merged, editor, .. }: Merge) -> Result<Transfer, Problem> {
        let Sides { work, user, .. } = sides;
        let set = self.file_set(user, merged.tree).await?;
        let markers = |side: &Option<Image>| side.as_ref().map_or(0, |image| count_conflicts(&image.bytes));
        let unresolved = set.files.iter().filter(|file| markers(&file.after) > markers(&file.before));
        let unresolved: Vec<_> = unresolved.map(|file| file.path.clone()).collect();
        if !unresolved.is_empty() {
            return Err(ErrorCode::Conflict.because(format!(
                "Nothing was applied, because conflict markers are left in {}. Ask the model to resolve them.",
                names(&unresolved)
            )));
        }
        Ok(Transfer { workspace: Workspace::new(self.stored.origin.clone(), editor), set, base: work, inwards: false })
    }

    /// Makes the changes through the gate and the edit path. `before_writing` runs only if a file is to change.
    pub async fn transfer(
        &self,
        Transfer { workspace, set, base, inwards }: Transfer,
        author: &Author,
        before_writing: impl Future<Output = Result<(), Problem>>,
    ) -> Result<(), Problem> {
        let context = user_context(&self.agent, workspace.clone(), ClientSetup::default()).await?;
        for Difference { path, .. } in &set.files {
            context.authorize_users_edit(&workspace.exact(&workspace.root().join(path))).await.map_err(|problem| {
                problem.code.because(format!("Nothing was applied, because of {}. {problem}", path.display()))
            })?;
            tokio::task::consume_budget().await;
        }
        let name = self.name(&format!("base-{}", set.call));
        let kept = base.clone();
        self.run("store the merge", move |snapshots| snapshots.keep(&kept, &name)).await?;
        let steps = (!set.files.is_empty()).then_some((&author.session, &*author.owner));
        let store = &self.agent.store;
        store
            .add_worktree_merge(WorktreeMerge { id: &set.call, worktree: &self.stored.id, base: &base, inwards, steps })
            .await?;
        if !set.files.is_empty() {
            self.agent.changes.write_all(&workspace, set, author, before_writing).await?;
        }
        self.sessions().await?.iter().for_each(|session| store.announce_change(session));
        Ok(())
    }

    /// Plans the changes to the worktree, and records the user's side for a later commit or `--all`.
    async fn inwards(&self, Merge { sides, head, merged, editor }: Merge, all: bool) -> Result<Transfer, Problem> {
        let plan = self.run("merge the changes", move |snapshots| {
            let planned =
                if all { (merged.tree, sides.user.clone()) } else { snapshots.keep_rejected(&sides, &merged.tree)? };
            Ok((planned, sides))
        });
        let ((after, base), sides) = plan.await?;
        let set = self.file_set(sides.work.clone(), after).await?;
        let name = self.hand_back_name(&base);
        self.run("store the merge", move |snapshots| snapshots.store_hand_back(&sides, head.as_deref(), &name)).await?;
        Ok(Transfer { workspace: Workspace::new(self.stored.path.clone(), editor), set, base, inwards: true })
    }

    /// Makes the transfer a step of the conversation, and returns its id. The entry is stored before any file changes.
    async fn transfer_as_step(
        &self,
        transfer: Transfer,
        conversation: &Conversation,
    ) -> Result<Option<RunId>, Problem> {
        let run = RunId::generate();
        let paths: Vec<_> = transfer.paths().cloned().collect();
        let mut batch = conversation.idle_batch(&run).await?;
        let prompt = if transfer.inwards { UPDATE_PROMPT } else { APPLY_PROMPT };
        batch
            .entry(EntryBody::User(UserMessage { content: vec![Block::Context { label: None, text: prompt.into() }] }));
        let notice = match transfer.inwards {
            true => format!("Merged your changes to {} into the worktree.", names(&paths)),
            false => format!("Applied {} to {}.", names(&paths), transfer.workspace.root().display()),
        };
        batch.notice(Level::Info, notice);
        let head = conversation.head();
        let outcome =
            self.transfer(transfer, &Author::new(conversation.id.clone(), run.to_string()), batch.commit()).await;
        if let Err(problem) = &outcome
            && conversation.head() != head
        {
            let mut batch = conversation.batch(&run).await;
            batch.event(Event::HeadMoved { head });
            batch.commit().await.map_err(|_| problem.clone())?;
        }
        outcome.map(|()| (!paths.is_empty()).then_some(run))
    }

    async fn file_set(&self, before: String, after: String) -> Result<FileSet, Problem> {
        self.run("apply the changes", move |snapshots| {
            let files = snapshots.differences(&before, &after)?;
            let removed = files.iter().filter(|file| file.after.is_none());
            let mut emptied: BTreeSet<_> = removed.flat_map(|file| file.path.ancestors().skip(1)).collect();
            emptied.remove(Path::new(""));
            if !emptied.is_empty() {
                for path in snapshots.paths(&after)? {
                    path.ancestors().for_each(|folder| _ = emptied.remove(folder));
                }
            }
            let emptied_folders = emptied.into_iter().map(Into::into).collect();
            Ok(FileSet { files, emptied_folders, call: HunkId::generate().to_string() })
        })
        .await
    }
}
