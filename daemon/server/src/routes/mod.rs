//! The routes. Each only translates: the work is the agent's.

pub mod daemon;
pub mod runs;
pub mod sessions;

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use vantage_agent::Agent;
use vantage_protocol::Problem;

pub type Routes = OpenApiRouter<Arc<Agent>>;
pub type Daemon = State<Arc<Agent>>;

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
