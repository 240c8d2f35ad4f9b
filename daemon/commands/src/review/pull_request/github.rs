//! GitHub, by way of the `gh` program. That program has the user's logins, and knows which host each is for.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use vantage_protocol::{DraftComment, PullRequestLink, ReviewDraft, Side};

use super::forge::*;
use super::markers::{self, Marker};

const PER_PAGE: usize = 100;
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct GitHub {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    number: u64,
    url: String,
    #[serde(default)]
    title: String,
    #[serde(default)]
    body: String,
    base_ref_name: String,
    base_ref_oid: String,
    head_ref_oid: String,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    text: Text,
    path: String,
    side: Option<String>,
    /// Absent once the line has changed.
    line: Option<usize>,
    original_line: Option<usize>,
    subject_type: Option<String>,
    #[serde(default)]
    diff_hunk: String,
    in_reply_to_id: Option<u64>,
    pull_request_review_id: Option<u64>,
}

#[async_trait]
impl Forge for GitHub {
    async fn pull_request(&self, name: &str) -> ForgeResult<PullRequest> {
        let mut arguments =
            vec!["pr", "view", "--json", "number,url,title,body,baseRefName,baseRefOid,headRefOid", "--"];
        arguments.extend((!name.is_empty()).then_some(name));
        let view = self.run(&arguments, None).await.map_err(|mut error| {
            if error.cause.contains("known GitHub host") || error.cause.contains("did not start") {
                error.cause +=
                    ". For Gitea or Forgejo, name the server under `[forges]` in your settings, or in GITEA_URL";
            }
            error
        });
        let View { number, url, title, body, base_ref_name, base_ref_oid, head_ref_oid } = view?;
        let (remote, _) = url.rsplit_once("/pull/").ok_or_else(|| format!("{url} is not the URL of a pull request"))?;
        Ok(PullRequest {
            remote: remote.into(),
            link: PullRequestLink { number, url, title },
            body,
            base_branch: base_ref_name,
            base: base_ref_oid,
            head: head_ref_oid,
        })
    }

    fn git_settings(&self) -> Vec<(String, String)> {
        ["", "!gh auth git-credential"].map(|helper| ("credential.helper".into(), helper.into())).into()
    }

    async fn login(&self, pull_request: &PullRequest) -> Option<String> {
        let (host, _) = locate(pull_request).ok()?;
        if let Ok(User { login }) = self.run(&["api", "--hostname", &host, "user"], None).await {
            return Some(login);
        }
        // The token of an app, such as that of a workflow, may not ask for `user`.
        let query = json!({ "query": "{ viewer { login } }" });
        let answer: Value = self.run(&["api", "--hostname", &host, "graphql"], Some(query)).await.ok()?;
        Some(format!("{}[bot]", answer["data"]["viewer"]["login"].as_str()?.trim_end_matches("[bot]")))
    }

    async fn comments(&self, pull_request: &PullRequest) -> ForgeResult<Vec<RemoteComment>> {
        let (on_lines, reviews, general) = tokio::try_join!(
            self.list::<LineComment>(pull_request, "pulls", "comments"),
            self.list::<Text>(pull_request, "pulls", "reviews"),
            self.list::<Text>(pull_request, "issues", "comments"),
        )?;
        let pending: HashSet<_> = reviews.iter().filter(|review| review.is_pending()).map(|review| review.id).collect();
        let mut comments = Vec::new();
        for comment in
            on_lines.into_iter().filter(|it| it.pull_request_review_id.is_none_or(|id| !pending.contains(&id)))
        {
            let LineComment { text, path, side, line, original_line, subject_type, diff_hunk, in_reply_to_id, .. } =
                comment;
            let side = if side.as_deref() == Some("LEFT") { Side::Left } else { Side::Right };
            let line = line.or(original_line).filter(|_| subject_type.as_deref() != Some("file")).unwrap_or(0);
            comments.push(RemoteComment {
                place: Some(CommentPlace { path, side, line, anchor: anchor_in(&diff_hunk) }),
                in_reply_to: in_reply_to_id.map(|id| id.to_string()),
                ..text.into_comment("")
            });
        }
        comments.extend(reviews.into_iter().filter(|it| !it.is_pending()).map(|review| review.into_comment("review-")));
        comments.extend(general.into_iter().map(|comment| comment.into_comment("comment-")));
        Ok(comments)
    }

    /// A review cannot hold replies, so each reply is a request of its own.
    async fn post(&self, pull_request: &PullRequest, draft: &ReviewDraft) -> ForgeResult<()> {
        let (host, repository) = locate(pull_request)?;
        let send = async |rest: &str, body: Value| {
            let path = format!("{repository}/pulls/{}/{rest}", pull_request.link.number);
            self.run::<Value>(&["api", "--hostname", &host, &path], Some(body)).await
        };
        let comments: Vec<_> =
            draft.comments.iter().filter(|it| it.in_reply_to.is_none()).map(review_comment).collect();
        let review =
            json!({ "commit_id": pull_request.head, "event": "COMMENT", "body": draft.body, "comments": comments });
        // A draft that has only replies needs no review around them.
        let has_summary = !matches!(markers::split(&draft.body).1[..], [Marker::Review { commit: None, .. }]);
        if has_summary || !comments.is_empty() {
            send("reviews", review).await?;
        }
        for DraftComment { in_reply_to, body, .. } in &draft.comments {
            if let Some(id) = in_reply_to {
                let sent = send(&format!("comments/{id}/replies"), json!({ "body": body })).await;
                sent.map_err(|error| ForgeError { is_of_reply: true, ..error })?;
            }
        }
        Ok(())
    }

    fn has_suggestions(&self) -> bool {
        true
    }

    fn has_ranges(&self) -> bool {
        true
    }

    fn has_replies(&self) -> bool {
        true
    }
}

impl GitHub {
    async fn list<T: DeserializeOwned>(
        &self,
        pull_request: &PullRequest,
        kind: &str,
        what: &str,
    ) -> ForgeResult<Vec<T>> {
        let (host, repository) = locate(pull_request)?;
        let mut items = Vec::new();
        for page in 1..=PAGE_LIMIT {
            let path =
                format!("{repository}/{kind}/{}/{what}?per_page={PER_PAGE}&page={page}", pull_request.link.number);
            let more: Vec<T> = self.run(&["api", "--hostname", &host, &path], None).await?;
            let is_last = more.len() < PER_PAGE;
            items.extend(more);
            if is_last {
                return Ok(items);
            }
        }
        Err(too_many_pages())
    }

    /// With a `body`, the call is a POST.
    async fn run<T: DeserializeOwned>(&self, arguments: &[&str], body: Option<Value>) -> ForgeResult<T> {
        let mut command = Command::new("gh");
        command.args(arguments).args(body.iter().flat_map(|_| ["--method", "POST", "--input", "-"]));
        command.current_dir(&self.root).env_clear().envs(&self.env).env("GIT_TERMINAL_PROMPT", "0").kill_on_drop(true);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| format!("`gh` did not start: {error}. Install it, and log in"))?;
        let input = child.stdin.take().zip(body);
        let write = async {
            if let Some((mut input, body)) = input {
                // If `gh` stops reading, its own error says why.
                let _ = input.write_all(body.to_string().as_bytes()).await;
            }
        };
        let finished =
            tokio::time::timeout(TIME_LIMIT, async { tokio::join!(write, child.wait_with_output()).1 }).await;
        let output = finished.map_err(|_| "`gh` did not answer in time")?.map_err(|error| error.to_string())?;
        if output.status.success() {
            let answer = serde_json::from_slice(&output.stdout);
            return Ok(answer.map_err(|error| format!("`gh` did not give the expected JSON: {error}"))?);
        }
        let message = String::from_utf8_lossy(&output.stderr);
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let details = answer.get("errors").map(|errors| format!(" {errors}")).unwrap_or_default();
        Err(ForgeError {
            cause: format!("gh says: {}{details}", message.trim()),
            is_invalid: message.contains("HTTP 422"),
            is_of_reply: false,
        })
    }
}

/// The pull request's host, and its repository's path in the API.
fn locate(pull_request: &PullRequest) -> ForgeResult<(String, String)> {
    let url = Url::parse(&pull_request.remote).ok();
    let found = url.and_then(|url| Some((url.host_str()?.to_owned(), format!("repos{}", url.path()))));
    Ok(found.ok_or_else(|| format!("{} is not an address on GitHub", pull_request.link.url))?)
}

fn review_comment(DraftComment { path, side, start_line, line, body, .. }: &DraftComment) -> Value {
    let side = if *side == Side::Left { "LEFT" } else { "RIGHT" };
    let mut comment = json!({ "path": path, "side": side, "line": line, "body": body });
    if start_line < line {
        comment["start_line"] = json!(start_line);
        comment["start_side"] = json!(side);
    }
    comment
}
