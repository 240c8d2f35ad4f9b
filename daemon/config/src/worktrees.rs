//! Settings for the worktrees in which conversations can work.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeSettings {
    /// A shell command that makes a new worktree ready, such as `npm ci`. It runs there, outside the sandbox.
    pub setup: Option<String>,
    /// How many seconds `setup` may take.
    pub setup_timeout: u64,
    /// A worktree whose changes are all applied or committed is removed after this many days without use.
    pub keep_days: u32,
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        Self { setup: None, setup_timeout: 600, keep_days: 7 }
    }
}
