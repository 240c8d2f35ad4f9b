//! What all commands share: JSON output, prefixes of ids, errors and the help.

use serde_json::json;

use crate::daemon::changes::chat::{Chat, edit};
use crate::support::provider::Turn;
use crate::support::{Sandbox, Terminal, assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn ask_prints_only_events_with_json() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let text = "Not\u{9b} \u{202e}done.";
    sandbox.provider.script([Turn::call("edit", edit("a.txt", "one", "1")), Turn::text(text)]);
    let events = sandbox.json_lines(&["ask", "--json", "Edit"]).await;
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_has_all(types.join(" "), &["run.started", "approval.requested approval.answered", "text.delta"]);
    assert_eq!(events.last().unwrap()["result"], json!({ "markdown": text }));

    sandbox.provider.script([Turn::error(400, "Refused.")]);
    let output =
        sandbox.vantage(&["ask", "--json", "--plan", "-s", events[0]["session"].as_str().unwrap(), "Plan"]).await;
    assert_eq!(output.code, Some(1));
    assert_has(&output.stdout, r#""command":"plan""#);
    assert_has(output.stdout.lines().last().unwrap(), r#""status":"failed""#);
}

#[tokio::test]
async fn every_list_prints_json() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n");
    sandbox.write("keys.txt", format!("ghp_{}\n", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"));
    let chat = Chat::with_shell(&sandbox).await;
    let mut job = chat.script("sleep 600");
    job["background"] = true.into();
    chat.calls(&[("bash", job), ("read", json!({ "path": "keys.txt" }))]).await;
    let mut events = Chat::new(&sandbox, "ask").await.begin(&[("write", json!({ "path": "a", "content": "a" }))]).await;
    let approval = events.until("approval.requested").await;
    sandbox.configure_more("[mcp.notes]\ncommand = 'false'");
    for (command, field) in [
        ("approvals", "title"),
        ("jobs", "command"),
        ("secrets", "placeholder"),
        ("secrets scan keys.txt", "line"),
        ("skills list", "description"),
        ("servers", "name"),
        ("agents", "model"),
        ("login", "name"),
        ("trust", "trusted"),
        ("sessions", "id"),
    ] {
        let arguments: Vec<_> = command.split(' ').chain(["--json"]).collect();
        let items = sandbox.json_lines(&arguments).await;
        assert!(!items.is_empty() && items.iter().all(|item| !item[field].is_null()), "{command}: {items:?}");
        assert_lacks(json!(items).to_string(), "a1B2c3");
    }
    sandbox.provider.script([Turn::text("Done.")]);
    sandbox.succeed(&["approvals", "deny", &approval["id"].as_str().unwrap()[..6]]).await;
    events.finish().await;
}

#[tokio::test]
async fn a_terminal_gets_short_ids_that_work_and_errors_name_commands() {
    let sandbox = Sandbox::new().await;
    for prompt in ["First", "Second"] {
        sandbox.provider.script([Turn::text("Yes.")]);
        sandbox.succeed(&["ask", prompt]).await;
    }
    let (mut terminal, _child) = Terminal::run(&sandbox, &["sessions"]);
    let screen = terminal.until("First").await;
    let id = screen.split_whitespace().next().unwrap();
    assert!((8..=12).contains(&id.len()), "{screen}");
    sandbox.succeed(&["sessions", "rename", &id.to_uppercase(), "Renamed"]).await;
    assert_eq!(sandbox.json_lines(&["sessions", "--json"]).await[0]["title"], "Renamed");
    assert_has(sandbox.fail(&["sessions", "delete", &id[..2]]).await, "The ids of several sessions start with");
    for id in ["ffff", "nope", "", ".."] {
        for arguments in [&["sessions", "show", id][..], &["sessions", "delete", id], &["ask", "-s", id, "Hi"]] {
            let error = sandbox.fail(arguments).await;
            assert_has(&error, "`vantage ");
            assert!(!error.contains("/v1") && !error.contains("openapi"), "{error}");
        }
    }
    assert_eq!(sandbox.succeed(&["sessions"]).await.lines().count(), 2);
    assert_has_all(sandbox.succeed(&["--help"]).await, &["Keep or revert changes:\n  changes  ", "Options:"]);
}
