//! Examples in the shell, and the worked clients.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::page::{Example, Page, examples};
use crate::daemon::explain::CART;
use crate::daemon::remote::serve;
use crate::daemon::review::submitting;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, Socket, assert_has, assert_lacks};

/// An example with one of these builds the project, or needs a program or a host that the tests lack.
const OUT_OF_REACH: [&str; 9] = ["make", "cargo", "tar", "docker", "ssh", "loginctl", "claude", "pi", "acp/claude"];
const ADDRESS: &str = "127.0.0.1:7433";

/// A project with a branch `main`, a remote and a staged change, and a model that answers whatever it is asked.
async fn at_work() -> Sandbox {
    let sandbox = Sandbox::new().await;
    fs::write(sandbox.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
    fs::write(sandbox.home.join(".curlrc"), "fail\nnoproxy = *\n").unwrap();
    sandbox.write("src/parse.rs", "fn parse() {}\n");
    let history =
        "git add . && git commit -qm Start && git branch -M main && git update-ref refs/remotes/origin/main @";
    assert_eq!(shell(&sandbox, history).await.code, Some(0));
    sandbox.write("cart.lua", CART);
    sandbox.git(&["add", "."]).await;
    sandbox.provider.improvise(|request| {
        let is_review = request.body["tools"].to_string().contains("submit_review");
        Some(if is_review { submitting(&[]) } else { Turn::text("A small project.") })
    });
    sandbox
}

async fn shell(sandbox: &Sandbox, script: &str) -> Output {
    Output::of(sandbox.command("sh").args(["-ec", script])).await
}

#[tokio::test]
async fn the_shell_examples_succeed() {
    for Example { place, text, .. } in examples("sh") {
        if text.contains(ADDRESS) || text.split_whitespace().any(|word| OUT_OF_REACH.contains(&word)) {
            let parsed = Output::of(Sandbox::new().await.command("sh").args(["-nc", &text])).await;
            assert_eq!(parsed.code, Some(0), "{place}: {parsed:?}");
            continue;
        }
        let output = shell(&at_work().await, &text).await;
        assert_eq!(output.code, Some(0), "{place}: {output:?}");
        assert_lacks(&output.stdout, r#""status":"failed""#);
        if text.contains("text/event-stream") {
            assert_has(&output.stdout, r#""text":"A small project.""#);
            assert_has(&output.stdout, r#""status":"completed""#);
        }
    }
}

#[tokio::test]
async fn the_example_over_tcp_succeeds_on_a_free_port() {
    let (sandbox, examples) = (at_work().await, Page::read("docs/guide/remote-use.md").examples());
    // The sandbox stops the daemon of its own folder.
    symlink(&sandbox.state, sandbox.home.join(".vantage-server")).unwrap();
    let start = examples[0].text.replace(ADDRESS, "127.0.0.1:0");
    let (_daemon, ready) = serve(sandbox.command("sh").args(["-ec", &start])).await;
    let output = shell(&sandbox, &examples[1].text.replace(ADDRESS, ready.rsplit_once("http://").unwrap().1)).await;
    assert_has(output.stdout, r#""items":[]"#);
}

#[tokio::test]
async fn the_worked_client_prints_the_answer_and_denies_what_asks() {
    for example in examples("js") {
        let sandbox = Sandbox::new().await;
        let client = sandbox.write(example.file.unwrap(), example.text);
        let write = Turn::call("write", json!({ "path": "new.txt", "content": "x" }));
        sandbox.provider.script([write, Turn::deltas(["A small ", "project."]), Turn::error(400, "It broke.")]);
        let ask = async || Output::of(sandbox.command("node").arg(&client).arg("What is this?")).await;

        let answered = ask().await;
        assert_eq!((answered.code, &*answered.stdout), (Some(0), "A small project."), "{answered:?}");
        assert!(!sandbox.project.join("new.txt").exists());
        let failed = ask().await;
        assert_eq!(failed.code, Some(1));
        assert_has(failed.stderr, "It broke.");
    }
}

#[tokio::test]
async fn the_frames_of_the_websocket_are_as_shown() {
    /// Whether `real` has all that is `shown`, where "…" is any text.
    fn matches(shown: &Value, real: &Value) -> bool {
        match shown {
            Value::Object(fields) => fields.iter().all(|(key, field)| matches(field, &real[key])),
            _ => shown == real || shown == "…" && real.is_string(),
        }
    }
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Hello")]);
    let mut socket = Socket::connect(&sandbox).await;
    for line in examples("websocket").iter().flat_map(|example| example.text.lines()) {
        let (arrow, frame) = line.split_once(' ').unwrap();
        let frame: Value = serde_json::from_str(&frame.replace("/src/app", sandbox.project.to_str().unwrap())).unwrap();
        match arrow {
            "→" => socket.send(frame).await,
            _ => drop(socket.until(|real| matches(&frame, real)).await),
        }
    }
}
