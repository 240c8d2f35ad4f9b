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
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// Refuse with `busy` instead of interrupting runs.
    pub if_idle: bool,
}
