//! Lists and calls the MCP server's tools through the daemon's routes.

use std::path::PathBuf;

use serde_json::{Map, Value};
use vantage_protocol::{ApprovalMode, Env, GuestCall, Problem, ServedTools, ToolAnswer};

use crate::client::{Client, fetch, segment};
use crate::launch::Connector;

pub enum Source {
    /// The workspace's tools, for an agent that the user started.
    Workspace { connector: Connector, folder: PathBuf, approval: Option<ApprovalMode> },
    /// A run's tools, for an agent that the run started. This never starts a daemon, because a run ends with its
    /// daemon.
    Run { client: Client, id: String },
}

impl Source {
    pub async fn list(&self) -> Result<ServedTools, Problem> {
        let request = match self {
            Self::Workspace { connector, .. } => connector.connect().await?.get("/v1/guest/tools"),
            Self::Run { client, id } => client.get(&format!("/v1/runs/{}/tools", segment(id))),
        };
        fetch(request).await
    }

    pub async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
        guest: Option<String>,
    ) -> Result<ToolAnswer, Problem> {
        let request = match self {
            Self::Workspace { connector, folder, approval } => {
                let call = GuestCall { tool, arguments, guest, approval: *approval, env: Some(Env::current()) };
                connector.connect().await?.post("/v1/guest/calls", &call).query(&[("workspace", folder)])
            }
            Self::Run { client, id } => {
                client.post(&format!("/v1/runs/{}/tools/{}", segment(id), segment(&tool)), &arguments)
            }
        };
        fetch(request).await
    }
}
