use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

fn sent(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().body["messages"].to_string()
}

#[tokio::test]
async fn a_pipe_gets_whole_messages_and_nothing_else() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([
        Turn::text("Taken back").cut(),
        Turn::text("Looking.").and_call("ls", json!({})),
        Turn::deltas(["It is ", "empty."]),
    ]);
    let output = sandbox.vantage(&["ask", "What", "is here?"]).await;
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(0), "Looking.\n\nIt is empty.\n", ""));
    assert_has(sent(&sandbox), "What is here?");
}

#[tokio::test]
async fn piped_text_is_context_or_else_the_prompt() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("A line."), Turn::text("Hello.")]);
    let output =
        Output::piping(b"\xef\xbb\xbf+added \xff\n", sandbox.command(BINARY).args(["ask", "what changed?"])).await;
    assert_eq!(output.stdout, "A line.\n");
    assert_has(sent(&sandbox), "```\\n+added \u{fffd}\\n```");
    assert_eq!(Output::piping(b"Say hello\n", sandbox.command(BINARY).arg("ask")).await.stdout, "Hello.\n");
    assert_has(sandbox.vantage(&["ask"]).await.stderr, "The prompt is empty");
}

#[tokio::test]
async fn continue_takes_this_projects_latest_chat() {
    let sandbox = Sandbox::new().await;
    assert_has(sandbox.vantage(&["ask", "--continue", "More"]).await.stderr, "no chat to continue");
    sandbox.provider.script((0..5).map(|_| Turn::text("Noted.")));
    sandbox.vantage(&["ask", "Older"]).await;
    sandbox.vantage(&["ask", "Newer"]).await;
    Output::of(sandbox.command(BINARY).args(["ask", "Elsewhere"]).current_dir(&sandbox.home)).await;
    let below = sandbox.write("src/a.txt", "").parent().unwrap().to_owned();
    Output::of(sandbox.command(BINARY).args(["ask", "--continue", "More"]).current_dir(below)).await;
    assert_has(sent(&sandbox), "Newer");
    assert_lacks(sent(&sandbox), "Older");

    let sessions = sandbox.daemon().await.get("/v1/sessions").await.json;
    sandbox
        .vantage(&["ask", "--session", sessions["items"][2]["id"].as_str().unwrap(), "--model", "local/other", "Again"])
        .await;
    assert_has(sent(&sandbox), "Older");
    assert_eq!(sandbox.provider.requests().pop().unwrap().body["model"], "other");
    assert_has(sandbox.vantage(&["ask", "--session", "../health?", "Hi"]).await.stderr, "no session `../health?`");
}

#[tokio::test]
async fn ctrl_c_cancels_the_run() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let child = sandbox.command(BINARY).args(["ask", "Hi"]).spawn().unwrap();
    sandbox.daemon().await;
    feed.send("So far");
    sandbox.until_stored("So far").await;
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    let output = Output::wait(child).await;
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(130), "So far\n", "vantage: Cancelled.\n"));
    feed.closed().await;
}

#[tokio::test]
async fn a_refused_key_is_named_and_the_prompt_is_kept() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("api_key_env = 'LOCAL_KEY'");
    sandbox.provider.script([Turn::error(401, "Incorrect API key"), Turn::text("Now it works.")]);
    let ask =
        async |key, arguments: &[&str]| Output::of(sandbox.command(BINARY).env("LOCAL_KEY", key).args(arguments)).await;
    let output = ask("sk-the-wrong-key", &["ask", "My long prompt"]).await;
    assert_eq!((output.code, &*output.stdout, output.stderr.lines().count()), (Some(1), "", 1));
    assert_has(output.stderr, "LOCAL_KEY");

    // The daemon was started with the wrong key in its client's environment, and has not kept it.
    assert_eq!(ask("sk-the-right-key", &["ask", "-c", "Try again"]).await.stdout, "Now it works.\n");
    assert_eq!(sandbox.provider.requests()[1].headers["authorization"], "Bearer sk-the-right-key");
    assert_has(sent(&sandbox), "My long prompt");
    assert_lacks(sandbox.written(), "sk-the-");
}
