//! Follows the runs that this editor started: shows their progress, and cancels them.

use std::collections::BTreeMap;
use std::sync::Arc;

use lsp_types::MessageType;
use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_protocol::{
    Cancel, EntryBody, ErrorCode, Event, Level, Problem, RunAccepted, RunId, RunResult, RunStatus, SessionEvent,
};

use super::approvals;
use super::diagnostics::shortened;
use super::server::Server;
use crate::client::session_route;
use crate::editor::socket::Socket;

/// The active runs, each with its title. The key is the run's id, which is also its progress token.
#[derive(Default)]
pub struct Runs(Mutex<BTreeMap<String, (RunAccepted, String)>>);

pub enum Outcome {
    Completed(Option<RunResult>),
    Cancelled,
}

struct Progress<'a> {
    server: &'a Server,
    /// `None` if the editor shows no progress.
    token: Option<&'a RunId>,
}

impl Runs {
    pub fn contains(&self, run: &RunId) -> bool {
        self.0.lock().contains_key(run.as_str())
    }

    pub fn titles(&self) -> Vec<(RunId, String)> {
        self.0.lock().values().map(|(run, title)| (run.id.clone(), title.clone())).collect()
    }

    /// Cancels one of this editor's runs, or all of them.
    pub async fn cancel(&self, socket: &Socket, only: Option<&RunId>) -> Result<(), Problem> {
        let active: Vec<_> = self.0.lock().values().map(|(run, _)| run.clone()).collect();
        for run in active.into_iter().filter(|run| only.is_none_or(|only| *only == run.id)) {
            socket.post::<Value>(&session_route(&run.session, "/cancel"), &Cancel { run: Some(run.id) }).await?;
        }
        Ok(())
    }
}

/// Waits until the run has ended. A run that failed is an error.
pub async fn follow(server: &Arc<Server>, socket: &Socket, run: &RunAccepted, title: &str) -> Result<Outcome, Problem> {
    server.runs.0.lock().insert(run.id.to_string(), (run.clone(), title.into()));
    approvals::announce(server);
    let progress = Progress::begin(server, &run.id, title).await;
    let outcome = show_events(socket, run, &progress).await;
    server.runs.0.lock().remove(run.id.as_str());
    progress.send(json!({ "kind": "end" }));
    outcome
}

async fn show_events(socket: &Socket, run: &RunAccepted, progress: &Progress<'_>) -> Result<Outcome, Problem> {
    let mut events = socket.subscribe(&session_route(&run.session, &format!("/events?after={}", run.cursor))).await?;
    while let Some(SessionEvent { event, .. }) = events.next().await {
        if event.run() != Some(&run.id) {
            continue;
        }
        match event {
            Event::RunQueued { .. } => progress.report("Waiting for an earlier run or a hook"),
            Event::RunStarted { model, .. } => progress.report(&format!("Asking {model}")),
            Event::RunRetrying { error, .. } => progress.report(&format!("{error} Trying again")),
            Event::ToolStarted { title, .. } | Event::HookRunning { title: Some(title), .. } => progress.report(&title),
            Event::ApprovalRequested { approval } => {
                progress.report(&format!("Waiting for your answer: {}", approval.title));
            }
            Event::EntryAdded { entry } => match &entry.body {
                EntryBody::Tool(_) => progress.report("Thinking"),
                // An error comes again with the end of the run. The report of an edit is written for the model.
                EntryBody::Notice(notice) if notice.level != Level::Error && !notice.text.starts_with("Changed ") => {
                    progress.server.peer.show(MessageType::INFO, &notice.text);
                }
                _ => {}
            },
            Event::RunFinished { status: RunStatus::Completed, result, .. } => return Ok(Outcome::Completed(result)),
            Event::RunFinished { status: RunStatus::Cancelled, .. } => return Ok(Outcome::Cancelled),
            Event::RunFinished { error: Some(mut problem), .. } => {
                // Only the Neovim plugin has that command.
                let command = format!("`vantage sessions export {}`", run.session);
                problem.detail = problem.detail.replace(":VantageSessions", &command);
                return Err(problem);
            }
            Event::RunFinished { .. } => break,
            _ => {}
        }
    }
    Err(ErrorCode::DaemonUnavailable.because("The daemon stopped before the run had ended. Try again."))
}

impl<'a> Progress<'a> {
    async fn begin(server: &'a Server, run: &'a RunId, title: &str) -> Self {
        let is_shown = server.capabilities.shows_progress
            && server.peer.request("window/workDoneProgress/create", json!({ "token": run })).await.is_ok();
        let progress = Self { server, token: is_shown.then_some(run) };
        progress.send(json!({ "kind": "begin", "title": title, "cancellable": true }));
        if !is_shown {
            server.peer.show(MessageType::INFO, &format!("{title}…"));
        }
        progress
    }

    fn report(&self, message: &str) {
        self.send(json!({ "kind": "report", "message": shortened(message, 100), "cancellable": true }));
    }

    fn send(&self, value: Value) {
        if let Some(token) = self.token {
            self.server.peer.notify("$/progress", json!({ "token": token, "value": value }));
        }
    }
}
