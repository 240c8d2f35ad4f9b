//! What commands take and what they give.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandArgs {
    /// Outranks `commands.<name>.runtime`.
    pub runtime: Option<Runtime>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    /// With tools and the session's history.
    #[default]
    Agent,
    /// One call, with neither.
    Completion,
}

/// What a completed run gives. The command decides which.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum RunResult {
    /// Of `chat`, `explain`, `question`, and `edit` with the agent runtime: the model's last message.
    Answer { markdown: String },
    /// Of `insert`, `rewrite`, and `edit` with the completion runtime.
    Edited {
        #[schema(value_type = String)]
        path: PathBuf,
        /// How many replacements were made. None means that the model saw nothing to change.
        applied: usize,
        /// Why each of the others was not.
        skipped: Vec<String>,
    },
}
