//! Approvals, which ask the user before a tool runs, and trust, which lets a project's settings take effect.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ApprovalId, RunId, SessionId};

/// A tool call that waits for an answer. Any client may answer, and the first answer counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub run: RunId,
    pub session: SessionId,
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The start of the prompt that led to the call.
    pub conversation: String,
    /// The name of the sub-agent that has made the call. `conversation` is then the start of the sub-agent's prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sub_agent: Option<String>,
    pub tool: String,
    /// The id of the tool call, if the conversation's own model made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// A one-line description of the call, with symbolic links resolved.
    pub title: String,
    /// Why the call needs approval.
    pub reason: String,
    pub risk: Risk,
    /// What the call would change, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The rule that the decision `always` saves for this project. If no rule can cover the call, this is absent and
    /// `always` allows the call once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// What `rule` allows, in words that complete "always allow". Present whenever `rule` is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always_allows: Option<String>,
    /// What the decision `conversation` allows for the rest of the conversation, such as "edits and confined commands".
    /// That decision sets the approval mode `edits`. If this is absent, `conversation` allows the call once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation_allows: Option<String>,
    /// Advice on how to be asked less often. The daemon gives each piece of advice once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Present when the model asks a question instead of permission. `title` is then the question. To answer, send
    /// `allow` with a choice or any text as `reason`. To give no answer, send `deny`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Safe,
    Info,
    /// When a rule sets this risk, the call always needs approval, even if something else allows it.
    Warn,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Approvals {
    /// The pending approvals, oldest first.
    pub items: Vec<Approval>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub decision: Decision,
    /// A message for the model, which then continues. A denial without a reason ends the run, unless `auto_continue` is
    /// set.
    pub reason: Option<String>,
}

/// Text that the user typed while an approval waited.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TypedReply {
    /// For a question: the number of a choice, or an answer in words. For a tool call: `y`, `yes`, `n`, `no`, `a`,
    /// `always`, `c`, `e` or `conversation`.
    pub text: String,
    /// Any other text denies a tool call, and the model gets it as the reason. By default, such text is no answer.
    #[serde(default)]
    pub other_text_denies: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplyOutcome {
    /// Absent if the text was no answer. The approval then still waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Always,
    Conversation,
    Deny,
}

/// What a project's files ask for, and what the user has granted the project.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Trust {
    #[schema(value_type = String)]
    pub config_file: PathBuf,
    /// One line for each setting that has no effect without trust.
    pub grants: Vec<String>,
    /// A digest that identifies exactly the settings in `grants`. Absent if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub trusted: bool,
    /// The rules that the decision `always` has saved for this project.
    pub saved_rules: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantTrust {
    /// The digest of the settings that the user was shown. If the settings have changed since, nothing is trusted.
    pub digest: String,
}
