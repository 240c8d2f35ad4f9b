//! `vantage changes`, `accept`, `reject`, `unreject`, `undo` and `redo`.

use serde_json::json;

use crate::daemon::changes::chat::{Chat, assert_file, commit_all, content, edit};
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, assert_has, assert_has_all, assert_lacks, until};

const POEM: &str = "one\ntwo\nthree\nfour\nfive\n";

#[tokio::test]
async fn hunks_are_listed_and_resolved_by_id_by_path_or_all_at_once() {
    let sandbox = Sandbox::new().await;
    sandbox.write("src/a.txt", POEM);
    sandbox.write("b.txt", POEM);
    let chat = Chat::new(&sandbox, "edits").await;
    chat.calls(&[
        ("edit", edit("src/a.txt", "one", "1\u{1b}[2J\u{9b}")),
        ("edit", edit("src/a.txt", "five", "5")),
        ("edit", edit("b.txt", "two", "2")),
        ("write", json!({ "path": "new.txt", "content": "new\n" })),
    ])
    .await;
    let files = sandbox.json_lines(&["changes", "--json", "src"]).await;
    assert_eq!((files.len(), &files[0]["hunks"][0]["new"]), (1, &json!(["1\u{1b}[2J\u{9b}"])));
    let id = &files[0]["hunks"][0]["id"].as_str().unwrap()[..8];
    let from_src = Output::of(sandbox.command("vantage").current_dir(sandbox.project.join("src")).arg("changes")).await;
    assert_has_all(from_src.stdout, &["../b.txt:2  [", &format!("\na.txt:1  [{id}]\n-one\n+1␛[2J␦\n")]);
    assert_has(sandbox.succeed(&["changes", "--stat"]).await, "src/a.txt  2 hunks  +2 -2\n");

    assert_has(sandbox.fail(&["reject", "b.txt", "typo.txt"]).await, "typo.txt has no pending hunks");
    assert_has(sandbox.fail(&["reject", "--hunk", id, "--hunk", ""]).await, "nothing was done");
    assert_eq!(sandbox.succeed(&["reject", "--hunk", id]).await, "Rejected 1 hunk in src/a.txt\n");
    assert_file(&sandbox, "src/a.txt", &POEM.replace("five", "5"));
    sandbox.succeed(&["reject", "src"]).await;
    assert_eq!(sandbox.succeed(&["unreject", "src"]).await, "Restored 1 hunk in src/a.txt\n");
    assert_has(sandbox.fail(&["reject", ".."]).await, "is a separate project, so nothing was done");
    assert_eq!(sandbox.succeed(&["accept", "./src/"]).await, "Accepted 1 hunk in src/a.txt\n");

    assert_eq!(sandbox.succeed(&["reject"]).await, "Rejected 1 hunk in b.txt\nRejected 1 hunk in new.txt\n");
    assert_eq!((content(&sandbox, "b.txt"), content(&sandbox, "new.txt")), (Some(POEM.into()), None));
    assert_eq!(sandbox.succeed(&["changes"]).await, "");
    sandbox.kill_daemon().await;
    assert_eq!(sandbox.succeed(&["unreject"]).await, "Restored 1 hunk in b.txt\nRestored 1 hunk in new.txt\n");
    assert_file(&sandbox, "new.txt", "new\n");
    assert_has(sandbox.fail(&["unreject"]).await, "no reject to take back");
    sandbox.succeed(&["unreject", "src/a.txt"]).await;
    assert_eq!(sandbox.succeed(&["accept"]).await.lines().count(), 3);
    assert_eq!(sandbox.succeed(&["changes", "--json"]).await, "");
}

#[tokio::test]
async fn a_reject_covers_moves_and_goes_on_past_a_file_that_it_must_not_change() {
    let sandbox = Sandbox::new().await;
    sandbox.write("old.txt", POEM);
    sandbox.write("mixed.txt", "alpha\nbeta\n");
    sandbox.write("thing", "a file\n");
    commit_all(&sandbox).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("mv old.txt moved.txt; rm thing; mkdir thing; echo x > thing/in; sed -i s/beta/gamma/ mixed.txt").await;
    sandbox.write("mixed.txt", "alpha\ngamma and mine\n");
    let output = sandbox.vantage(&["reject", "mixed.txt", "moved.txt"]).await;
    assert_eq!(output.code, Some(1), "{output:?}");
    assert_has(output.stderr, "another program has changed the hunk at mixed.txt:2");
    assert_file(&sandbox, "mixed.txt", "alpha\ngamma and mine\n");
    assert_eq!((content(&sandbox, "old.txt"), content(&sandbox, "moved.txt")), (Some(POEM.into()), None));
    sandbox.succeed(&["unreject"]).await;
    assert_eq!((content(&sandbox, "old.txt"), content(&sandbox, "moved.txt")), (None, Some(POEM.into())));

    sandbox.succeed(&["accept", "mixed.txt"]).await;
    sandbox.succeed(&["reject"]).await;
    assert_eq!((content(&sandbox, "old.txt"), content(&sandbox, "moved.txt")), (Some(POEM.into()), None));
    assert_file(&sandbox, "thing", "a file\n");
}

#[tokio::test]
async fn a_reject_of_everything_keeps_what_the_user_may_have_written() {
    let sandbox = Sandbox::new().await;
    sandbox.write("mine.txt", POEM);
    commit_all(&sandbox).await;
    let chat = Chat::with_shell(&sandbox).await;
    let mut job = chat.script("sleep 600");
    job["background"] = true.into();
    chat.call("bash", job).await;
    sandbox.write("mine.txt", "mine\n");
    sandbox.succeed(&["jobs", "stop", "1", "--session", &chat.id[..12]]).await;
    until("a hunk", async || sandbox.succeed(&["changes"]).await.contains("(the author is unknown)")).await;
    assert_has(sandbox.vantage(&["reject"]).await.stderr, "Kept the hunks of an unknown author in mine.txt");
    assert_file(&sandbox, "mine.txt", "mine\n");
    sandbox.succeed(&["reject", "--unknown"]).await;
    assert_file(&sandbox, "mine.txt", POEM);
}

#[tokio::test]
async fn undo_goes_back_through_the_conversations_of_a_workspace_and_redo_returns() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", POEM);
    assert_has(sandbox.fail(&["undo"]).await, "nothing to undo");
    for (old, new) in [("one", "1"), ("five", "5")] {
        sandbox.provider.script([Turn::call("edit", edit("a.txt", old, new)), Turn::text("Done.")]);
        sandbox.succeed(&["ask", "--approval", "edits", "Replace", old]).await;
    }
    sandbox.provider.script([Turn::text("It is shorter.")]);
    let session = sandbox.json_lines(&["ask", "--json", "--continue", "Why?"]).await[0]["session"].clone();
    let session = session.as_str().unwrap();
    let elsewhere = Output::of(sandbox.command("vantage").current_dir(&sandbox.home).arg("undo")).await;
    assert_has(elsewhere.stderr, "nothing to undo");

    assert_eq!(sandbox.succeed(&["undo"]).await, "Undid: Replace five\n  a.txt\n");
    assert_file(&sandbox, "a.txt", &POEM.replace("one", "1"));
    assert_has(json!(sandbox.daemon().await.entries(session).await).to_string(), "It is shorter.");
    assert_eq!(sandbox.succeed(&["undo"]).await, "Undid: Replace one\n  a.txt\n");
    assert_file(&sandbox, "a.txt", POEM);
    assert_has(sandbox.fail(&["undo"]).await, "nothing to undo");
    sandbox.succeed(&["redo"]).await;
    assert_file(&sandbox, "a.txt", &POEM.replace("one", "1"));
    sandbox.succeed(&["redo"]).await;
    assert_file(&sandbox, "a.txt", "1\ntwo\nthree\nfour\n5\n");
    assert_has(sandbox.fail(&["redo"]).await, "nothing to redo");

    assert_eq!(sandbox.succeed(&["undo", "--session", &session[..12]]).await, "Undid: Why?\n");
    assert_lacks(json!(sandbox.daemon().await.entries(session).await).to_string(), "It is shorter.");
    sandbox.write("a.txt", "1\ntwo\nthree\nfour\n5 and mine\n");
    sandbox.fail(&["undo"]).await;
    assert_file(&sandbox, "a.txt", "1\ntwo\nthree\nfour\n5 and mine\n");
}

#[tokio::test]
async fn undo_takes_back_the_apply_of_a_worktree() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", POEM);
    commit_all(&sandbox).await;
    sandbox.provider.script([Turn::call("edit", edit("a.txt", "one", "1")), Turn::text("Done.")]);
    let session = sandbox.json_lines(&["ask", "--json", "--worktree", "Edit"]).await[0]["session"].clone();
    assert_has(sandbox.fail(&["undo"]).await, "nothing to undo");
    sandbox.succeed(&["sessions", "apply", &session.as_str().unwrap()[..12]]).await;
    sandbox.succeed(&["undo"]).await;
    assert_file(&sandbox, "a.txt", POEM);
    sandbox.succeed(&["redo"]).await;
    assert_file(&sandbox, "a.txt", &POEM.replace("one", "1"));
}
