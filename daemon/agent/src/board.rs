//! The board: what every conversation is doing, and what it has left for the user.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};
use vantage_protocol::{
    BoardEvent, BoardRow, BoardState, EntryBody, Event, Problem, RunStatus, SessionId, Worktree, WorktreeState,
    format_dollars, format_duration,
};
use vantage_workspace::git::worktree::origin_of;
use vantage_workspace::{Editor, Workspace};

use crate::{Agent, worktrees};

/// Changes that come within this time share one event.
const PAUSE: Duration = Duration::from_millis(50);
/// A conversation's last step is among this many of its last events.
const LAST_EVENTS: u32 = 8;
const STEP_CHARS: usize = 200;

/// Reads the board, and remembers what has not changed since the last time.
pub struct BoardReader {
    agent: Arc<Agent>,
    editor: Option<Arc<dyn Editor>>,
    limit: u32,
    /// What the store has on each session.
    stored_rows: HashMap<SessionId, BoardRow>,
    /// The serial number of each file that has hunks, and the session of each hunk.
    hunks: HashMap<PathBuf, (Option<u64>, Vec<SessionId>)>,
}

impl BoardReader {
    /// The board has the `limit` latest chats, and each older conversation that runs or has a worktree.
    pub fn new(agent: Arc<Agent>, editor: Option<Arc<dyn Editor>>, limit: u32) -> Self {
        Self { agent, editor, limit, stored_rows: HashMap::new(), hunks: HashMap::new() }
    }

    pub async fn read(&mut self) -> Result<Vec<BoardRow>, Problem> {
        let pending = self.pending_hunks().await?;
        let ids = self.agent.store.board_sessions(self.limit).await?;
        let listed: HashSet<_> = ids.iter().collect();
        self.stored_rows.retain(|id, _| listed.contains(id));
        let in_use = self.agent.sessions.cache.all();
        let running: HashSet<_> =
            in_use.iter().filter(|it| !it.open_runs().is_empty()).map(|it| it.id.clone()).collect();
        drop(in_use);
        let approvals = self.agent.approvals.list();
        let mut rows = Vec::new();
        for id in &ids {
            if !self.stored_rows.contains_key(id) {
                self.stored_rows.extend(stored_row(&self.agent, id).await?.map(|row| (id.clone(), row)));
            }
            let Some(mut row) = self.stored_rows.get(id).cloned() else { continue };
            row.pending = pending.get(id).copied().unwrap_or(0);
            row.approvals = approvals.iter().filter(|approval| approval.session == *id).cloned().collect();
            if let Some(approval) = row.approvals.first() {
                row.state = BoardState::Waiting;
                row.step = one_line(&approval.title);
            } else if running.contains(id) {
                row.state = BoardState::Running;
            }
            row.labels = labels(&row);
            rows.push(row);
        }
        rows.sort_by_key(|row| (row.state != BoardState::Waiting, row.state != BoardState::Running));
        Ok(rows)
    }

    /// Sends the board now and after each change, until the daemon stops.
    pub fn watch(mut self) -> impl Stream<Item = BoardEvent> {
        let agent = self.agent.clone();
        let mut sessions = agent.store.watch_sessions();
        let mut approvals = agent.approvals.watch();
        let mut changes = agent.changes.watch();
        async_stream::stream! {
            let mut last_sent = None;
            loop {
                match self.read().await {
                    Ok(items) => {
                        let text = serde_json::to_string(&items).ok();
                        if text != last_sent {
                            last_sent = text;
                            yield BoardEvent::Changed { items };
                        }
                    }
                    Err(problem) => tracing::warn!(%problem, "cannot read the board"),
                }
                tokio::select! {
                    changed = sessions.recv() => self.forget(changed.map_err(|_: RecvError| ())),
                    Ok(()) = approvals.changed() => {}
                    Ok(()) = changes.changed() => {}
                    () = agent.lifecycle.until_stopped() => return,
                }
                tokio::time::sleep(PAUSE).await;
                loop {
                    match sessions.try_recv() {
                        Err(TryRecvError::Empty | TryRecvError::Closed) => break,
                        changed => self.forget(changed.map_err(drop)),
                    }
                }
            }
        }
    }

    /// An error means that any session may have changed.
    fn forget(&mut self, changed: Result<SessionId, ()>) {
        match changed {
            Ok(id) => drop(self.stored_rows.remove(&id)),
            Err(()) => self.stored_rows.clear(),
        }
    }

    /// Counts each session's hunks. Those in a worktree do not count, since they come back when it is applied.
    async fn pending_hunks(&mut self) -> Result<HashMap<SessionId, usize>, Problem> {
        let files = self.agent.changes.watch().borrow().files.clone();
        self.hunks.retain(|path, (serial, _)| files.get(path) == serial.as_ref());
        let is_in_worktree = |path: &PathBuf| path.ancestors().any(|folder| origin_of(folder).is_some());
        let stale = files.into_keys().filter(|path| !self.hunks.contains_key(path) && !is_in_worktree(path));
        let stale: Vec<_> = stale.collect();
        let changes = self.agent.changes.clone();
        let workspace = Workspace::new("/".into(), self.editor.clone());
        // Listing a file's hunks can store its state, which must not be dropped half-way.
        let list = async move {
            let mut listed = Vec::new();
            for path in stale {
                if let Ok(file) = changes.hunks(&workspace, &workspace.exact(&path)).await {
                    listed.push((path, (file.serial, file.hunks.into_iter().map(|hunk| hunk.session).collect())));
                }
            }
            Ok(listed)
        };
        self.hunks.extend(self.agent.lifecycle.spawn_uncancellable(list).await?);
        let mut counts = HashMap::new();
        for session in self.hunks.values().flat_map(|(_, sessions)| sessions) {
            *counts.entry(session.clone()).or_default() += 1;
        }
        Ok(counts)
    }
}

async fn stored_row(agent: &Agent, id: &SessionId) -> Result<Option<BoardRow>, Problem> {
    let store = &agent.store;
    let Some(session) = store.session(id).await? else { return Ok(None) };
    let standing = store.standing(id).await?;
    let state = match standing.last_status {
        Some(RunStatus::Failed | RunStatus::Interrupted) => BoardState::Failed,
        _ if standing.is_unread => BoardState::Unread,
        _ => BoardState::Idle,
    };
    let last_events = store.events(id, store.position(id).await?.seq.saturating_sub(LAST_EVENTS), LAST_EVENTS).await?;
    let mut step = last_events.iter().rev().find_map(|(_, event)| step_of(event).filter(|step| !step.is_empty()));
    let mut worktree = None;
    if origin_of(&session.workspace).is_some()
        && let Some(stored) = store.worktree_at(&session.workspace).await?
    {
        // One damaged worktree must not hide the other conversations.
        worktree = worktrees::describe(agent, &stored).await.inspect_err(|it| step = Some(one_line(&it.detail))).ok();
    }
    Ok(Some(BoardRow {
        session,
        state,
        step: step.unwrap_or_default(),
        pending: 0,
        cost: standing.cost.filter(|cost| *cost > 0.0),
        approvals: Vec::new(),
        worktree,
        labels: Vec::new(),
    }))
}

fn step_of(event: &Event) -> Option<String> {
    Some(match event {
        Event::ToolStarted { title, .. } => one_line(title),
        Event::TaskUpdated { task, .. } => one_line(&format!("{}: {}", task.agent, task.doing)),
        Event::RunRetrying { error, .. } => one_line(&error.detail),
        Event::RunStarted { model, .. } => format!("Asking {model}"),
        Event::HeadMoved { .. } => "Went back or forth in the conversation".into(),
        Event::EntryAdded { entry } => match &entry.body {
            EntryBody::Assistant(message) => one_line(&message.text()),
            EntryBody::Tool(result) => one_line(&result.title),
            EntryBody::Notice(notice) => one_line(&notice.text),
            EntryBody::User(_) | EntryBody::Compaction(_) => return None,
        },
        _ => return None,
    })
}

fn one_line(text: &str) -> String {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    first.chars().filter(|c| !c.is_control()).take(STEP_CHARS).collect()
}

fn labels(row: &BoardRow) -> Vec<String> {
    let mut labels = Vec::from_iter(row.worktree.as_ref().map(worktree_label));
    if let Some(attempt) = row.worktree.as_ref().and_then(|worktree| worktree.attempt.as_ref()) {
        labels.push(format!("#{} {}", attempt.number, attempt.model));
        if attempt.status.is_some() {
            labels.extend([worktrees::verdict(attempt).into(), format_duration(attempt.duration_ms)]);
        }
    }
    labels.extend((row.pending > 0).then(|| format!("{} pending", counted(row.pending, "hunk"))));
    labels.extend(row.cost.map(format_dollars));
    labels
}

fn worktree_label(Worktree { state, files, lines, committed, .. }: &Worktree) -> String {
    match state {
        WorktreeState::Missing => "worktree deleted by hand".into(),
        _ if *committed => "committed".into(),
        WorktreeState::Removed if *files > 0 => "discarded".into(),
        WorktreeState::Removed => "worktree removed".into(),
        WorktreeState::Present if *files > 0 => format!("{} {lines} to apply", counted(*files, "file")),
        WorktreeState::Present => "worktree".into(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
