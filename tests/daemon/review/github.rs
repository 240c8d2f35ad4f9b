//! A GitHub on loopback with one pull request, and a `gh` that talks to it. It follows the REST API's reference for
//! reviews, review comments and issue comments, and refuses what that reference says is refused.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path as UrlPath, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::*;
use crate::support::BINARY;

pub const URL: &str = "https://github.example/shop/cart/pull/7";
const LOGIN: &str = "reviewer";
const BODY_LIMIT: usize = 65_536;

pub struct GitHub {
    data: Arc<Mutex<Data>>,
    /// A `PATH` that starts with the folder of `gh`.
    pub path: String,
    server: JoinHandle<()>,
}

#[derive(Default)]
pub struct Data {
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub issue_comments: Vec<Value>,
    /// The pull request's diff.
    pub patch: String,
    view: Value,
}

type Shared = State<Arc<Mutex<Data>>>;
type Answer = Result<Json<Value>, (StatusCode, Json<Value>)>;

/// A project with `topic` checked out. That branch has the fault of `with_fault`, and is the pull request.
pub async fn with_pull_request() -> (Sandbox, GitHub) {
    let sandbox = with_fault().await;
    sandbox.write("bill.lua", "return total(items)\n");
    sandbox.git(&["add", "bill.lua"]).await;
    sandbox.git(&["commit", "-qm", "Bill"]).await;
    sandbox.git(&["switch", "-qc", "topic"]).await;
    let github = GitHub::start(&sandbox).await;
    github.push(&sandbox).await;
    (sandbox, github)
}

impl GitHub {
    async fn start(sandbox: &Sandbox) -> Self {
        let data = Arc::<Mutex<Data>>::default();
        let list = |items: fn(&Data) -> &Vec<Value>| {
            get(move |State(data): Shared, Query(query): Query<HashMap<String, usize>>| async move {
                let size = query.get("per_page").map_or(30, |size| *size.min(&100));
                let skipped = size * (query.get("page").unwrap_or(&1) - 1);
                Json(Value::from_iter(items(&data.lock()).iter().skip(skipped).take(size).cloned()))
            })
        };
        let router = Router::new()
            .route("/view", get(|State(data): Shared| async move { Json(data.lock().view.clone()) }))
            .route("/user", get(|| async { Json(json!({ "login": LOGIN })) }))
            .route("/repos/shop/cart/pulls/7/reviews", list(|data| &data.reviews).post(create_review))
            .route("/repos/shop/cart/pulls/7/comments", list(|data| &data.comments))
            .route("/repos/shop/cart/pulls/7/comments/{id}/replies", post(create_reply))
            .route("/repos/shop/cart/issues/7/comments", list(|data| &data.issue_comments))
            .with_state(data.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let gh = format!(
            r#"[ "$1 $2 $3" = 'api --hostname github.example' ] && route=$4 || route=view
[ "$5 $6 $7 $8" = '--method POST --input -' ] && set -- --json @- || set --
error=$(curl --silent --show-error --fail-with-body --noproxy '*' "$@" "http://{}/$route" 2>&1 >&3) && exit
echo "gh: Failed (HTTP ${{error##* }})" >&2; exit 1"#,
            listener.local_addr().unwrap()
        );
        script(&sandbox.home.join("bin/gh"), &format!("exec 3>&1\n{gh}"));
        let remote = format!("[url \"{}\"]\ninsteadOf = https://github.example/shop/cart\n", sandbox.project.display());
        fs::write(sandbox.home.join(".gitconfig"), remote).unwrap();
        let path = format!("{}/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap());
        Self { data, path, server: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    /// Commits the working tree, as the pull request's new head.
    pub async fn push(&self, sandbox: &Sandbox) {
        commit(sandbox).await;
        let base = hash(sandbox, &["rev-parse", "main"]).await;
        let head = hash(sandbox, &["rev-parse", "HEAD"]).await;
        let patch = hash(sandbox, &["diff", "main...HEAD"]).await;
        let mut data = self.data();
        data.patch = patch;
        data.view = json!({ "number": 7, "url": URL, "title": "Subtract refunds", "body": "Totals stay the same.",
                            "baseRefName": "main", "baseRefOid": base, "headRefOid": head });
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.data.lock()
    }

    pub async fn review(&self, sandbox: &Sandbox, arguments: &[&str], turns: impl IntoIterator<Item = Turn>) -> Output {
        sandbox.provider.script(turns);
        Output::of(sandbox.command(BINARY).arg("review").args(arguments).env("PATH", &self.path)).await
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Data {
    /// Adds a reply to the review comment with this id. Only the first comment of a thread can get one.
    pub fn reply(&mut self, id: u64, login: &str, body: &Value) -> Option<Value> {
        let mut reply = self.comments.iter().find(|it| it["id"] == id && it["in_reply_to_id"].is_null())?.clone();
        reply["id"] = json!(self.comments.len() + 1);
        reply["in_reply_to_id"] = json!(id);
        reply["user"] = json!({ "login": login });
        reply["body"] = body.clone();
        self.comments.push(reply.clone());
        Some(reply)
    }

    /// The hunk that has this line, up to and including that line.
    fn hunk_to(&self, path: &str, side: &Value, wanted: u64) -> Option<String> {
        let file = self.patch.split("diff --git ").find(|file| file.starts_with(&format!("a/{path} ")))?;
        let mark = if side == "LEFT" { '-' } else { '+' };
        file.split("\n@@").skip(1).find_map(|hunk| {
            let first: u64 = hunk.split_once(mark)?.1.split([',', ' ']).next()?.parse().ok()?;
            let on_side = hunk.lines().enumerate().skip(1).filter(|(_, line)| line.starts_with([' ', mark]));
            let ((index, _), _) = on_side.zip(first..).find(|(_, number)| *number == wanted)?;
            Some(format!("@@{}", hunk.lines().take(index + 1).collect::<Vec<_>>().join("\n")))
        })
    }
}

fn refusal(cause: &str) -> (StatusCode, Json<Value>) {
    (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({ "message": "Unprocessable Entity", "errors": [cause] })))
}

async fn create_review(State(data): Shared, Json(review): Json<Value>) -> Answer {
    let mut data = data.lock();
    let has_body =
        |item: &Value| item["body"].as_str().is_some_and(|body| (1..=BODY_LIMIT).contains(&body.chars().count()));
    if review["event"] != "COMMENT" || !has_body(&review) || review["commit_id"] != data.view["headRefOid"] {
        return Err(refusal("The review is not valid"));
    }
    let id = data.reviews.len() + 1;
    let mut comments = review["comments"].as_array().unwrap().clone();
    for (index, comment) in comments.iter_mut().enumerate() {
        let hunk_to = |line: &Value, side| data.hunk_to(comment["path"].as_str()?, side, line.as_u64()?);
        let hunk = hunk_to(&comment["line"], &comment["side"]).ok_or_else(|| refusal("Line could not be resolved"))?;
        let start = hunk_to(&comment["start_line"], &comment["start_side"]);
        if !has_body(comment)
            || !comment["start_line"].is_null() && !start.is_some_and(|it| hunk.starts_with(&it) && hunk != it)
        {
            return Err(refusal("The comment is not valid"));
        }
        comment["id"] = json!(data.comments.len() + index + 1);
        comment["diff_hunk"] = json!(hunk);
        comment["pull_request_review_id"] = json!(id);
        comment["user"] = json!({ "login": LOGIN });
        comment["created_at"] = json!("2026-01-01T00:00:00Z");
    }
    data.comments.extend(comments);
    let review = json!({ "id": id, "user": { "login": LOGIN }, "body": review["body"], "state": "COMMENTED" });
    data.reviews.push(review.clone());
    Ok(Json(review))
}

async fn create_reply(State(data): Shared, UrlPath(id): UrlPath<u64>, Json(reply): Json<Value>) -> Answer {
    data.lock()
        .reply(id, LOGIN, &reply["body"])
        .map(Json)
        .ok_or((StatusCode::NOT_FOUND, Json(json!({ "message": "Not Found" }))))
}
