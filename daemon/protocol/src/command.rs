//! What commands take and what they give.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Annotation, AnnotationScope, DiffTour, Lens, Review, Tour};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandArgs {
    /// Outranks `commands.<name>.runtime`.
    pub runtime: Option<Runtime>,
    /// For the review commands.
    pub lens: Option<Lens>,
    /// For `annotate`.
    pub scope: Option<AnnotationScope>,
    /// For `annotate`: the most annotations to give.
    pub max: Option<usize>,
    /// For `annotate`: the code is only a copy of its file, such as an old version, so nothing is stored.
    pub transient: bool,
    /// For `diff_tour`: a git ref. With neither this nor `target`, the model takes them from the prompt, and by default
    /// compares `HEAD` with the working tree. For `review`: a ref, `A..B`, or `A...B` to start from the merge base.
    pub base: Option<String>,
    /// For `diff_tour` and `review`: a git ref, or `WORKTREE`. For `review` also `STAGED`.
    pub target: Option<String>,
    /// For `review`: a number, URL or branch, as `gh` takes them. Empty for the current branch's.
    pub pull_request: Option<String>,
    /// An action that the client defines itself. Once the request is shaped, the action that it runs, if any.
    pub action: Option<crate::Action>,
    /// A `/name` at the start of the prompt is neither run as an action nor refused.
    pub verbatim: bool,
    /// No action applies, not even a default one. Only the daemon sets this.
    #[serde(skip)]
    pub no_action: bool,
    /// For the review commands: the adjacent agent's conversation to go on from.
    pub adjacent: Option<crate::AdjacentChoice>,
    /// For `compact`.
    pub shrink: Shrink,
}

/// How to make room in a conversation's requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shrink {
    /// A summary takes the place of the history.
    #[default]
    Summary,
    /// Placeholders take the place of tool results.
    Tools,
    /// The model starts afresh.
    All,
}

impl Shrink {
    /// Stands in for the blank prompt of a `compact` run.
    pub const PROMPT: &str = "/compact";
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
        /// Of `insert`: where its text starts and ends, each as a line from 1 and the bytes before it in that line.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        inserted: Option<[[usize; 2]; 2]>,
    },
    /// Of `annotate`. Here and below, `skipped` says what was wrong with each location that could not be found.
    Annotated { annotations: Vec<Annotation>, skipped: Vec<String> },
    /// Of `search`.
    Found { matches: Tour, skipped: Vec<String> },
    /// Of `walkthrough`. Unless it has no stops, it is in `.vantage/walkthrough.json` too.
    Walked { walkthrough: Tour, skipped: Vec<String> },
    /// Of `diff_tour`. Unless it has no stops, it is in `.vantage/diff-tour.json` too.
    Toured { diff_tour: DiffTour, skipped: Vec<String> },
    /// Of `review`. It is the workspace's latest now.
    Reviewed { review: Box<Review> },
}
