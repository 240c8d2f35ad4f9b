//! Which Pi, if any, `agent.runtime` means for one editor in one workspace.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use vantage_agent::{Agent, IncomingRequest, RunContext};
use vantage_config::{AgentRuntime, Settings};
use vantage_protocol::{Env, ErrorCode, NewRun, Problem, Row};
use vantage_workspace::Workspace;

use crate::forks::Adjacent;
use crate::forks::fork::Parent;
use crate::forks::pi::{self, Question, Report};

/// By editor and workspace. Clients that are no editor share one.
pub type Seats = Mutex<HashMap<(Option<String>, PathBuf), Arc<Seat>>>;

#[derive(Default)]
pub struct Seat {
    /// What `auto` found the first time. It holds even when that Pi leaves, or one comes.
    found: OnceCell<Option<PathBuf>>,
    cancel: Notify,
}

impl Adjacent {
    /// Refuses this editor's prompts that still wait for Pi, and so have no run to cancel.
    pub fn cancel(&self, workspace: &Workspace) {
        self.seat(workspace).cancel.notify_waiters();
    }

    /// The model of the Pi that a review command would fork, if it would fork one.
    pub async fn model(
        &self,
        agent: &Agent,
        workspace: &Workspace,
        settings: &Settings,
        env: &Env,
    ) -> Result<Option<String>, Problem> {
        let Some(report) = self.ask(Question::Describe, workspace, settings, env).await? else { return Ok(None) };
        pi::inherit(&report, agent, settings, env).await?;
        report.model_name().map(Some)
    }

    /// Takes a snapshot of the Pi at `socket`, or else of the one that the settings mean, and gives the run its model.
    pub(crate) async fn fork_pi(
        &self,
        socket: Option<PathBuf>,
        IncomingRequest { agent, workspace, settings, env, .. }: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<Parent>, Problem> {
        if socket.is_none() && is_built_in(settings) {
            return Ok(None);
        }
        let snapshot = async {
            match &socket {
                Some(socket) => insist(Question::Snapshot, socket, workspace.root()).await.map(Some),
                None => self.ask(Question::Snapshot, workspace, settings, env).await,
            }
        };
        let seat = self.seat(workspace);
        let report = tokio::select! {
            report = snapshot => report?,
            () = seat.cancel.notified() => {
                return Err(ErrorCode::PeerFailed.because("Cancelled before Pi answered. Nothing was sent."));
            }
        };
        let Some(report) = report else { return Ok(None) };
        let keeps_model = !request.settings.contains_key("model");
        if keeps_model {
            let mut inherited = pi::inherit(&report, agent, settings, env).await?;
            vantage_config::overlay(&mut inherited, std::mem::take(&mut request.settings));
            request.settings = inherited;
        }
        Ok(Some(Parent::Pi { report, keeps_model }))
    }

    pub(crate) async fn row(&self, RunContext { workspace, settings, env, .. }: &RunContext) -> Option<Row> {
        let (detail, broken) = match self.ask(Question::Describe, workspace, settings, env).await {
            Ok(None) if is_built_in(settings) => return None,
            Ok(None) => ("none at first use, so `auto` keeps to Vantage's own session".into(), false),
            Ok(Some(report)) => {
                let (activity, socket) = (if report.busy { "busy" } else { "idle" }, report.socket.display());
                (format!("forked for each request · session {} · {activity} · {socket}", report.session), false)
            }
            Err(problem) => (problem.detail, true),
        };
        Some(Row { name: "Pi".into(), detail, broken })
    }

    async fn ask(
        &self,
        question: Question,
        workspace: &Workspace,
        settings: &Settings,
        env: &Env,
    ) -> Result<Option<Report>, Problem> {
        let root = workspace.root();
        let discover = || pi::discover(root, settings.agent.adjacent.socket_path.as_deref(), env);
        let socket = match settings.agent.runtime {
            AgentRuntime::Builtin | AgentRuntime::Pi => None,
            AgentRuntime::Adjacent => Some(discover().await?.ok_or_else(|| absent(root, settings))?),
            AgentRuntime::Auto | AgentRuntime::AdjacentOrPi => {
                self.seat(workspace).found.get_or_try_init(discover).await?.clone()
            }
        };
        let Some(socket) = socket else { return Ok(None) };
        insist(question, &socket, root).await.map(Some)
    }

    fn seat(&self, workspace: &Workspace) -> Arc<Seat> {
        let editor = workspace.editor().map(|editor| editor.id().into());
        self.seats.lock().entry((editor, workspace.root().into())).or_default().clone()
    }
}

fn is_built_in(settings: &Settings) -> bool {
    matches!(settings.agent.runtime, AgentRuntime::Builtin | AgentRuntime::Pi)
}

async fn insist(question: Question, socket: &Path, root: &Path) -> Result<Report, Problem> {
    pi::ask(question, socket, root).await?.ok_or_else(|| {
        ErrorCode::PeerFailed.because(format!(
            "The Pi at {} is gone. Pick another with :VantageAdjacent, or restart Neovim or the daemon to look again.",
            socket.display()
        ))
    })
}

fn absent(root: &Path, settings: &Settings) -> Problem {
    ErrorCode::PeerFailed.because(match &settings.agent.adjacent.socket_path {
        Some(socket) => format!(
            "No Pi listens at {}. Set `agent.adjacent.socket_path` to the path that Pi shows as it starts, or remove it.",
            socket.display()
        ),
        None => format!(
            "`agent.runtime` is `adjacent`, but no Pi with Vantage's bridge runs in {}. Start one in exactly that \
             folder (:help vantage-adjacent), or set the runtime to `auto`.",
            root.display()
        ),
    })
}
