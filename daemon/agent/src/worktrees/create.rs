//! Makes a worktree and its session.

use std::fs;
use std::sync::Arc;

use vantage_config::Settings;
use vantage_protocol::{Attempt, Env, ErrorCode, NewSession, Problem, Session, SessionKind};
use vantage_store::StoredWorktree;
use vantage_workspace::git::worktree::{self, Source, origin_of, set_origin};
use vantage_workspace::{Editor, Workspace, blocking, digest, project_of, root_of};

use super::open::{IGNORED_FILE, OpenWorktree, START_FILE, UNFINISHED_FOLDER, as_the_user_sees, failure, on_disk};
use super::{clean_up, setup};
use crate::Agent;
use crate::sessions::new_session;

const ID_CHARS: usize = 12;
const MAKE: &str = "make a worktree";

pub struct NewWorktree<'a> {
    pub origin: &'a Workspace,
    /// The session to add. Its workspace is replaced by the worktree.
    pub session: Session,
    pub settings: &'a Settings,
    pub env: &'a Env,
    pub attempt: Option<Attempt>,
}

/// Starts a chat in a new worktree.
pub async fn create(agent: Arc<Agent>, new: NewSession, editor: Option<Arc<dyn Editor>>) -> Result<Session, Problem> {
    let root = root_of(&new.workspace, new.cwd.as_deref())?;
    let settings = agent.settings.load(Some(&root), new.setup).await?;
    let session = new_session(SessionKind::Chat, root.clone(), new.model, new.approval);
    let origin = Workspace::new(root, editor);
    let env = new.env.unwrap_or_else(Env::current);
    add(&agent, NewWorktree { origin: &origin, session, settings: &settings, env: &env, attempt: None }).await
}

/// The session is stored last. A worktree without one holds no work, and is erased after a failure or a crash.
pub async fn add(agent: &Arc<Agent>, new: NewWorktree<'_>) -> Result<Session, Problem> {
    let root = new.origin.root();
    if !root.join(".git").exists() {
        let detail = format!("Cannot {MAKE}: {} is not a git repository. Run `git init` there.", root.display());
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    blocking(worktree::check_git).await.map_err(|error| failure(MAKE, &error))?;
    let session_id = new.session.id.as_str();
    let id = &session_id[session_id.len() - ID_CHARS..];
    let name = root.file_name().and_then(|name| name.to_str()).map(|name| name.trim_start_matches('.'));
    let stored = StoredWorktree {
        id: id.into(),
        session: new.session.id.clone(),
        path: agent.paths.worktrees().join(id).join(name.filter(|name| !name.is_empty()).unwrap_or("workspace")),
        origin: root.into(),
        snapshots: format!("snapshots-{}", &digest(project_of(root).as_os_str().as_encoded_bytes())[..ID_CHARS]),
        head: None,
        start: None,
        work: None,
        committed: None,
        removed: false,
        attempt: new.attempt.clone(),
    };
    agent.store.save_worktree(&stored).await?;
    set_origin(&stored.path, Some(root));
    let session = Session { workspace: stored.path.clone(), ..new.session.clone() };
    let made = async {
        fill(agent, stored, &new).await?;
        Ok::<_, Problem>(agent.store.add_session(&session).await?)
    };
    if let Err(problem) = made.await {
        clean_up::erase_unowned(agent, std::slice::from_ref(&session.workspace)).await;
        return Err(problem);
    }
    agent.store.announce_change(&session.id);
    agent.lifecycle.tasks.spawn(clean_up::remove_unused(agent.clone(), root.into(), new.settings.worktrees.keep_days));
    Ok(session)
}

async fn fill(agent: &Arc<Agent>, mut stored: StoredWorktree, new: &NewWorktree<'_>) -> Result<(), Problem> {
    let root = new.origin.root();
    // A hook needs its script, and the project's trust covers that script.
    let scripts = new.settings.hooks.values().flatten().flat_map(|hook| hook.scripts(root));
    let more_files: Vec<_> = scripts.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())).collect();
    let source = Source { more_files: more_files.clone(), ..as_the_user_sees(agent, new.origin).await? };
    let path = stored.path.clone();
    let copy = move || {
        let unfinished = path.with_file_name(UNFINISHED_FOLDER);
        fs::create_dir_all(&unfinished)?;
        let head = worktree::create(&source, &unfinished, &path.with_file_name(START_FILE))?;
        if worktree::copy_included(&source, &unfinished)? > 0 {
            worktree::record_ignored_files(&unfinished, &path.with_file_name(IGNORED_FILE))?;
        }
        fs::rename(unfinished, path).map(|()| head)
    };
    stored.head = blocking(copy).await.map_err(|error| failure(MAKE, &error))?;
    agent.store.save_worktree(&stored).await?;
    // The set-up command is not confined, so it must not run on files that a model has written and nobody has reviewed.
    if origin_of(&stored.origin).is_some()
        || new.session.kind == SessionKind::Side && has_hunks(agent, new.origin).await
    {
        return Ok(());
    }
    if !setup::run(agent, &stored.path, new.settings, new.env).await? {
        return Ok(());
    }
    // What the set-up command has changed, such as a lock file, is not the conversation's work.
    let mut worktree = OpenWorktree::at(agent, &stored.path).await?;
    let source = Source { more_files, ..on_disk(agent, &stored.path) };
    let name = worktree.name("start");
    let record = worktree.beside(IGNORED_FILE);
    let start = worktree.run(MAKE, move |snapshots| {
        worktree::record_ignored_files(&source.root, &record)?;
        snapshots.take(&source, &[], &name)
    });
    let start = start.await?;
    worktree.set_start(start).await.map(drop)
}

async fn has_hunks(agent: &Agent, workspace: &Workspace) -> bool {
    for path in agent.changes.paths_under(workspace.root()) {
        if !agent.changes.hunks(workspace, &workspace.exact(&path)).await.is_ok_and(|file| file.hunks.is_empty()) {
            return true;
        }
    }
    false
}
