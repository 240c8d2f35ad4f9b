//! Pull requests: reading their comments, and posting a review.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Env, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PullRequestLink {
    pub number: u64,
    pub url: String,
    pub title: String,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestCall {
    /// A number, a URL or a branch. An empty string means the current branch's pull request. By default, this is the
    /// pull request of the latest review, or else of the current branch.
    pub pull_request: Option<String>,
    /// For posting: the `digest` of the draft that the user has seen. If the draft has changed since, nothing is posted.
    pub digest: Option<String>,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportedComments {
    pub pull_request: PullRequestLink,
    /// The number of comments that were new.
    pub count: usize,
}

/// What is posted to a pull request, as one review. It has nothing that was posted before.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReviewDraft {
    pub pull_request: PullRequestLink,
    /// The review's own text, in Markdown. It is empty if there is nothing to post.
    pub body: String,
    pub comments: Vec<DraftComment>,
    /// One explanation for each comment that is not posted.
    pub held_back: Vec<String>,
    pub digest: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DraftComment {
    pub path: String,
    pub side: Side,
    /// The first line. It differs from `line` for a suggestion that replaces several lines.
    pub start_line: usize,
    pub line: usize,
    /// The forge's id of the comment that this one answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_reply_to: Option<String>,
    /// Markdown.
    pub body: String,
}
