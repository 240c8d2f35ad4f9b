//! A disk that fills up: a small file system that bubblewrap makes for the daemon alone.

use std::fs;

use serde_json::json;

use super::process::Process;
use crate::daemon::remote::serve;
use crate::support::provider::Turn;
use crate::support::{BINARY, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn a_full_disk_is_named_and_the_conversation_goes_on_once_there_is_room() {
    let sandbox = Sandbox::new().await;
    let disk = sandbox.home.join("disk");
    std::os::unix::fs::symlink(disk.join("vantage.db"), sandbox.state.join("vantage.db")).unwrap();
    let mut command = sandbox.command("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "8000000", "--tmpfs"]).arg(&disk).args([BINARY, "serve"]);
    let _daemon = serve(&mut command).await;
    let api = sandbox.daemon().await;
    let inside = Process::of(&api).await.0.join("root").join(disk.strip_prefix("/").unwrap());

    let (turn, feed) = Turn::live();
    sandbox.provider.script([Turn::text("Before."), turn, Turn::text("After.")]);
    let session = api.session().await;
    api.ask(&session, "First").await;
    let mut running = api.run(&session, json!({ "prompt": "Second" })).await;
    feed.send("Under way");
    running.until_text("Under way").await;
    assert_eq!(
        fs::write(inside.join("filler"), vec![1; 8_000_000]).unwrap_err().kind(),
        std::io::ErrorKind::StorageFull
    );
    feed.send(&" and on".repeat(2000));
    feed.finish();
    let outcome = running.finish().await;
    assert_eq!((&*outcome.status, &outcome.error["code"]), ("failed", &json!("storage")));
    assert_has(outcome.error.to_string(), "the disk is full");
    let refused = api.post(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Refused" })).await;
    assert_has(refused.problem("storage"), "the disk is full");
    assert_has(api.post("/v1/backup", json!({ "path": disk })).await.problem("storage"), "the disk is full");

    fs::remove_file(inside.join("filler")).unwrap();
    assert_eq!(api.ask(&session, "Third").await.text, "After.");
    let entries = json!(api.entries(&session).await).to_string();
    ["First", "Before.", "Second", "Third"].iter().for_each(|text| assert_has(&entries, text));
    assert_lacks(entries, "Refused");
    assert_eq!(api.post("/v1/backup", json!({ "path": sandbox.state.join("copy") })).await.status, 201);
    fs::rename(sandbox.state.join("copy"), sandbox.state.join("vantage.db")).unwrap();
    super::assert_intact(sandbox.database().await).await;
}

#[tokio::test]
async fn a_worktree_on_a_full_disk_is_refused_or_stays_whole() {
    let sandbox = crate::daemon::worktrees::project(&[("a.txt", "one\n")]).await;
    let disk = sandbox.state.join("worktrees");
    let mut command = sandbox.command("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "2000000", "--tmpfs"]).arg(&disk).args([BINARY, "serve"]);
    let _daemon = serve(&mut command).await;
    let api = sandbox.daemon().await;
    let inside = Process::of(&api).await.0.join("root").join(disk.strip_prefix("/").unwrap());

    let large = sandbox.write("large", vec![1; 3_000_000]);
    let refused = api.post("/v1/sessions", json!({ "workspace": sandbox.project, "worktree": true })).await;
    assert_has(refused.problem("storage"), "Free some space");
    assert_eq!(fs::read_dir(&inside).unwrap().count(), 0);
    fs::remove_file(large).unwrap();

    let (chat, _) = crate::daemon::worktrees::in_worktree(&sandbox).await;
    chat.edit("a.txt", "one", "ONE").await;
    fs::write(inside.join("filler"), vec![1; 2_000_000]).unwrap_err();
    assert_has(chat.post("apply", json!({})).await.problem("storage"), "Free some space");
    fs::remove_file(inside.join("filler")).unwrap();
    assert_eq!(chat.post("apply", json!({ "remove": true })).await.status, 200);
    assert_eq!(fs::read_to_string(sandbox.project.join("a.txt")).unwrap(), "ONE\n");
}
