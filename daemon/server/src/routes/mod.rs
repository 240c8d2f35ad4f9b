//! The HTTP routes, in one file for each feature. A route only converts the request and the response. Other crates do
//! the work.

pub mod acp;
pub mod actions;
pub mod annotations;
pub mod approvals;
pub mod backup;
pub mod board;
pub mod branches;
pub mod buddy;
pub mod changes;
pub mod code;
pub mod daemon;
pub mod forks;
pub mod history;
pub mod jobs;
pub mod mcp_client;
pub mod mcp_server;
pub mod models;
pub mod monitor;
pub mod prompt_input;
pub mod prompts;
pub mod review;
mod run_reply;
pub mod runs;
pub mod secrets;
pub mod sessions;
mod table;
pub mod tasks;
pub mod threads;
pub mod tours;
pub mod trust;
pub mod usage;
pub mod workspace_changes;
pub mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::Agent;
use vantage_protocol::Problem;
use vantage_workspace::{Editor, Workspace};

pub(crate) use self::table::routes;
pub use self::table::{BoxedHandler, Route, Routes};
use crate::features::AppState;

pub type Daemon = State<Arc<Agent>>;
/// The state for a route that needs a feature's own state besides the agent.
pub type App = State<AppState>;
/// The editor that sent the request. It is `None` unless the request came over a WebSocket.
pub type Sender = Option<Extension<Arc<dyn Editor>>>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InWorkspace {
    /// An absolute folder. The workspace is the top of its git repository, or else `cwd`, or else the folder itself.
    #[param(value_type = String)]
    workspace: PathBuf,
    /// The editor's current folder. Send it when `workspace` is the folder of a buffer.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
}

impl InWorkspace {
    pub fn root(&self) -> Result<PathBuf, Problem> {
        vantage_workspace::root_of(&self.workspace, self.cwd.as_deref())
    }

    /// Returns the workspace as `editor` sees it, with that editor's unsaved text.
    pub fn open(&self, editor: Sender) -> Result<Workspace, Problem> {
        Ok(Workspace::new(self.root()?, editor.map(|editor| editor.0)))
    }
}
