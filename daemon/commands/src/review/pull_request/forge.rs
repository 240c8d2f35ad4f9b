//! The one interface to a forge, which is a service that hosts pull requests.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use vantage_protocol::{ErrorCode, Problem, PullRequestLink, ReviewDraft, Side};

/// A list with more pages is refused. Reading only a part of it could make a post repeat itself.
pub const PAGE_LIMIT: usize = 200;

pub type ForgeResult<T> = Result<T, ForgeError>;

#[async_trait]
pub trait Forge: Send + Sync {
    /// `name` is a number, a URL or a branch. An empty name means the current branch.
    async fn pull_request(&self, name: &str) -> ForgeResult<PullRequest>;
    /// The settings with which git logs in.
    fn git_settings(&self) -> Vec<(String, String)>;
    /// The account that posts, if the forge tells.
    async fn login(&self, pull_request: &PullRequest) -> Option<String>;
    /// All comments and the texts of all reviews. A reply comes after the comment that it answers.
    async fn comments(&self, pull_request: &PullRequest) -> ForgeResult<Vec<RemoteComment>>;
    async fn post(&self, pull_request: &PullRequest, draft: &ReviewDraft) -> ForgeResult<()>;
    /// Whether the author can apply a `suggestion` block.
    fn has_suggestions(&self) -> bool;
    /// Whether a comment can be on several lines.
    fn has_ranges(&self) -> bool;
    /// Whether a reply names the comment that it answers. Otherwise a reply is a comment on the same line.
    fn has_replies(&self) -> bool;
}

pub struct PullRequest {
    pub link: PullRequestLink,
    pub body: String,
    /// The address of its git repository.
    pub remote: String,
    pub base_branch: String,
    /// The hashes of the base branch and of the pull request's latest commit.
    pub base: String,
    pub head: String,
}

pub struct RemoteComment {
    /// Unique in its pull request. For a comment on a line, this is the forge's own number.
    pub id: String,
    pub author: String,
    pub body: String,
    pub created_at: Option<Timestamp>,
    /// Absent for a comment on the whole pull request.
    pub place: Option<CommentPlace>,
    /// The id of the first comment of the thread that this comment answers.
    pub in_reply_to: Option<String>,
    pub is_resolved: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CommentPlace {
    pub path: String,
    pub side: Side,
    /// The line may be that of an earlier commit. It is 0 for a comment on the whole file.
    pub line: usize,
    /// The text of that line. It is empty if the forge does not give it.
    pub anchor: String,
}

pub struct ForgeError {
    pub cause: String,
    /// The forge has refused the request's content, with the status 422.
    pub is_invalid: bool,
    /// A reply has failed. The rest of the review, and the replies before this one, have been posted.
    pub is_of_reply: bool,
}

/// A comment on the whole pull request, or the text of a review. GitHub and Gitea have the same fields for these.
#[derive(Deserialize)]
pub struct Text {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub created_at: Option<Timestamp>,
    pub submitted_at: Option<Timestamp>,
    #[serde(default)]
    pub state: String,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

impl Text {
    /// A review that its author has not submitted yet.
    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    /// Each kind of comment has numbers of its own, so the id starts with `prefix`.
    pub fn into_comment(self, prefix: &str) -> RemoteComment {
        RemoteComment {
            id: format!("{prefix}{}", self.id),
            author: self.user.map_or_else(|| "ghost".into(), |user| user.login),
            body: self.body.unwrap_or_default().replace("\r\n", "\n"),
            created_at: self.created_at.or(self.submitted_at),
            place: None,
            in_reply_to: None,
            is_resolved: false,
        }
    }
}

/// The text of the line that a comment is on. A forge ends the comment's piece of the diff with that line.
pub fn anchor_in(diff_hunk: &str) -> String {
    let last = diff_hunk.lines().rfind(|line| !line.starts_with('\\'));
    last.and_then(|line| line.strip_prefix([' ', '+', '-'])).unwrap_or_default().trim().into()
}

pub fn too_many_pages() -> ForgeError {
    format!("a list has more than {PAGE_LIMIT} pages").into()
}

impl<T: Into<String>> From<T> for ForgeError {
    fn from(cause: T) -> Self {
        Self { cause: cause.into(), is_invalid: false, is_of_reply: false }
    }
}

impl ForgeError {
    pub fn into_problem(self, action: &str) -> Problem {
        ErrorCode::InvalidRequest.because(format!("Cannot {action}: {}.", self.cause.trim_end_matches('.')))
    }
}
