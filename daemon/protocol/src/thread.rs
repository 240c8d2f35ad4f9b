//! Threads: messages about lines of a file or about the workspace, with a status.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{CommandArgs, Env, Fix, LineRange, RunId, SessionId, Severity, Side};

/// Identifies a thread. An annotation's id is the same number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String)]
pub struct ThreadId(pub i64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Thread {
    pub id: ThreadId,
    pub kind: ThreadKind,
    pub status: ThreadStatus,
    pub group: ThreadGroup,
    /// A finding's title, or the start of the first message.
    pub title: String,
    /// The path, relative to the workspace. Absent for a thread about the whole workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The first line, from 1, in the requesting editor's buffer or else in the file on disk. For a stale thread, this is
    /// where the lines used to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line: Option<usize>,
    /// The working tree does not have the thread's lines or its file. They may come back, as after a switch of branch.
    pub stale: bool,
    /// The lines have been edited since the thread began.
    pub changed: bool,
    /// The code as it was when the thread began. Present if the thread is stale, or if its lines have been edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// Absent if the thread is about the working tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<ThreadVersion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<FindingDetails>,
    /// The id of the pull request's thread at its forge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forge_id: Option<String>,
    /// The conversation of the run that works on the thread, or that last did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    pub messages: Vec<ThreadMessage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadKind {
    Question,
    /// A change request.
    Request,
    Annotation,
    Finding,
    /// A comment of a pull request, or the user's own comment for one.
    Comment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadStatus {
    Open,
    /// The request waits for the next round.
    Pending,
    /// A run works on the thread.
    Sent,
    Answered,
    /// The question got no answer. The last message says why.
    Failed,
    Done,
    Declined,
    /// The model needs the user's answer before it can make the change.
    NeedsAnswer,
    /// A later review has found that the problem is gone.
    Fixed,
    Resolved,
    Dismissed,
}

/// What a thread needs next. Lists show the groups in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadGroup {
    NeedsYou,
    /// An answer or a change is ready to be read.
    Answered,
    Pending,
    Working,
    Notes,
    Closed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ThreadMessage {
    pub role: Role,
    /// The name of the model, the agent or the other person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// Markdown.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub created_at: Option<Timestamp>,
    /// The id of the pull request's comment at its forge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forge_id: Option<String>,
    /// The conversation that has this message. Deleting that conversation deletes the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The user wrote the message to a model, and not to the people of a pull request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub to_model: bool,
    /// Present while the message of a request has not come back from a round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    /// Present if the message reports on a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<RequestOutcome>,
    /// What this message's round changed for the request. Earlier rounds' changes are not included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<ThreadHunk>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    /// A model or an agent.
    Model,
    /// Another person, such as a reviewer of a pull request.
    Other,
    /// Vantage itself, for example to say why a run failed.
    Notice,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Queued,
    Sent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestOutcome {
    Done,
    Declined,
    #[serde(alias = "needs_input")]
    NeedsAnswer,
}

/// A record of lines that a round changed. `/v1/changes` has the hunks that can still be accepted or rejected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ThreadHunk {
    /// The path, relative to the workspace.
    pub path: String,
    /// The first changed line at the end of the round, from 1.
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// Describes a change that `removed` and `added` do not show in full, such as a rename or a very long hunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A version of a file other than the working tree's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ThreadVersion {
    /// The ref as the user knows it, such as `main`.
    pub label: String,
    pub commit: String,
    /// Lines of the left side are old code, so they are never looked up in the working tree.
    pub side: Side,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingDetails {
    /// The finding's id in its review.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
    pub severity: Severity,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// Whether a second pass has confirmed the finding. Absent if there was no second pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// The output of a test that fails because of the problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ThreadList {
    /// The workspace's root.
    #[schema(value_type = String)]
    pub root: PathBuf,
    /// The threads, oldest first.
    pub items: Vec<Thread>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewThread {
    /// `question`, `request` or `comment`.
    pub kind: ThreadKind,
    pub text: String,
    /// A file of the workspace, as an absolute or a relative path. If absent, the thread is about the workspace.
    pub path: Option<String>,
    /// If absent, the thread is about the whole file.
    pub range: Option<LineRange>,
    /// The whole text that `range` refers to. If absent, the daemon reads the file.
    pub source: Option<String>,
    /// The version that `source` is of, if that is not the working tree.
    pub version: Option<ThreadVersion>,
    /// For a question: the model also gets the conversation that wrote the first line of `range`.
    #[serde(default)]
    pub blame: bool,
    /// For a question: with `false`, no model is called, and the question waits for an agent that uses `vantage mcp`.
    pub answer: Option<bool>,
    /// This field and the following ones are those of `/v1/runs`. They apply to the run that answers.
    #[serde(default)]
    pub args: CommandArgs,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThreadReply {
    /// A blank text sends the user's last message again, if that message got no answer.
    pub text: String,
    /// Whether a model answers now. By default it does, except that a reply to a request waits for the next round, and a
    /// reply to a comment is only stored.
    pub answer: Option<bool>,
    /// This field and the following ones are those of `/v1/runs`. They apply to the run that answers.
    pub args: CommandArgs,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeRequest {
    /// What to change. It may be blank if the thread already says so.
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeletedThreads {
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum ThreadEvent {
    /// Sent when the stream opens, and after each change to any thread.
    #[serde(rename = "threads.changed")]
    Changed {
        /// The real paths of all files that have a thread that is not closed.
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
}

/// The run that wrote a line.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Blame {
    pub session: SessionId,
    pub run: RunId,
    pub prompt: String,
    /// The conversation's title.
    pub title: String,
    /// When the run began.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// The model that answered last in the run, as `provider/model`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The last text that the model wrote in the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

impl Thread {
    /// Returns a label such as `src/main.rs:10-20`.
    pub fn location(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(match self.line.zip(self.end_line) {
            Some((start, end)) if start < end => format!("{path}:{start}-{end}"),
            Some((line, _)) => format!("{path}:{line}"),
            None => path.clone(),
        })
    }
}

impl ThreadKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Question => "question",
            Self::Request => "request",
            Self::Annotation => "annotation",
            Self::Finding => "finding",
            Self::Comment => "comment",
        }
    }
}

impl ThreadStatus {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Fixed | Self::Resolved | Self::Dismissed)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Pending => "pending",
            Self::Sent => "sent",
            Self::Answered => "answered",
            Self::Failed => "failed",
            Self::Done => "done",
            Self::Declined => "declined",
            Self::NeedsAnswer => "needs an answer",
            Self::Fixed => "fixed",
            Self::Resolved => "resolved",
            Self::Dismissed => "dismissed",
        }
    }
}

impl From<RequestOutcome> for ThreadStatus {
    fn from(outcome: RequestOutcome) -> Self {
        match outcome {
            RequestOutcome::Done => Self::Done,
            RequestOutcome::Declined => Self::Declined,
            RequestOutcome::NeedsAnswer => Self::NeedsAnswer,
        }
    }
}

impl ThreadMessage {
    /// Creates a message with the present time.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            author: None,
            text: text.into(),
            created_at: Some(Timestamp::now()),
            forge_id: None,
            session: None,
            run: None,
            to_model: false,
            delivery: None,
            outcome: None,
            hunks: Vec::new(),
        }
    }
}

impl ThreadVersion {
    /// Names the version for a model.
    pub fn describe(&self) -> String {
        let side = if self.side == Side::Left { "old" } else { "new" };
        format!("the {side} side of a diff: the file at `{}`, commit {}", self.label, self.commit)
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ThreadId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_start_matches('#').parse();
        number.map(Self).map_err(|_| format!("`{text}` is not a thread's id, which is a number such as 12"))
    }
}

impl Serialize for ThreadId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ThreadId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
