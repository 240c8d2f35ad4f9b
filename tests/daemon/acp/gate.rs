//! Permissions, files and terminals.

use serde_json::{Value, json};

use super::puppet::{Stage, allow, edit, execute};
use crate::support::{assert_has, assert_lacks, until};

async fn hunks(stage: &Stage) -> Value {
    let files = stage.api.get(&format!("/v1/changes?workspace={}", stage.sandbox.project.display())).await.json;
    let hunks = files["items"].as_array().unwrap().iter().flat_map(|file| file["hunks"].as_array().unwrap());
    hunks.map(|hunk| hunk["old"].clone()).collect()
}

#[tokio::test]
async fn an_approved_edit_is_written_through_the_edit_path_with_no_second_question() {
    let stage = Stage::new().await;
    let path = stage.path("a.txt");
    stage.sandbox.write("a.txt", "one\r\ntwo\r\n");
    let (mut run, mut agent) = stage.begin("Change it").await;
    let read = agent.call("fs/read_text_file", json!({ "path": path, "line": 2, "limit": 1 })).await;
    assert_eq!(read["result"]["content"], "two\r\n");
    agent.call("fs/read_text_file", json!({ "path": path })).await;
    assert_eq!(agent.call("fs/read_text_file", json!({ "path": stage.path("none") })).await["error"]["code"], -32002);

    let asked = agent.ask(edit("1", &path, Some("two"), "2")).await;
    assert_has(stage.answer(&mut run, allow()).await["diff"].as_str().unwrap(), "+2");
    assert_eq!(agent.verdict(asked).await, "allow_once");
    assert_eq!(
        agent.call("fs/write_text_file", json!({ "path": path, "content": "one\n2\n" })).await["result"],
        json!({})
    );
    agent.complete("1").await;
    let outcome = agent.finish("Done.", run).await;

    assert_eq!((outcome.of_type("approval.requested").len(), stage.read("a.txt").unwrap()), (1, "one\r\n2\r\n".into()));
    assert_eq!(hunks(&stage).await, json!([["two"]]));
    stage.post("undo").await;
    assert_eq!(stage.read("a.txt").unwrap(), "one\r\ntwo\r\n");
}

#[tokio::test]
async fn a_write_of_other_text_than_was_approved_is_asked_about() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Make it").await;
    let asked = agent.ask(edit("1", &stage.path("a.txt"), None, "kind\n")).await;
    stage.answer(&mut run, allow()).await;
    agent.verdict(asked).await;
    let written =
        agent.request("fs/write_text_file", json!({ "path": stage.path("a.txt"), "content": "other\n" })).await;
    assert_has(stage.answer(&mut run, json!({ "decision": "deny" })).await["diff"].as_str().unwrap(), "+other");
    assert_has(agent.answer_to(written).await["error"].to_string(), "denied");
    agent.expect("session/cancel").await;
    agent.stop("cancelled").await;
    assert_eq!((&*run.finish().await.status, stage.read("a.txt")), ("cancelled", None));
}

#[tokio::test]
async fn what_it_writes_to_disk_itself_is_undone_and_what_the_user_wrote_meanwhile_is_not() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "one\n\n\n\nfive\n");
    stage.sandbox.write("b.txt", "b\n");
    stage.sandbox.write("gone.txt", "g\n");
    let (mut run, mut agent) = stage.begin("Change them").await;
    agent.update("tool_call", edit("1", &stage.path("a.txt"), Some("one"), "1")).await;
    let asked = agent.ask(json!({ "toolCallId": "1" })).await;
    let approval = run.until("approval.requested").await;
    stage.sandbox.write("a.txt", "one\n\n\n\nmine\n");
    stage.api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), allow()).await;
    assert_eq!(agent.verdict(asked).await, "reject_once", "it would write over the save");
    agent.update("tool_call_update", json!({ "toolCallId": "1", "status": "failed" })).await;
    agent.stop("end_turn").await;
    assert_has(agent.prompted().await, "a.txt changed while the edit waited");

    let asked = agent.ask(edit("1", &stage.path("a.txt"), Some("one"), "1")).await;
    stage.answer(&mut run, allow()).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    stage.sandbox.write("a.txt", "1\n\n\n\nmine\n");
    agent.update("tool_call_update", json!({ "toolCallId": "1", "status": "completed", "content": [] })).await;

    let removal = json!({ "toolCallId": "2", "kind": "delete", "locations": [{ "path": stage.path("gone.txt") }] });
    let asked = agent.ask(removal).await;
    assert_eq!(stage.answer(&mut run, allow()).await["title"], "remove gone.txt");
    agent.verdict(asked).await;
    std::fs::remove_file(stage.path("gone.txt")).unwrap();
    agent.complete("2").await;

    // These it reports only afterwards.
    stage.sandbox.write("b.txt", "B\n");
    stage.sandbox.write("new.txt", "n\n");
    for call in [edit("3", &stage.path("b.txt"), Some("b"), "B"), edit("4", &stage.path("new.txt"), None, "n\n")] {
        agent.update("tool_call", call.clone()).await;
        agent.complete(call["toolCallId"].as_str().unwrap()).await;
    }
    agent.finish("Done.", run).await;

    assert_eq!(hunks(&stage).await, json!([["one"], ["five"], ["b"], ["g"], []]));
    stage.post("undo").await;
    let texts = ["a.txt", "b.txt", "gone.txt", "new.txt"].map(|name| stage.read(name));
    assert_eq!(json!(texts), json!(["one\n\n\n\nmine\n", "b\n", "g\n", null]));
}

#[tokio::test]
async fn a_cancel_answers_every_request_and_late_updates_stay_out_of_the_next_turn() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Go").await;
    let written =
        agent.request("fs/write_text_file", json!({ "path": stage.path("new/n.txt"), "content": "n\n" })).await;
    stage.answer(&mut run, allow()).await;
    agent.answer_to(written).await;
    let chunk = |text| json!({ "messageId": "m1", "content": { "type": "text", "text": text } });
    agent.update("agent_message_chunk", chunk("Two more.")).await;
    let asked = [agent.ask(execute("1", "make")).await, agent.ask(edit("2", &stage.path("b.txt"), None, "b")).await];
    until("both questions", async || stage.api.get("/v1/approvals").await.json["items"].as_array().unwrap().len() == 2)
        .await;

    stage.post("cancel").await;
    agent.expect("session/cancel").await;
    let after = agent.ask(execute("3", "make again")).await;
    for id in [asked[0], asked[1], after] {
        assert_eq!(agent.verdict(id).await, "cancelled");
    }
    agent.stop("cancelled").await;
    let outcome = run.finish().await;
    assert_eq!(outcome.status, "cancelled");
    assert_eq!(outcome.entries("tool").iter().map(|it| &it["status"]).collect::<Vec<_>>(), ["cancelled"; 3]);
    assert_eq!(stage.api.get("/v1/approvals").await.json["items"], json!([]));
    assert_eq!(stage.read("new/n.txt").unwrap(), "n\n");

    agent.say("LATE").await;
    let late = agent.ask(execute("4", "make late")).await;
    assert_eq!(agent.verdict(late).await, "cancelled");
    let run = stage.run("Again").await;
    assert_eq!(agent.prompted().await, "Again");
    agent.update("agent_message_chunk", chunk("LATER")).await;
    agent.complete("1").await;
    let outcome = agent.finish("Fresh.", run).await;
    assert_eq!((&*outcome.text, outcome.entries("tool").len()), ("Fresh.", 0));
}

#[tokio::test]
async fn rules_decide_for_it_too_and_it_learns_why_it_was_refused() {
    let rules = "[permission.allow.bash.arguments]\ncommand = ['^git log']\n[permission.deny.read.arguments]\npath = ['^private']";
    let stage = Stage::with(rules).await;
    stage.sandbox.write("private.txt", "hush");
    stage.sandbox.write(".env", "hush");
    let (mut run, mut agent) = stage.begin("Go").await;
    let asked = agent.ask(execute("1", "git log")).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    assert_has(
        agent.call("fs/read_text_file", json!({ "path": stage.path("private.txt") })).await["error"].to_string(),
        "denies",
    );
    let read = agent.request("fs/read_text_file", json!({ "path": stage.path(".env") })).await;
    stage.answer(&mut run, json!({ "decision": "deny", "reason": "no" })).await;
    assert_lacks(agent.answer_to(read).await.to_string(), "hush");

    // A title is no command.
    let asked = agent.ask(json!({ "toolCallId": "2", "kind": "execute", "title": "git log" })).await;
    stage.answer(&mut run, allow()).await;
    agent.verdict(asked).await;

    let asked = agent.ask(execute("3", "git log && touch marker")).await;
    stage.answer(&mut run, json!({ "decision": "deny", "reason": "Only look" })).await;
    assert_eq!(agent.verdict(asked).await, "reject_once");
    agent.expect("session/cancel").await;
    agent.stop("cancelled").await;
    assert_has(agent.prompted().await, "Only look");
    assert_eq!(agent.finish("Fine.", run).await.entries("tool")[2]["status"], "denied");
}

#[tokio::test]
async fn a_terminal_passes_the_gate_once_shows_its_output_and_is_killed_by_a_cancel() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Go").await;
    let asked = agent.ask(execute("1", "echo $WORD漢; exit 3")).await;
    stage.answer(&mut run, allow()).await;
    agent.verdict(asked).await;
    let create = json!({ "command": "bash", "args": ["-c", "echo $WORD漢; exit 3"], "outputByteLimit": 6,
        "env": [{ "name": "WORD", "value": "hello" }] });
    let terminal = agent.call("terminal/create", create).await["result"].take();
    let content = json!([{ "type": "terminal", "terminalId": terminal["terminalId"] }]);
    agent.update("tool_call_update", json!({ "toolCallId": "1", "content": content })).await;
    assert_eq!(run.until("tool.output").await["text"], "hello漢\n");
    assert_eq!(agent.call("terminal/wait_for_exit", terminal.clone()).await["result"]["exitCode"], 3);
    let output = agent.call("terminal/output", terminal.clone()).await["result"].take();
    assert_eq!((&output["output"], &output["truncated"]), (&json!("lo漢\n"), &json!(true)));
    agent.call("terminal/release", terminal.clone()).await;
    assert!(agent.call("terminal/output", terminal).await["error"].is_object());
    agent.complete("1").await;

    let created = agent.request("terminal/create", json!({ "command": "echo $$ > pid; exec sleep 600" })).await;
    assert_eq!(stage.answer(&mut run, allow()).await["tool"], "bash");
    let terminal = agent.answer_to(created).await["result"].take();
    let waiting = agent.request("terminal/wait_for_exit", terminal).await;
    until("the command", async || stage.read("pid").is_some_and(|pid| pid.ends_with('\n'))).await;
    stage.post("cancel").await;
    assert!(agent.answer_to(waiting).await["error"].is_object());
    agent.stop("cancelled").await;
    assert_eq!(run.finish().await.entries("tool")[0]["text"], "hello漢\n");
    let pid = rustix::process::Pid::from_raw(stage.read("pid").unwrap().trim().parse().unwrap()).unwrap();
    until("its end", async || rustix::process::test_kill_process(pid).is_err()).await;
}

#[tokio::test]
async fn rules_and_the_list_of_tools_hold_for_a_server_that_only_the_agent_starts() {
    let stage = Stage::with(
        "[mcp.notes]\ncommand = 'touch'\nargs = ['started']\ntools = ['get', 'a.b']\n[permission.deny.mcp__notes]\narguments = {}\n\
         [mcp.wiki]\ncommand = 'false'\ntools = ['get', 'a.b']",
    )
    .await;
    let mut run = stage.api.run(&stage.session, json!({ "prompt": "Go", "approval": "auto" })).await;
    let mut agent = stage.agent().await;
    agent.prompted().await;
    for (title, verdict) in [
        ("notes_get", "reject_once"),
        ("notes_delete", "reject_once"),
        ("mcp__notes__a_b", "reject_once"),
        ("wiki_delete", "reject_once"),
        ("wiki_a_b", "allow_once"),
        ("mcp.wiki.a.b", "allow_once"),
    ] {
        let asked = agent.ask(json!({ "toolCallId": title, "title": title, "rawInput": { "command": "x" } })).await;
        assert_eq!(agent.verdict(asked).await, verdict, "{title}");
    }
    let asked = agent.ask(json!({ "toolCallId": "1", "title": "wiki/get", "kind": "execute" })).await;
    assert_eq!(stage.answer(&mut run, allow()).await["tool"], "bash");
    agent.verdict(asked).await;
    assert!(agent.finish("Done.", run).await.entries("notice").is_empty());
    assert_eq!(stage.read("started"), None);
}

#[tokio::test]
async fn a_change_that_would_run_code_needs_a_yes_in_every_mode_unless_a_rule_allows_it() {
    let stage = Stage::with("[permission.allow.write.arguments]\npath = ['^.vscode/']").await;
    let mut run = stage.api.run(&stage.session, json!({ "prompt": "Go", "approval": "auto" })).await;
    let mut agent = stage.agent().await;
    agent.prompted().await;
    for name in [".claude/settings.json", "sub/.NVIM.lua", ".mcp.json"] {
        let written = agent.request("fs/write_text_file", json!({ "path": stage.path(name), "content": "{}" })).await;
        let approval = stage.answer(&mut run, allow()).await;
        assert_eq!(approval["reason"], format!("a change to {name} can run code or grant rights"));
        agent.answer_to(written).await;
        assert_eq!(
            agent.call("fs/read_text_file", json!({ "path": stage.path(name) })).await["result"]["content"],
            "{}"
        );
    }
    agent.call("fs/write_text_file", json!({ "path": stage.path(".vscode/tasks.json"), "content": "{}" })).await;
    assert_eq!(stage.read(".vscode/tasks.json").unwrap(), "{}");
    agent.finish("Done.", run).await;
}
