//! Writes to the user's files that could lose something.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::fs::{XattrFlags, getxattr, setxattr};
use serde_json::{Value, json};

use super::process::Process;
use crate::daemon::changes::chat::*;
use crate::daemon::remote::serve;
use crate::support::provider::Turn;
use crate::support::{BINARY, Sandbox, assert_has};

const ACL: &str = "system.posix_acl_access";

/// The kernel's form of `user::rw-, user:4321:rw-, group::r--, mask::rw-, other::---`.
fn acl() -> Vec<u8> {
    let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 6, 4321), (4, 4, !0), (0x10, 6, !0), (0x20, 0, !0)];
    let entries =
        entries.map(|(tag, rights, id)| [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    [2u32.to_le_bytes().to_vec(), entries.concat()].concat()
}

fn attribute(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0; 256];
    getxattr(path, name, &mut value[..]).ok().map(|size| value[..size].to_vec())
}

#[tokio::test]
async fn a_file_that_the_model_has_only_edited_is_not_overwritten() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\ntwo\n");
    let write = json!({ "path": "a.txt", "content": "only this\n" });
    assert_has(chat.call("write", write.clone()).await, "you have not read it");
    chat.edit("a.txt", "one", "1").await;
    assert_has(chat.call("write", write).await, "lines that you have not seen");
    assert_file(&sandbox, "a.txt", "1\ntwo\n");
}

#[tokio::test]
async fn a_hard_linked_file_on_a_full_disk_stays_whole() {
    let sandbox = Sandbox::new().await;
    let disk = sandbox.project.join("disk");
    let mut command = sandbox.command("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "262144", "--tmpfs"]).arg(&disk).args([BINARY, "serve"]);
    let _daemon = serve(&mut command).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let inside = Process::of(&chat.api).await.0.join("root").join(disk.strip_prefix("/").unwrap());
    let original = format!("first\n{}", "line\n".repeat(10_000));
    fs::write(inside.join("a.txt"), &original).unwrap();
    fs::hard_link(inside.join("a.txt"), inside.join("b.txt")).unwrap();
    fs::write(inside.join("filler"), vec![1; 262_144]).unwrap_err();

    let longer = "more\n".repeat(4000);
    assert_has(chat.edit("disk/a.txt", "first\n", &longer).await, "No space left");
    assert!(fs::read_to_string(inside.join("b.txt")).unwrap() == original);
    fs::remove_file(inside.join("filler")).unwrap();
    assert_has(chat.edit("disk/a.txt", "first\n", &longer).await, "Changed");
    assert!(fs::read_to_string(inside.join("b.txt")).unwrap() == original.replace("first\n", &longer));
    chat.resolve("disk/a.txt", "reject", Value::Null).await;
    assert!(fs::read_to_string(inside.join("b.txt")).unwrap() == original);
}

#[tokio::test]
async fn lines_that_another_program_appends_during_edits_are_kept() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let path = sandbox.write("a.txt", "head\n");
    let is_done = Arc::new(AtomicBool::new(false));
    let appender = std::thread::spawn({
        let is_done = is_done.clone();
        move || {
            let mut count = 0;
            while !is_done.load(Ordering::Relaxed) {
                let mut file = File::options().append(true).open(&path).unwrap();
                file.write_all(b"appended\n").unwrap();
                // If this thread was suspended between the open and the write, no program could have seen the write coming.
                count += usize::from(file.metadata().unwrap().nlink() > 0);
                std::thread::sleep(Duration::from_millis(7));
            }
            count
        }
    });
    chat.calls(&vec![("edit", edit("a.txt", "head", "head.")); 40]).await;
    is_done.store(true, Ordering::Relaxed);
    let appended = appender.join().unwrap();
    assert!(content(&sandbox, "a.txt").unwrap().matches("appended\n").count() >= appended);
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 2, "only .git and the file");
}

#[tokio::test]
async fn the_acl_the_attributes_and_the_mode_survive_an_edit_and_a_removal() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let path = sandbox.write("a.txt", "old\n");
    setxattr(&path, "user.note", b"mine", XattrFlags::empty()).unwrap();
    setxattr(&path, ACL, &acl(), XattrFlags::empty()).unwrap();
    let script = sandbox.write("run.sh", "old\n");
    fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
    // A new file in the folder would inherit this ACL.
    setxattr(&sandbox.project, "system.posix_acl_default", &acl(), XattrFlags::empty()).unwrap();

    for (name, path) in [("a.txt", path), ("run.sh", script)] {
        let state = || (attribute(&path, "user.note"), attribute(&path, ACL), path.metadata().unwrap().mode());
        let before = state();
        assert_has(chat.edit(name, "old", "new").await, "Changed");
        assert_eq!(state(), before, "{name} after the edit");
        chat.asked("remove_file", json!({ "path": name }), allow()).await;
        assert!(!path.exists());
        assert_eq!(chat.post("undo", json!({})).await.status, 200);
        assert_eq!(state(), before, "{name} after the undo");
    }
}

#[tokio::test]
async fn a_workspace_that_is_moved_during_a_run_is_not_made_again() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let (turn, feed) = Turn::live();
    let write = |path: &str| json!({ "path": path, "content": "text\n" });
    sandbox
        .provider
        .script([turn.and_call("write", write("a.txt")).and_call("write", write("new/b.txt")), Turn::text("Done.")]);
    let mut running = chat.api.run(&chat.id, json!({ "prompt": "Write" })).await;
    feed.send("Writing");
    running.until_text("Writing").await;
    fs::rename(&sandbox.project, sandbox.home.join("moved")).unwrap();
    feed.finish();
    let outcome = running.finish().await;
    let results = outcome.entries("tool");
    assert_eq!(results.len(), 2);
    results.iter().for_each(|result| assert_has(result["text"].as_str().unwrap(), "was moved or deleted"));
    assert!(!sandbox.project.exists());
}
