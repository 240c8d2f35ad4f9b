//! Undo, redo, reject and unreject apply whole or not at all, and never twice.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Chat, assert_file, commit_all, content, edit, last_request};
use crate::support::{Sandbox, assert_has, until};

fn functions(names: &str) -> String {
    names.chars().map(|name| format!("def {name}():\n    x = load()\n    return x\n\n\n")).collect()
}

#[tokio::test]
async fn what_is_taken_back_is_not_taken_back_again() {
    for with_git in [false, true] {
        let sandbox = Sandbox::new().await;
        sandbox.write("a.py", functions("abcd"));
        commit_all(&sandbox).await;
        let chat = Chat::new(&sandbox, "edits").await;
        chat.calls(&["a", "c"].map(|name| ("edit", edit("a.py", &functions(name), "")))).await;
        if with_git {
            sandbox.git(&["restore", "a.py"]).await;
        }
        chat.undo().await;
        chat.resolve("a.py", "reject", Value::Null).await;
        assert_file(&sandbox, "a.py", &functions("abcd"));
    }
}

#[tokio::test]
async fn undo_after_a_reject_of_two_runs_changes_nothing() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "top\nv0\nend\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "v0", "v1").await;
    chat.edit("a.txt", "v1", "v2").await;
    chat.resolve("a.txt", "reject", Value::Null).await;
    for _ in 0..2 {
        assert_eq!(chat.undo().await["files"], json!([]));
        assert_file(&sandbox, "a.txt", "top\nv0\nend\n");
    }
}

#[tokio::test]
async fn undo_makes_an_earlier_runs_hunk_pending_again() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "top\nv0\nend\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "v0", "v1").await;
    chat.edit("a.txt", "v1", "v0").await;
    chat.undo().await;
    assert_eq!(chat.hunks("a.txt").await[0]["summary"], "v1");
}

#[tokio::test]
async fn a_read_only_file_stops_the_whole_undo() {
    let sandbox = Sandbox::new().await;
    let paths = ["a.txt", "b.txt"];
    paths.iter().for_each(|path| drop(sandbox.write(path, "old\n")));
    let chat = Chat::new(&sandbox, "edits").await;
    chat.calls(&paths.map(|path| ("edit", edit(path, "old", "new")))).await;
    let set_mode = |mode| fs::set_permissions(sandbox.project.join("b.txt"), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o444);
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "b.txt is read-only");
    assert_file(&sandbox, "a.txt", "new\n");
    assert_eq!(chat.changed_files().await, paths);
    set_mode(0o644);
    chat.undo().await;
    paths.iter().for_each(|path| assert_file(&sandbox, path, "old\n"));
}

#[tokio::test]
async fn an_undo_with_renames_that_a_crash_interrupts_is_finished() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.rename_file.arguments]");
    let numbers = 100..160;
    numbers.clone().for_each(|number| drop(sandbox.write(format!("old{number}"), "old\n")));
    let chat = Chat::new(&sandbox, "edits").await;
    let calls = numbers.clone().flat_map(|number| {
        let path = format!("old{number}");
        [
            ("edit", edit(&path, "old", "new")),
            ("rename_file", json!({ "path": path, "new_path": format!("new{number}") })),
        ]
    });
    chat.calls(&calls.collect::<Vec<_>>()).await;
    let undo =
        chat.api.request(reqwest::Method::POST, &format!("/v1/sessions/{}/undo", chat.id)).json(&json!({})).send();
    let kill = async {
        until("the first rename to be undone", async || sandbox.project.join("old159").exists()).await;
        sandbox.kill_daemon().await;
    };
    let _ = tokio::join!(undo, kill);

    let chat = Chat { api: sandbox.daemon().await, ..chat };
    numbers.clone().for_each(|number| assert_file(&sandbox, &format!("old{number}"), "old\n"));
    assert_eq!((chat.api.entries(&chat.id).await.len(), chat.changed_files().await.len()), (0, 0));
    assert_eq!(chat.post("redo", json!({})).await.status, 200);
    numbers.for_each(|number| assert_file(&sandbox, &format!("new{number}"), "new\n"));
}

#[tokio::test]
async fn a_reject_is_taken_back_by_its_own_action_and_never_by_undo() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n-\ntwo\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "one", "ONE").await;
    chat.edit("a.txt", "two", "TWO").await;
    chat.resolve("a.txt", "reject", json!([chat.hunks("a.txt").await[0]["id"]])).await;
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\n-\ntwo\n");

    sandbox.kill_daemon().await;
    let chat = Chat { api: sandbox.daemon().await, ..chat };
    sandbox.write("a.txt", "one, mine\n-\ntwo\n");
    assert_has(chat.resolve("a.txt", "unreject", Value::Null).await.problem("conflict"), "has later changes");
    sandbox.write("a.txt", "mine\n\none\n-\ntwo\n");
    assert_eq!(chat.resolve("a.txt", "unreject", Value::Null).await.json["hunks"][0]["old"], json!(["one"]));
    assert_file(&sandbox, "a.txt", "mine\n\nONE\n-\ntwo\n");
    assert_has(chat.resolve("a.txt", "unreject", Value::Null).await.problem("conflict"), "no reject to take back");
}

#[tokio::test]
async fn a_users_new_file_that_a_round_lists_survives_a_reject() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let workspace = sandbox.project.display();
    chat.api.post(&format!("/v1/baseline?workspace={workspace}"), json!({})).await;
    sandbox.write("notes.txt", "mine\n");
    chat.api.post(&format!("/v1/baseline/rounds?workspace={workspace}"), json!({})).await;
    chat.resolve("notes.txt", "reject", Value::Null).await;
    assert_eq!(content(&sandbox, "notes.txt"), None);
    let in_trash = fs::read_dir(sandbox.state.join("trash")).unwrap().next().unwrap().unwrap().path().join("notes.txt");
    assert_eq!(fs::read_to_string(in_trash).unwrap(), "mine\n");
    chat.resolve("notes.txt", "unreject", Value::Null).await;
    assert_file(&sandbox, "notes.txt", "mine\n");
}

#[tokio::test]
async fn the_model_hears_of_a_reject_that_a_crash_follows() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "one", "two").await;
    let body = json!({ "path": sandbox.project.join("a.txt"), "action": "reject" });
    let reject = chat.api.request(reqwest::Method::POST, "/v1/changes").json(&body).send();
    let kill = async {
        until("the file to change", async || content(&sandbox, "a.txt").is_some_and(|text| text == "one\n")).await;
        sandbox.kill_daemon().await;
    };
    let _ = tokio::join!(reject, kill);
    let chat = Chat { api: sandbox.daemon().await, ..chat };
    chat.call("ls", json!({})).await;
    assert_has(last_request(&sandbox), "The user rejected this change of yours to a.txt");
}

#[tokio::test]
async fn hundreds_of_rejects_leave_room_for_the_next_prompt() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[models.'local/test']\ncontext_window = 8000");
    sandbox.write(
        "a.txt",
        (0..300)
            .map(|number| format!("{number}: a line that is long enough, with the old word\n-\n"))
            .collect::<String>(),
    );
    let chat = Chat::new(&sandbox, "edits").await;
    chat.call("edit", json!({ "path": "a.txt", "old_text": "old", "new_text": "new", "replace_all": true })).await;
    let hunks = chat.hunks("a.txt").await;
    assert_eq!(hunks.len(), 300);
    for hunk in &hunks[..100] {
        chat.resolve("a.txt", "reject", json!([hunk["id"]])).await;
    }
    chat.resolve("a.txt", "reject", Value::Null).await;
    assert_has(chat.call("ls", json!({})).await, "a.txt");
    assert_has(last_request(&sandbox), "The user rejected this change of yours to a.txt");
}

#[tokio::test]
async fn one_run_is_undone_and_redone_while_later_runs_stay() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n-\ntwo\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "one", "ONE").await;
    let run = chat.api.entries(&chat.id).await[0]["run"].as_str().unwrap().to_owned();
    chat.edit("a.txt", "two", "TWO").await;
    let conversation = chat.api.entries(&chat.id).await;

    chat.post("undo", json!({ "run": run, "only": true })).await;
    assert_file(&sandbox, "a.txt", "one\n-\nTWO\n");
    assert_eq!(chat.api.entries(&chat.id).await, conversation);
    chat.edit("a.txt", "-", "=").await;
    chat.post(&format!("redo?run={run}"), json!({})).await;
    assert_file(&sandbox, "a.txt", "ONE\n=\nTWO\n");
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "ONE\n-\nTWO\n");
}

#[tokio::test]
async fn changes_that_a_later_run_reversed_are_pending_again_after_its_undo() {
    let sandbox = Sandbox::new().await;
    sandbox.write("run.sh", "run\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("echo new > new.txt; printf '\\0' > new.bin; chmod +x run.sh").await;
    chat.shell("rm new.txt new.bin; chmod -x run.sh").await;
    assert_eq!(chat.changed_files().await, [""; 0]);
    chat.undo().await;
    assert_eq!(chat.changed_files().await, ["new.bin", "new.txt", "run.sh"]);
    chat.resolve("new.txt", "reject", Value::Null).await;
    assert_eq!(content(&sandbox, "new.txt"), None);
}

#[tokio::test]
async fn an_undone_runs_line_is_pending_when_another_undo_brings_it_back() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "start\ncheck\nload\ncheck\nend\n");
    let first = Chat::new(&sandbox, "edits").await;
    let second = Chat::new(&sandbox, "edits").await;
    first.edit("a.txt", "check\nload\ncheck", "verify\nload\nverify").await;
    second.edit("a.txt", "verify\nload", "start\nload\ncheck\nend\nload").await;
    first.undo().await;
    second.undo().await;
    assert_file(&sandbox, "a.txt", "start\nverify\nload\ncheck\nend\n");
    second.resolve("a.txt", "reject", Value::Null).await;
    assert_file(&sandbox, "a.txt", "start\ncheck\nload\ncheck\nend\n");
}
