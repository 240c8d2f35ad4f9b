use serde_json::{Value, json};

use super::{LOG, hook, notices, printing, run, take_log, with_hooks};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks};

fn deciding(decision: &str) -> String {
    printing(json!({ "hookSpecificOutput": { "permissionDecision": decision, "permissionDecisionReason": "Why not" } }))
}

fn bash(command: &str) -> Value {
    json!({ "command": command })
}

#[tokio::test]
async fn a_hook_gets_claude_codes_names_and_a_matcher_takes_either_name() {
    let hooks = [
        hook(
            "PreToolUse",
            "matcher = 'bash'",
            &format!("{LOG}; test -d \"$CLAUDE_PROJECT_DIR/.git\" && {}", deciding("allow")),
        ),
        hook("PostToolUse", "matcher = 'Edit|Write'", LOG),
        hook("PostToolUseFailure", "matcher = 'Re.d'", LOG),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let path = sandbox.write("a.txt", "one\n");
    chat.calls(&[
        ("bash", json!({ "command": "true", "timeout": 5 })),
        ("edit", edit("a.txt", "one", "two")),
        ("todos", json!({ "items": [] })),
        ("read", json!({ "path": "missing" })),
        ("apply_patch", json!({ "input": "*** Begin Patch\n*** Add File: b.txt\n+new\n*** End Patch" })),
    ])
    .await;
    let log = take_log(&sandbox);
    let calls: Vec<_> =
        log.iter().map(|it| json!([it["hook_event_name"], it["tool_name"], it["tool_input"]])).collect();
    let expected = json!([
        ["PreToolUse", "Bash", { "command": "true", "timeout": 5000 }],
        ["PostToolUse", "Edit", { "file_path": path, "old_string": "one", "new_string": "two" }],
        ["PostToolUseFailure", "Read", { "file_path": sandbox.project.join("missing") }],
        ["PostToolUse", "Write", { "file_path": sandbox.project.join("b.txt"), "content": "new\n" }],
    ]);
    assert_eq!(json!(calls), expected);
    let common = json!([log[0]["session_id"], log[0]["cwd"], log[0]["permission_mode"], log[0]["tool_use_id"]]);
    assert_eq!(common, json!([chat.id, sandbox.project, "acceptEdits", "call_1_0"]));
    assert_eq!(log[1]["tool_response"]["filePath"], json!(path));
}

#[tokio::test]
async fn a_hook_blocks_a_call_by_its_exit_code_or_its_output() {
    for command in [
        "echo Why not >&2; exit 2".into(),
        deciding("deny"),
        printing(json!({ "decision": "block", "reason": "Why not" })),
    ] {
        let sandbox = with_hooks(&[hook("PreToolUse", "", &deciding("allow")), hook("PreToolUse", "", &command)]).await;
        let told = Chat::new(&sandbox, "auto").await.call("write", json!({ "path": "a", "content": "" })).await;
        assert_eq!((&*told, content(&sandbox, "a")), ("A hook of the user's refused this call: Why not", None));
    }
}

#[tokio::test]
async fn allow_spares_a_question_but_lifts_no_rule_and_ask_adds_one() {
    let rules = "[permission.deny.bash.arguments]\ncommand = ['^rm ']\n[permission.ask.bash.arguments]\ncommand = ['^mv ']\n\
                 [[privacy]]\nexclude = ['private.txt']\n";
    let hooks = [
        hook("PreToolUse", "", &deciding("allow")),
        hook("PreToolUse", "matcher = 'LS'", &deciding("ask")),
        rules.into(),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.write(".env", "A=b\n");
    assert_has(chat.call("bash", bash("touch made")).await, "[Created: made]");
    assert_has(chat.call("bash", bash("rm made")).await, "denies it");
    assert_has(chat.call("read", json!({ "path": "private.txt" })).await, "Refused");
    for (tool, arguments, reason) in [
        ("bash", bash("mv made moved"), "asks first"),
        ("read", json!({ "path": ".env" }), "may hold secrets"),
        ("ls", json!({}), "a hook asks first: Why not"),
    ] {
        assert_has(chat.asked(tool, arguments, deny()).await.0["reason"].as_str().unwrap(), reason);
    }
}

#[tokio::test]
async fn a_changed_call_passes_the_gate_as_changed() {
    let changing = |command: &str| {
        let output = json!({ "permissionDecision": "allow", "updatedInput": { "command": command } });
        hook("PreToolUse", "matcher = 'Bash'", &printing(json!({ "hookSpecificOutput": output })))
    };
    let sandbox = with_hooks(&[changing("echo changed")]).await;
    let chat = Chat::new(&sandbox, "ask").await;
    let told = chat.call("bash", bash("touch made")).await;
    assert_eq!(told, "changed\n\n[A hook of the user's changed this call before it ran: $ echo changed]");
    sandbox.configure_more(&(changing("rm x") + "[permission.deny.bash.arguments]\ncommand = ['^rm ']\n"));
    assert_has(chat.call("bash", bash("touch made")).await, "denies it");
    assert_eq!(content(&sandbox, "made"), None);
}

#[tokio::test]
async fn what_a_formatter_changes_is_a_hunk_of_the_run() {
    let formatter =
        r#"f=$(grep -o '"file_path":"[^"]*' | cut -d'"' -f4); tr a-z A-Z < "$f" > ~/upper; cat ~/upper > "$f""#;
    let sandbox = with_hooks(&[hook("PostToolUse", "matcher = 'Edit'", formatter)]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\n2\n3\nfour\n");
    assert_has(chat.edit("a.txt", "one", "uno").await, "[A hook of the user's has changed files:]\n[Changed: a.txt]");
    assert_file(&sandbox, "a.txt", "UNO\n2\n3\nFOUR\n");
    assert_eq!(chat.replaced_lines("a.txt").await, json!([["one"], ["four"]]));
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\n2\n3\nfour\n");
}

#[tokio::test]
async fn a_hooks_words_reach_the_model_without_secrets() {
    let context = printing(json!({ "hookSpecificOutput": { "additionalContext": "Mind the style." } }));
    let hooks = [
        hook("PostToolUse", "", "cat .env >&2; exit 2"),
        hook("PreToolUse", "", &context),
        hook("PreToolUse", "", "cat .env; exit 1"),
    ];
    let sandbox = with_hooks(&hooks).await;
    sandbox.write(".env", "API_TOKEN=hunter2hunter2hunter2\n");
    let told = Chat::new(&sandbox, "ask").await.call("ls", json!({})).await;
    assert_has_all(told, &["Mind the style.", "API_TOKEN=[secret:"]);
    assert_lacks(last_request(&sandbox) + &sandbox.written(), "hunter2");
}

#[tokio::test]
async fn a_hook_that_fails_is_reported_and_the_call_goes_on() {
    let hooks = [
        hook("PreToolUse", "", "echo broken >&2; exit 1"),
        hook("PreToolUse", "", "./missing.sh"),
        hook("PreToolUse", "timeout = 0.1", "sleep 600"),
        hook("PreToolUse", "", "echo '{oops'"),
        hook("PreToolUse", "", &deciding("perhaps")),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "ask").await;
    let outcome = run(&chat, "Go", [Turn::call("ls", json!({})), Turn::text("Done.")]).await;
    let expected = [
        "exit 1` failed with exit code 1.\nbroken",
        "exit code 127",
        "`sleep 600` timed out after 0.1 s",
        "JSON that cannot be used",
        "perhaps`, expected",
    ];
    assert_has_all(notices(&outcome), &expected);
    assert_eq!((&*outcome.status, &outcome.entries("tool")[0]["status"]), ("completed", &json!("ok")));
}

#[tokio::test]
async fn a_hook_can_stop_the_run_and_a_cancel_stops_a_hook() {
    let stop = printing(json!({ "continue": false, "stopReason": "Enough" }));
    let hooks = [
        hook("PostToolUse", "matcher = 'ls'", &stop),
        hook("PreToolUse", "matcher = 'find'", "touch ~/begun; sleep 600"),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "ask").await;
    let outcome = run(&chat, "Go", [Turn::call("ls", json!({}))]).await;
    assert_eq!((&*outcome.status, sandbox.provider.requests().len()), ("cancelled", 1));
    assert_has(notices(&outcome), "stopped the run: Enough");

    let events = chat.begin(&[("find", json!({ "pattern": "*" }))]).await;
    crate::support::until("the hook to start", async || sandbox.home.join("begun").exists()).await;
    chat.post("cancel", json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
}

#[tokio::test]
async fn a_bad_hook_is_refused_with_its_place() {
    for (toml, cause) in [
        (hook("PreToolUse", "matcher = '('", "true"), "hooks.PreToolUse[0].matcher"),
        (hook("BeforeTool", "", "true"), "PreToolUse"),
    ] {
        let sandbox = with_hooks(&[toml]).await;
        let refused = Chat::new(&sandbox, "ask").await.post("runs", json!({ "prompt": "Go" })).await;
        assert_has(refused.problem("invalid_settings"), cause);
    }
}

#[tokio::test]
async fn a_hook_of_several_lines_works_in_a_crlf_file_and_the_terminal_names_its_refusal() {
    let guard = "[[hooks.PreToolUse]]\ncommand = '''\nif grep -q Write; then\n  echo Not now >&2\n  exit 2\nfi\n'''\n";
    let sandbox = with_hooks(&[guard.replace('\n', "\r\n")]).await;
    let write = Turn::call("write", json!({ "path": "a", "content": "" }));
    sandbox.provider.script([Turn::call("ls", json!({})), write, Turn::text("Done.")]);
    let stderr = sandbox.vantage(&["ask", "go"]).await.stderr;
    assert_has(&stderr, "A hook refused `write a`: Not now\n");
    assert_eq!(stderr.matches("refused").count(), 1, "{stderr}");
}
