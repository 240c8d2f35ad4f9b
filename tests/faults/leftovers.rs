//! No process or temporary file stays after a cancel, a delete or a kill.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::process::working_in;
use crate::daemon::changes::chat::*;
use crate::daemon::history::delete;
use crate::support::{Events, Sandbox, assert_has, until};

/// `timeout` moves itself and its child to a new process group.
const IN_OWN_GROUP: &str = "timeout 600 sh -c 'touch started; exec sleep 601'; echo done";

async fn chat_with_shell(sandbox: &Sandbox) -> Chat<'_> {
    sandbox.configure_more(
        "[shell]\nsandbox = false\n[permission.allow.bash.arguments]\ncommand = ['^(timeout|echo|sh) ']\n",
    );
    Chat::new(sandbox, "edits").await
}

async fn start_in_own_group(chat: &Chat<'_>) -> Events {
    let running = chat.begin(&[("bash", json!({ "command": IN_OWN_GROUP }))]).await;
    until("the command to start", async || chat.sandbox.project.join("started").exists()).await;
    running
}

async fn until_no_process(sandbox: &Sandbox) {
    until("every process to end", async || working_in(&sandbox.project) == 0).await;
}

fn partial_files(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.contains(".part")).collect()
}

#[tokio::test]
async fn a_cancel_kills_every_process_group_of_a_command() {
    let sandbox = Sandbox::new().await;
    let chat = chat_with_shell(&sandbox).await;
    let running = start_in_own_group(&chat).await;
    chat.post("cancel", json!({})).await;
    assert_eq!(running.finish().await.status, "cancelled");
    until_no_process(&sandbox).await;
}

#[tokio::test]
async fn a_killed_daemon_leaves_no_process_group_of_a_command() {
    let sandbox = Sandbox::new().await;
    let chat = chat_with_shell(&sandbox).await;
    let _running = start_in_own_group(&chat).await;
    sandbox.kill_daemon().await;
    until_no_process(&sandbox).await;
}

#[tokio::test]
async fn a_command_that_ends_leaves_no_process_group() {
    let sandbox = Sandbox::new().await;
    let chat = chat_with_shell(&sandbox).await;
    sandbox
        .write("start.sh", "timeout 600 sh -c 'touch started; exec sleep 601' &\nuntil [ -e started ]; do :; done\n");
    chat.call("bash", json!({ "command": "sh start.sh" })).await;
    assert!(sandbox.project.join("started").exists());
    until_no_process(&sandbox).await;
}

#[tokio::test]
async fn deleting_a_conversation_kills_its_jobs() {
    let sandbox = Sandbox::new().await;
    let chat = chat_with_shell(&sandbox).await;
    assert_has(chat.call("bash", json!({ "command": IN_OWN_GROUP, "background": true })).await, "Started as job 1");
    until("the job to start", async || sandbox.project.join("started").exists()).await;
    assert_eq!(delete(&chat.api, &chat.id).await.status, 204);
    until_no_process(&sandbox).await;
}

#[tokio::test]
async fn a_backup_to_another_file_system_is_whole_and_leaves_no_partial_file() {
    let sandbox = Sandbox::new().await;
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let copy = folder.path().join("copy.db");
    assert_eq!(sandbox.daemon().await.post("/v1/backup", json!({ "path": copy })).await.status, 201);
    assert_eq!([partial_files(folder.path()), partial_files(&sandbox.state)].concat(), [""; 0]);
    let elsewhere = Sandbox::new().await;
    fs::copy(copy, elsewhere.state.join("vantage.db")).unwrap();
    super::assert_intact(elsewhere.database().await).await;
}

#[tokio::test]
async fn a_killed_backup_leaves_no_partial_file() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let fill = "CREATE TABLE filler AS SELECT zeroblob(100000000) AS bytes";
    sqlx::query(fill).execute(&mut sandbox.database().await).await.unwrap();
    let backup = api.request(reqwest::Method::POST, "/v1/backup").json(&json!({ "path": sandbox.project }));
    let backup = tokio::spawn(backup.send());
    until("the backup to start", async || !partial_files(&sandbox.state).is_empty() || backup.is_finished()).await;
    sandbox.kill_daemon().await;
    assert_eq!(partial_files(&sandbox.project), [""; 0]);
    sandbox.daemon().await;
    assert_eq!(partial_files(&sandbox.state), [""; 0]);
}
