//! A pull request on a real Gitea.

use std::process::Stdio;

use reqwest::Method;
use serde_json::json;
use tokio::process::Child;

use super::pull_requests::{forget_everything, two_findings};
use super::*;
use crate::support::peers::ran_in_own_network;
use crate::support::{BINARY, assert_has, assert_has_all, assert_lacks, until};

const PULL: &str = "repos/author/cart/pulls/1";

struct Gitea {
    url: String,
    /// The tokens of the users `author` and `reviewer`.
    author: String,
    reviewer: String,
    client: reqwest::Client,
    _process: Child,
}

impl Gitea {
    /// A page has only two items, so that every list has several pages.
    async fn start(sandbox: &Sandbox) -> Self {
        let program = std::env::var_os("VANTAGE_TEST_GITEA").expect("`make test-peers` installs Gitea");
        let folder = sandbox.home.join("gitea");
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        fs::create_dir_all(folder.join("custom/conf")).unwrap();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
             [api]\nMAX_RESPONSE_ITEMS = 2\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Error\n"
        );
        fs::write(folder.join("custom/conf/app.ini"), settings).unwrap();
        let command = |arguments: &str| {
            let mut command = sandbox.command(&program);
            command.args(arguments.split(' ')).env("GITEA_WORK_DIR", &folder).current_dir(&folder);
            command
        };
        let run = async |arguments: &str| {
            let output = Output::of(&mut command(arguments)).await;
            assert_eq!(output.code, Some(0), "{output:?}");
            output.stdout.split_whitespace().last().unwrap_or_default().to_owned()
        };
        run("migrate").await;
        let user = async |name: &str| {
            let options = "--random-password --must-change-password=false";
            run(&format!("admin user create --username {name} --email {name}@example.com {options}")).await;
            run(&format!("admin user generate-access-token --username {name} --scopes all --raw")).await
        };
        let author = user("author").await;
        let reviewer = user("reviewer").await;
        let process = command("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        until("Gitea to start", async || client.get(format!("{url}/api/healthz")).send().await.is_ok()).await;
        Self { url, author, reviewer, client, _process: process }
    }

    async fn call(&self, token: &str, method: Method, path: &str, body: Value) -> Value {
        let request = self.client.request(method, format!("{}/api/v1/{path}", self.url)).bearer_auth(token);
        let response = request.json(&body).send().await.unwrap();
        let status = response.status();
        let text = response.text().await.unwrap();
        assert!(status.is_success(), "{path}: {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }

    async fn get(&self, path: &str) -> Value {
        self.call(&self.author, Method::GET, path, json!({})).await
    }

    /// The texts of the reviews, and the comments on lines.
    async fn posted(&self) -> (Vec<String>, Vec<Value>) {
        let mut texts = Vec::new();
        let mut comments = Vec::new();
        while let Some(review) = self.get(&format!("{PULL}/reviews?limit=1&page={}", texts.len() + 1)).await.get(0) {
            texts.push(review["body"].as_str().unwrap().into());
            comments.extend(
                self.get(&format!("{PULL}/reviews/{}/comments", review["id"])).await.as_array().unwrap().clone(),
            );
        }
        (texts, comments)
    }

    /// Pushes from the author's own clone, so that the reviewer has to fetch.
    async fn push(&self, sandbox: &Sandbox, cart: &str) -> String {
        let clone = sandbox.home.join("author");
        fs::write(clone.join("cart.lua"), cart).unwrap();
        let clone = clone.to_str().unwrap();
        sandbox.git(&["-C", clone, "commit", "-qam", "Change the total"]).await;
        let remote = self.url.replace("://", &format!("://author:{}@", self.author)) + "/author/cart.git";
        sandbox.git(&["-C", clone, "push", "-q", &remote, "main", "topic"]).await;
        hash(sandbox, &["-C", clone, "rev-parse", "HEAD"]).await
    }
}

#[tokio::test]
#[ignore = "`make test-peers` runs it"]
async fn a_private_pull_request_is_reviewed_posted_answered_and_reviewed_again() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = Sandbox::new().await;
    let gitea = Gitea::start(&sandbox).await;
    let as_author = async |method, path: &str, body| gitea.call(&gitea.author, method, path, body).await;
    as_author(Method::POST, "user/repos", json!({ "name": "cart", "private": true })).await;
    as_author(Method::PUT, "repos/author/cart/collaborators/reviewer", json!({ "permission": "write" })).await;
    sandbox.write("cart.lua", CART);
    sandbox.write("bill.lua", "return total(items)\n");
    commit(&sandbox).await;
    sandbox.git(&["branch", "-M", "main"]).await;
    sandbox.git(&["remote", "add", "origin", &format!("{}/author/cart.git", gitea.url)]).await;
    sandbox.git(&["clone", "-q", ".", "../home/author"]).await;
    sandbox.git(&["-C", "../home/author", "switch", "-qc", "topic"]).await;
    gitea.push(&sandbox, &CART.replace("sum + ", "sum - ")).await;
    until("Gitea to see the branch", async || {
        gitea.get("repos/author/cart/branches").await.to_string().contains("topic")
    })
    .await;
    let pull = json!({ "head": "topic", "base": "main", "title": "Subtract refunds", "body": "Totals stay the same." });
    as_author(Method::POST, "repos/author/cart/pulls", pull).await;

    sandbox.configure_more(&format!("[forges.own]\nurl = '{}'\ntoken_env = 'OWN_TOKEN'", gitea.url));
    let review = async |arguments: &[&str], turns: Vec<Turn>| {
        sandbox.provider.script(turns);
        Output::of(sandbox.command(BINARY).arg("review").args(arguments).env("OWN_TOKEN", &gitea.reviewer)).await
    };
    let first = review(&["--pr", "topic", "--post"], vec![two_findings()]).await;
    assert_has(first.stderr, "Posted a review with 1 comment");
    assert_has_all(sent(&sandbox), &["Subtract refunds", "Totals stay the same.", "Change the total"]);
    assert_has(review(&["--pr", "1", "--post"], vec![two_findings()]).await.stderr, "nothing new to post");
    let (texts, comments) = gitea.posted().await;
    assert_eq!((texts.len(), column(&json!(comments), "position")), (1, json!([4])));
    assert_has(&texts[0], "In `bill.lua`, line 1:\n\n**warning:** Negative bill");
    assert_has(comments[0]["body"].as_str().unwrap(), "```diff\n");

    for (line, body) in [(4, "Refunds are negative."), (2, "Should this be a float?")] {
        let comments = json!([{ "path": "cart.lua", "new_position": line, "body": body }]);
        as_author(Method::POST, &format!("{PULL}/reviews"), json!({ "event": "COMMENT", "comments": comments })).await;
    }
    as_author(Method::POST, "repos/author/cart/issues/1/comments", json!({ "body": "Thanks." })).await;
    assert_has(review(&["--comments", "1"], Vec::new()).await.stdout, "3 new comments");
    assert_eq!(threads(&sandbox, "finding").await[0]["messages"][1]["text"], "Refunds are negative.");
    let question = threads(&sandbox, "comment").await[0].take();
    assert_eq!((&question["path"], &question["line"]), (&json!("cart.lua"), &json!(2)));
    let reply = format!("/v1/threads/{}/reply", question["id"].as_str().unwrap());
    sandbox.daemon().await.post(&reply, json!({ "text": "No, cents." })).await;

    let draft =
        json!({ "body": "So far.", "comments": [{ "path": "cart.lua", "new_position": 1, "body": "Unfinished." }] });
    let pending = gitea.call(&gitea.reviewer, Method::POST, &format!("{PULL}/reviews"), draft).await;
    assert_has(review(&["--last", "--post"], Vec::new()).await.stderr, "you have begun a review");
    gitea.call(&gitea.reviewer, Method::DELETE, &format!("{PULL}/reviews/{}", pending["id"]), json!({})).await;
    assert_has(review(&["--last", "--post"], Vec::new()).await.stderr, "Posted a review with 1 comment");
    assert_lacks(sandbox.written(), &gitea.reviewer);

    let head = gitea.push(&sandbox, &CART.replace("sum + item.price", "item.price + sum")).await;
    until("Gitea to see the push", async || gitea.get(PULL).await["head"]["sha"] == *head).await;
    forget_everything(&sandbox).await;
    let url = format!("{}/author/cart/pulls/1/files", gitea.url);
    let second = review(&["--pr", &url, "--post"], vec![submitting(&[])]).await;
    assert_eq!(second.code, Some(0), "{second:?}");
    assert_has(sent(&sandbox), "Reply from author: Refunds are negative.");
    let (texts, comments) = gitea.posted().await;
    assert_has_all(texts.last().unwrap(), &["**Fixed:** Wrong sign", "Still open:\n\n- Negative bill"]);
    assert_eq!(comments.len(), 4);
    assert_eq!(threads(&sandbox, "comment").await[0]["messages"][1]["text"], "No, cents.");
}
