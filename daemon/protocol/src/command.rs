//! The arguments and results of commands.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Annotation, AnnotationScope, DiffTour, Lens, Review, Tour};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandArgs {
    /// Overrides `commands.<name>.runtime`.
    pub runtime: Option<Runtime>,
    /// For the review commands: what the model should pay attention to.
    pub lens: Option<Lens>,
    /// For `annotate`: whether a range or the whole buffer is annotated.
    pub scope: Option<AnnotationScope>,
    /// For `annotate`: the maximum number of annotations.
    pub max: Option<usize>,
    /// For `annotate`: the code is a copy of its file, such as an old version, so the annotations are not stored.
    pub transient: bool,
    /// For `diff_tour`: a git ref. If both `base` and `target` are absent, the model takes them from the prompt, and by
    /// default compares `HEAD` with the working tree. For `review`: a ref, `A..B`, or `A...B` to start from the merge
    /// base.
    pub base: Option<String>,
    /// For `diff_tour` and `review`: a git ref or `WORKTREE`. `review` also accepts `STAGED`.
    pub target: Option<String>,
    /// For `review`: a pull request's number, URL or branch. An empty string means the current branch's pull request.
    pub pull_request: Option<String>,
    /// For `review`: one commit, which is compared with its first parent.
    pub commit: Option<String>,
    /// For `review`: only these files and folders are reviewed. Each is absolute, or relative to the workspace.
    pub paths: Vec<String>,
    /// For `review`: reviews the whole change, even the parts that an earlier review has seen.
    pub full: bool,
    /// For `review`: the second pass may write tests, and run them in the sandbox on a copy of the code.
    pub prove: bool,
    /// An action that the client defines itself. After the daemon has preprocessed the request, this holds the action
    /// to run, if any.
    pub action: Option<crate::Action>,
    /// Treats a `/name` at the start of the prompt as plain text.
    pub verbatim: bool,
    /// The user has typed the prompt into an input. If it starts with `!`, the rest then runs as their own shell command.
    /// Never set this for text from a file, a pipe or a program.
    pub typed: bool,
    /// For `chat`: approves the conversation's plan, and starts the work. The prompt is blank, or is the plan as the
    /// user has edited it.
    pub approve_plan: bool,
    /// No action applies, not even a default one. Only the daemon sets this.
    #[serde(skip)]
    pub no_action: bool,
    /// For `answer` and `round`: the threads that the run works on. Only the daemon sets this.
    #[serde(skip)]
    pub threads: Vec<crate::ThreadId>,
    /// For the review commands: another agent's conversation to continue from.
    pub adjacent: Option<crate::AdjacentChoice>,
    /// For `compact`: how to shorten the history.
    pub shrink: Shrink,
}

/// How to shorten the history that is sent to the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shrink {
    /// A summary replaces the history.
    #[default]
    Summary,
    /// Placeholders replace the tool results.
    Tools,
    /// The model gets none of the history.
    All,
}

impl Shrink {
    /// The prompt that is stored for a `compact` run whose own prompt is blank.
    pub const PROMPT: &str = "/compact";
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    /// The model has tools and the session's history.
    #[default]
    Agent,
    /// The model gets one request, with no tools and no history.
    Completion,
}

/// The result of a completed run. Its type depends on the command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum RunResult {
    /// The model's last message. This is the result of `chat`, `explain`, `question`, and `edit` with the agent
    /// runtime.
    Answer { markdown: String },
    /// The result of `insert`, `rewrite`, and `edit` with the completion runtime.
    Edited {
        #[schema(value_type = String)]
        path: PathBuf,
        /// The number of replacements that were made. Zero means that the model found nothing to change.
        applied: usize,
        /// Why each of the other replacements was not made.
        skipped: Vec<String>,
        /// For `insert`: the start and the end of the new text. Each is a line number from 1 and a byte offset in that
        /// line.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        inserted: Option<[[usize; 2]; 2]>,
    },
    /// The result of `annotate`. In this and the following results, `skipped` explains each location that could not be
    /// found.
    Annotated { annotations: Vec<Annotation>, skipped: Vec<String> },
    /// The result of `search`.
    Found { matches: Tour, skipped: Vec<String> },
    /// The result of `walkthrough`. If it has stops, it is also saved in `.vantage/walkthrough.json`.
    Walked { walkthrough: Tour, skipped: Vec<String> },
    /// The result of `diff_tour`. If it has stops, it is also saved in `.vantage/diff-tour.json`.
    Toured { diff_tour: DiffTour, skipped: Vec<String> },
    /// The result of `review`. It becomes the workspace's latest review.
    Reviewed { review: Box<Review> },
}
