//! The daemon's own state, and how it is stopped.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Raised whenever a client and a daemon of different builds could misunderstand each other.
pub const PROTOCOL: u32 = 1;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub version: String,
    pub protocol: u32,
    pub pid: u32,
    /// Runs that are queued or under way.
    pub active_runs: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<DaemonProgram>,
}

/// What a client needs in order to tell whether it is newer than a daemon of its own version.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct DaemonProgram {
    /// When the program's file was put in its place, in milliseconds since 1970.
    pub installed_at: i64,
    /// A client started it. One that runs in the foreground is left to whoever runs it.
    pub detached: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub items: Vec<Checkup>,
}

/// One thing that was looked at.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Checkup {
    pub topic: String,
    pub state: CheckupState,
    /// For the user. Unless all is well, it says how to mend it.
    pub detail: String,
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
        Checkup { topic: topic.into(), state: self, detail: detail.into() }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// Refuse with `busy` instead of interrupting runs.
    pub if_idle: bool,
}
