//! Chooses the Pi to fork for each editor and workspace, according to `agent.runtime`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use vantage_agent::{Agent, IncomingRequest, RunContext};
use vantage_config::{AgentRuntime, Settings};
use vantage_protocol::{Env, ErrorCode, NewRun, Problem, Row};
use vantage_workspace::Workspace;

use crate::forks::Forks;
use crate::forks::fork::Parent;
use crate::forks::pi::{self, Question, Report};

/// The state for each editor and workspace. Clients that are not editors share one entry for each workspace.
pub type PiSelections = Mutex<HashMap<(Option<String>, PathBuf), Arc<PiSelection>>>;

#[derive(Default)]
pub struct PiSelection {
    /// The socket that `auto` found on first use. It does not change when a Pi exits or starts later.
    found: OnceCell<Option<PathBuf>>,
    cancel: Notify,
}

impl Forks {
    /// Cancels this editor's prompts that are still waiting for Pi. Those prompts have no run to cancel yet.
    pub fn cancel(&self, workspace: &Workspace) {
        self.selection(workspace).cancel.notify_waiters();
    }

    /// Returns the model of the Pi that a review command would fork, or `None` if no Pi would be forked.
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

    /// Takes a snapshot of the Pi at `socket`, or of the Pi that the settings select. Gives the run Pi's model.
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
                Some(socket) => ask_or_fail(Question::Snapshot, socket, workspace.root()).await.map(Some),
                None => self.ask(Question::Snapshot, workspace, settings, env).await,
            }
        };
        let selection = self.selection(workspace);
        let report = tokio::select! {
            report = snapshot => report?,
            () = selection.cancel.notified() => {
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
                let activity = if report.busy { "busy" } else { "idle" };
                let socket = report.socket.display();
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
            AgentRuntime::Adjacent => Some(discover().await?.ok_or_else(|| no_pi_error(root, settings))?),
            AgentRuntime::Auto | AgentRuntime::AdjacentOrPi => {
                self.selection(workspace).found.get_or_try_init(discover).await?.clone()
            }
        };
        let Some(socket) = socket else { return Ok(None) };
        ask_or_fail(question, &socket, root).await.map(Some)
    }

    fn selection(&self, workspace: &Workspace) -> Arc<PiSelection> {
        let editor = workspace.editor().map(|editor| editor.id().into());
        self.selections.lock().entry((editor, workspace.root().into())).or_default().clone()
    }
}

fn is_built_in(settings: &Settings) -> bool {
    matches!(settings.agent.runtime, AgentRuntime::Builtin | AgentRuntime::Pi)
}

async fn ask_or_fail(question: Question, socket: &Path, root: &Path) -> Result<Report, Problem> {
    pi::ask(question, socket, root).await?.ok_or_else(|| {
        ErrorCode::PeerFailed.because(format!(
            "The Pi at {} is gone. Pick another with :VantageAdjacent, or restart Neovim or the daemon to look again.",
            socket.display()
        ))
    })
}

fn no_pi_error(root: &Path, settings: &Settings) -> Problem {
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
