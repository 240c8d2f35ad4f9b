use serde_json::json;

use super::*;
use crate::support::assert_has;

/// A run that ends with the call. Gives what the user is told.
pub async fn fatal_call(chat: &Chat<'_>, tool: &str) -> String {
    let outcome = chat.begin(&[(tool, json!({})), ("ls", json!({}))]).await.finish().await;
    assert_eq!((&*outcome.status, &outcome.error["code"]), ("failed", &json!("peer_failed")), "{outcome:?}");
    assert_eq!(outcome.entries("tool").len(), 2);
    outcome.error["detail"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_server_that_fails_in_a_call_ends_that_run_and_is_started_again() {
    for (tool, settings, told) in [
        ("die", "", "it exited with 3.\nout of cheese"),
        ("babble", "", "is not MCP. Its logs belong on stderr.\nabout to babble\nstdout: Fetching notes..."),
        ("hang", "timeout = 1", "it gave no answer within its `timeout` of 1 s.\nstuck on a lock"),
    ] {
        let sandbox = with_notes(settings).await;
        let chat = Chat::new(&sandbox, "auto").await;
        let detail = fatal_call(&chat, &format!("mcp__notes__{tool}")).await;
        assert_has(&detail, "The MCP server notes failed: ");
        assert_has(&detail, told);
        assert_eq!(server(&chat).await["state"], "failed");
        until_gone(&lines(&sandbox, "starts")[0]).await;
        assert_eq!(chat.call("mcp__notes__pid", json!({})).await, lines(&sandbox, "starts")[1]);
    }
}

#[tokio::test]
async fn one_unanswered_call_leaves_a_server_that_still_works_alone() {
    let sandbox = with_notes("timeout = 1").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(fatal_call(&chat, "mcp__notes__wait").await, "no answer");
    assert_eq!(chat.call("mcp__notes__pid", json!({})).await, lines(&sandbox, "starts").concat());
    assert_has(lines(&sandbox, "received").concat(), "notifications/cancelled");
}

#[tokio::test]
async fn servers_that_cannot_start_are_reported_once_and_the_chat_goes_on_with_the_rest() {
    let sandbox = with_notes(
        "[mcp.missing]\ncommand = 'no-such-server'\n\
         [mcp.dying]\ncommand = 'sh'\nargs = ['-c', 'echo no database >&2; exit 7']\n\
         [mcp.junk]\ncommand = 'yes'\n\
         [mcp.mute]\ncommand = 'sh'\nargs = ['-c', 'echo $$ > mute; echo warming up >&2; exec sleep 600']\nstart_timeout = 2\n\
         [mcp.unset]\ncommand = '${NO_SUCH_NAME}'\n\
         [mcp.vague]\nargs = []",
    )
    .await;
    let chat = Chat::new(&sandbox, "auto").await;
    let told = notices(&talk(&chat, "Hi").await);
    for part in [
        "missing failed: `no-such-server` cannot be started: it is not on PATH. Install it",
        "dying failed: it exited with 7.\nno database",
        "junk failed: it wrote something to stdout that is not MCP",
        "mute failed: it gave no answer within its `start_timeout` of 2 s.\nwarming up",
        "unset cannot be used: it needs the variable NO_SUCH_NAME",
        "vague cannot be used: it needs either a `command`",
    ] {
        assert_has(&told, part);
    }
    until_gone(&lines(&sandbox, "mute")[0]).await;
    assert_eq!(notices(&talk(&chat, "Again").await), "");
    assert_eq!(chat.call("mcp__notes__echo", json!({ "text": "on" })).await, "echo: on");
}

#[tokio::test]
async fn a_first_prompt_does_not_wait_long_for_a_slow_server() {
    let sandbox = with_notes("start_timeout = 600").await;
    sandbox.write("mode", "hang");
    let told = notices(&talk(&Chat::new(&sandbox, "auto").await, "Hi").await);
    assert_has(told, "notes is still starting, so this prompt goes without its tools.\nstuck on a lock");
}

#[tokio::test]
async fn calling_a_remembered_tool_of_a_server_that_no_longer_starts_ends_the_run() {
    let sandbox = with_notes("").await;
    talk(&Chat::new(&sandbox, "auto").await, "Hi").await;
    sandbox.vantage(&["stop"]).await;
    sandbox.write("mode", "die");
    let detail = fatal_call(&Chat::new(&sandbox, "auto").await, "mcp__notes__pid").await;
    assert_eq!(detail, "The MCP server notes failed: it exited with 3.\nout of cheese");
}
