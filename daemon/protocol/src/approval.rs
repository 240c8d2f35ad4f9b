//! What the user is asked before a tool runs, and what a project may do without asking.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ApprovalId, RunId, SessionId};

/// A tool call that waits for an answer. Any client may give it, and the first wins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub run: RunId,
    pub session: SessionId,
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The start of the prompt that led to it.
    pub conversation: String,
    pub tool: String,
    /// The id of the call, if the conversation's own model made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// The call in one line, with real paths.
    pub title: String,
    /// Why it needs a yes.
    pub reason: String,
    pub risk: Risk,
    /// What it would change, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The rule that `always` saves for this project. Absent when no rule could cover the call; `always` then allows
    /// it once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Present when this is a question and no request for permission: `title` is the question. Answer `allow` with a
    /// choice or any text as `reason`, or `deny` to give no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Safe,
    Info,
    /// Set by a rule, it asks whatever else would allow the call.
    Warn,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Approvals {
    /// Oldest first.
    pub items: Vec<Approval>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub decision: Decision,
    /// The model sees it, and goes on. A denial with no reason ends the run, unless `auto_continue` is set.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Always,
    Deny,
}

/// What a project's own files ask for, and what the user has granted it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Trust {
    #[schema(value_type = String)]
    pub config_file: PathBuf,
    /// One line for each setting that has no effect without trust.
    pub grants: Vec<String>,
    /// Names exactly those settings. Absent if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub trusted: bool,
    /// What `always` has saved here.
    pub saved_rules: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantTrust {
    /// Of the settings that the user was shown. If they have changed since, nothing is trusted.
    pub digest: String,
}
