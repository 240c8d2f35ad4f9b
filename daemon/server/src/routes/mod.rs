//! The routes. Each only translates: the work is the agent's.

pub mod acp;
pub mod actions;
pub mod adjacent;
pub mod annotations;
pub mod approvals;
pub mod audit;
pub mod backup;
pub mod branches;
pub mod buddy;
pub mod changes;
pub mod composing;
pub mod daemon;
pub mod guest;
pub mod mcp;
pub mod models;
pub mod monitor;
pub mod prompts;
pub mod runs;
pub mod search;
pub mod sessions;
mod table;
pub mod tasks;
pub mod tours;
pub mod trust;
pub mod usage;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::Agent;
use vantage_protocol::Problem;
use vantage_workspace::Editor;

pub(crate) use self::table::routes;
pub use self::table::{Route, Routes};
use crate::features::AppState;

pub type Daemon = State<Arc<Agent>>;
/// For a route that also needs the state of a feature.
pub type App = State<AppState>;
/// There for a request that came over a WebSocket.
pub type Sender = Option<Extension<Arc<dyn Editor>>>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InWorkspace {
    /// An absolute folder. The workspace is its git top level, or else `cwd`, or else the folder itself.
    #[param(value_type = String)]
    workspace: PathBuf,
    /// An editor's current folder, when `workspace` is that of a buffer.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
}

impl InWorkspace {
    pub fn root(&self) -> Result<PathBuf, Problem> {
        vantage_workspace::root_of(&self.workspace, self.cwd.as_deref())
    }
}
