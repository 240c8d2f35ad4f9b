//! `apply_patch`, through the gate and the edit path.

use serde_json::{Value, json};

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const PREFERS_PATCHES: &str = "[models.'local/test']\nedit_tool = 'apply_patch'\n";
const UPDATE_A: &str = "*** Update File: a.txt\n@@\n-one\n+1\n";

fn patch(body: &str) -> Value {
    json!({ "input": format!("*** Begin Patch\n{body}*** End Patch\n") })
}

/// A project with three files, whose model is offered `apply_patch`.
async fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("{PREFERS_PATCHES}{settings}"));
    for name in ["a.txt", "b.txt", "c.txt"] {
        sandbox.write(name, "one\ntwo\n");
    }
    sandbox
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    let mut names: Vec<_> = sandbox.project.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, [".git", "a.txt", "b.txt", "c.txt"]);
    for name in ["a.txt", "b.txt", "c.txt"] {
        assert_file(sandbox, name, "one\ntwo\n");
    }
}

fn offered(sandbox: &Sandbox, request: usize) -> Vec<String> {
    let tools = sandbox.provider.requests()[request].body["tools"].clone();
    tools.as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn one_patch_asks_once_leaves_hunks_and_is_undone_as_a_whole() {
    let sandbox = project("").await;
    let chat = Chat::new(&sandbox, "ask").await;
    let body = format!(
        "{UPDATE_A}*** Update File: b.txt\n*** Move to: d.txt\n one\n-two\n+2\n*** Delete File: c.txt\n\
         *** Add File: e.txt\n+new\n*** Update File: ./a.txt\n-two\n+2\n"
    );
    let (approval, told) = chat.asked("apply_patch", patch(&body), allow()).await;
    assert_eq!([&approval["tool"], &approval["risk"]], ["apply_patch", "warn"]);
    assert_eq!(approval["title"], "patch a.txt, b.txt, c.txt, e.txt");
    for part in ["-one\n-two\n+1\n+2\n", "rename from b.txt\nrename to d.txt\n", "--- a/c.txt\n+++ /dev/null", "+new\n"]
    {
        assert_has(approval["diff"].as_str().unwrap(), part);
    }
    assert_has(told, "Changed a.txt.\nChanged b.txt.\nCreated e.txt.\nRenamed b.txt to d.txt.\nRemoved c.txt.");
    assert_file(&sandbox, "a.txt", "1\n2\n");
    assert_file(&sandbox, "d.txt", "one\n2\n");
    assert_eq!([content(&sandbox, "b.txt"), content(&sandbox, "c.txt")], [None, None]);
    assert_eq!(chat.hunks("d.txt").await[0]["old"], json!(["two"]));

    assert_eq!(chat.post("undo", json!({})).await.status, 200);
    assert_untouched(&sandbox);
}

#[tokio::test]
async fn a_patch_that_fails_anywhere_changes_nothing() {
    let sandbox = project("[permission.allow.remove_file.arguments]").await;
    let chat = Chat::new(&sandbox, "edits").await;
    for (rest, cause) in [
        ("*** Update File: b.txt\n-two more\n+2\n", "b.txt: hunk 1 of 1"),
        ("*** Update File: gone.txt\n-two\n+2\n", "gone.txt does not exist"),
        ("*** Delete File: gone.txt\n", "gone.txt does not exist"),
        ("*** Update File: b.txt\n*** Move to: c.txt\n", "c.txt exists already"),
        ("*** Add File: b.txt\n+new\n", "you have not read it"),
        ("*** Delete File: b.txt\n*** Add File: b.txt\n+new\n", "you have not read it"),
        ("*** Delete File: a.txt\n", "conflict on a.txt"),
        ("*** Add File: d\n+new\n*** Update File: b.txt\n*** Move to: d\n", "conflict on d"),
        // These pass every check, and fail only after other files have been changed.
        ("*** Add File: new/x\n+file\n*** Add File: new/x/y\n+inside\n", "no file was changed"),
        (
            "*** Update File: b.txt\n*** Move to: new/x\n-two\n+2\n*** Update File: c.txt\n*** Move to: new/x/y\n",
            "no file was changed",
        ),
    ] {
        assert_has(chat.call("apply_patch", patch(&format!("{UPDATE_A}{rest}"))).await, cause);
        assert_untouched(&sandbox);
        let pending = chat.api.get(&format!("/v1/changes?workspace={}", sandbox.project.display())).await;
        assert_eq!(pending.json["items"], json!([]), "{rest}");
    }
    assert_eq!(chat.post("undo", json!({})).await.status, 200);
    for name in ["a.txt", "b.txt", "c.txt"] {
        assert_file(&sandbox, name, "one\ntwo\n");
    }
}

#[tokio::test]
async fn each_file_is_judged_as_the_call_that_does_the_same() {
    let sandbox = project(
        "[permission.deny.edit.arguments]
        path = ['^b', 'locked']
        [permission.ask.edit.arguments]
        new_text = ['unsafe']
        [permission.deny.write.arguments]
        path = ['^made']
        [permission.deny.rename_file.arguments]
        new_path = ['^moved']
        [permission.deny.remove_file.arguments]
        path = ['^b']
        [permission.deny.apply_patch.arguments]
        input = ['forbidden']",
    )
    .await;
    let chat = Chat::new(&sandbox, "auto").await;
    for (rest, rule) in [
        ("*** Update File: ./b.txt\n-one\n+1\n", "b.txt: the rule permission.deny.edit"),
        ("*** Update File: c.txt\n*** Move to: locked\n-one\n+1\n", "locked: the rule permission.deny.edit"),
        ("*** Add File: made\n+x\n", "permission.deny.write"),
        ("*** Update File: c.txt\n*** Move to: moved\n", "permission.deny.rename_file"),
        ("*** Update File: c.txt\n*** Move to: ../home/c.txt\n", "restrict_to_project_root"),
        ("*** Delete File: b.txt\n", "permission.deny.remove_file"),
        ("*** Add File: d\n+forbidden\n", "permission.deny.apply_patch"),
    ] {
        assert_has(chat.call("apply_patch", patch(&format!("{UPDATE_A}{rest}"))).await, rule);
    }
    for (rest, reason) in [
        ("*** Delete File: c.txt\n", "it removes a file"),
        ("*** Update File: c.txt\n-one\n+unsafe\n", "permission.ask.edit"),
        ("*** Add File: ../home/x\n+x\n*** Add File: .env\n+x\n", "outside the workspace, and .env may hold secrets"),
    ] {
        let (approval, _) = chat.asked("apply_patch", patch(&format!("{UPDATE_A}{rest}")), deny()).await;
        assert_has(approval["reason"].as_str().unwrap(), reason);
    }
    assert_untouched(&sandbox);
}

#[tokio::test]
async fn always_saves_a_rule_for_each_file_and_a_rule_for_patches_allows_no_removal() {
    let sandbox = project("").await;
    let chat = Chat::new(&sandbox, "ask").await;
    let both = |old: &str| patch(&format!("*** Update File: a.txt\n-{old}\n+x\n*** Update File: b.txt\n-{old}\n+x\n"));
    chat.asked("apply_patch", both("one"), json!({ "decision": "always" })).await;
    assert_eq!(chat.call("apply_patch", both("two")).await, "Changed a.txt.\nChanged b.txt.");
    let update_c = patch("*** Update File: c.txt\n-one\n+1\n");
    chat.asked("apply_patch", update_c.clone(), deny()).await;

    sandbox.configure_more(&format!("{PREFERS_PATCHES}[permission.allow.apply_patch.arguments]"));
    assert_eq!(chat.call("apply_patch", update_c).await, "Changed c.txt.");
    chat.asked("apply_patch", patch("*** Delete File: c.txt\n"), deny()).await;
}

#[tokio::test]
async fn it_takes_the_place_of_edit_and_can_do_only_what_the_runs_other_tools_can() {
    let sandbox = project("").await;
    sandbox.write(".vantage/agents/fixer.md", "---\ndescription: Fixes\ntools: [read, edit]\n---\nYou fix.");
    let chat = Chat::new(&sandbox, "auto").await;
    let attempts = Turn::call("apply_patch", patch("*** Delete File: b.txt\n"))
        .and_call("apply_patch", patch("*** Update File: b.txt\n*** Move to: d.txt\n"))
        .and_call("apply_patch", patch("*** Add File: b.txt\n+x\n"))
        .and_call("apply_patch", patch(UPDATE_A));
    let task = Turn::call("task", json!({ "agent": "fixer", "prompt": "Fix it" }));
    sandbox.provider.script([task, attempts, Turn::text("Fixed."), Turn::text("Done.")]);
    chat.api.ask(&chat.id, "Go").await;

    let chat_has = |name: &str| offered(&sandbox, 0).iter().any(|tool| tool == name);
    assert_eq!(["apply_patch", "edit", "write"].map(chat_has), [true, false, true]);
    assert_eq!(offered(&sandbox, 1), ["read", "apply_patch"]);
    for verb in ["delete", "move", "overwrite"] {
        assert_has(sandbox.provider.requests()[2].body.to_string(), &format!("you may not {verb} b.txt"));
    }
    assert_file(&sandbox, "a.txt", "1\ntwo\n");
    assert_file(&sandbox, "b.txt", "one\ntwo\n");
}

#[tokio::test]
async fn a_patch_that_is_sent_to_the_shell_is_applied_or_gets_a_hint() {
    let sandbox = project("").await;
    sandbox.write("sub/a.txt", "one\n");
    let chat = Chat::new(&sandbox, "edits").await;
    let text = format!("*** Begin Patch\n{UPDATE_A}*** End Patch");
    for command in [format!("apply_patch <<EOF\n{text}\nEOF\nmake test"), format!("ls; apply_patch '{text}'")] {
        assert_has(chat.call("bash", bash(&command)).await, "`apply_patch` is a tool, not a program");
    }
    let (_, told) = chat.asked("bash", bash(&format!("cat <<EOF\napply_patch\n{text}\nEOF")), allow()).await;
    assert_lacks(told, "not a program");

    let in_folder = format!("cd sub && apply_patch <<'EOF'\n{text}\nEOF\n");
    assert_eq!(chat.call("bash", bash(&in_folder)).await, "Changed sub/a.txt.");
    assert_eq!(chat.call("shell", json!({ "command": ["apply_patch", text] })).await, "Changed a.txt.");
    assert_eq!(chat.post("undo", json!({})).await.json["not_reverted"], json!([]));
    assert_file(&sandbox, "a.txt", "one\ntwo\n");
}

#[tokio::test]
async fn it_is_offered_as_free_text_where_the_format_has_such_tools() {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!("model = 'openai/gpt-5'\n[providers.openai]\nbase_url = '{url}/v1'"));
    let api = sandbox.daemon().await;
    sandbox.provider.script([Turn::text("Done.")]);
    let run = json!({ "prompt": "Go", "env": { "OPENAI_API_KEY": "sk-test" } });
    api.run(&api.session().await, run).await.finish().await;
    let tools = sandbox.provider.requests()[0].body["tools"].clone();
    let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "apply_patch");
    assert_eq!(tool.unwrap()["type"], "custom");
}
