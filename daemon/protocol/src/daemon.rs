//! The daemon's status, its diagnosis and its shutdown request.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Env, ErrorCode, Usage};

/// The protocol version. Raise it whenever a client and a daemon of different builds could misunderstand each other.
pub const PROTOCOL: u32 = 1;

/// The start of the line that the daemon writes to stderr once it accepts requests.
pub const READY: &str = "Listening on ";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub version: String,
    pub protocol: u32,
    pub pid: u32,
    /// The number of queued and active runs.
    pub active_runs: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<DaemonProgram>,
}

/// Lets a client tell whether its own program is newer than a daemon with the same version number.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct DaemonProgram {
    /// When the program's file was installed, in milliseconds since the Unix epoch.
    pub installed_at: i64,
    /// A client started the daemon. Clients never replace a daemon that runs in the foreground.
    pub detached: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub items: Vec<Checkup>,
}

/// The result of one check.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Checkup {
    pub topic: String,
    pub state: CheckupState,
    /// A message for the user. If there is a problem, it says how to fix it.
    pub detail: String,
    /// How long a step of the live check took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// The tokens that a step of the live check used, if the provider reported them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The cost of a step of the live check in US dollars, if the price is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The error that ended the live check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<ErrorCode>,
}

/// A request to test a model against its provider.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LiveCheck {
    /// `provider/model`, or a preset's name. The default is the chat's model.
    pub model: Option<String>,
    /// The project whose settings and tools apply.
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckupState {
    Ok,
    Warning,
    Error,
}

impl CheckupState {
    pub fn of(self, topic: &str, detail: impl Into<String>) -> Checkup {
        Checkup {
            topic: topic.into(),
            state: self,
            detail: detail.into(),
            duration_ms: None,
            usage: None,
            cost: None,
            code: None,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// Fail with `busy` instead of interrupting runs.
    pub if_idle: bool,
}
