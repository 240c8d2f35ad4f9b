//! The routes that the served tools come from.

use std::path::PathBuf;

use serde_json::{Map, Value};
use vantage_protocol::{ApprovalMode, Env, GuestCall, Problem, ServedTools, ToolAnswer};

use crate::client::{Client, Dialer, fetch, segment};

pub enum Source {
    /// For an agent that the user started.
    Workspace { dialer: Dialer, folder: PathBuf, approval: Option<ApprovalMode> },
    /// For an agent that a run started. No run outlives its daemon, so none is started.
    Run { client: Client, id: String },
}

impl Source {
    pub async fn list(&self) -> Result<ServedTools, Problem> {
        let request = match self {
            Self::Workspace { dialer, .. } => dialer.connect().await?.get("/v1/guest/tools"),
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
            Self::Workspace { dialer, folder, approval } => {
                let call = GuestCall { tool, arguments, guest, approval: *approval, env: Some(Env::current()) };
                dialer.connect().await?.post("/v1/guest/calls", &call).query(&[("workspace", folder)])
            }
            Self::Run { client, id } => {
                client.post(&format!("/v1/runs/{}/tools/{}", segment(id), segment(&tool)), &arguments)
            }
        };
        fetch(request).await
    }
}
