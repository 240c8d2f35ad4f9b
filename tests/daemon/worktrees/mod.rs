//! Conversations in worktrees, several attempts at one prompt, and the board.

mod applying;
pub mod attempts;
mod board;
mod clean_up;
mod sandbox;
mod settings;
mod starting;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::daemon::changes::chat::*;
use crate::support::{Output, Sandbox};

pub const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";
/// The settings under which `Chat::shell` needs no approval.
const ALLOWS_SCRIPTS: &str = "[permission.allow.bash.arguments]\ncommand = ['^sh ']\n";

/// The mode and the bytes of each file and link, by relative path.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// A project with these files in its one commit.
pub async fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(ALLOWS_SCRIPTS);
    files.iter().for_each(|(path, content)| drop(sandbox.write(path, content)));
    commit_all(&sandbox).await;
    sandbox
}

/// Returns a chat in a new worktree, and the worktree's path.
pub async fn in_worktree(sandbox: &Sandbox) -> (Chat<'_>, PathBuf) {
    let api = sandbox.daemon().await;
    let new = json!({ "workspace": sandbox.project, "approval": "edits", "worktree": true });
    let session = api.post("/v1/sessions", new).await;
    assert_eq!(session.status, 201, "{session:?}");
    let [id, path] = ["id", "workspace"].map(|field| session.json[field].as_str().unwrap().to_owned());
    (Chat { sandbox, api, id }, path.into())
}

/// Sends a request that must succeed.
async fn act(chat: &Chat<'_>, action: &str, body: Value) -> Value {
    let reply = chat.post(action, body).await;
    assert_eq!(reply.status, 200, "{action}: {reply:?}");
    reply.json
}

async fn apply(chat: &Chat<'_>) -> Value {
    act(chat, "apply", json!({})).await
}

/// Runs a script that must succeed, as the user would, and returns its output.
async fn shell_in(sandbox: &Sandbox, folder: &Path, script: &str) -> String {
    let identity = ["AUTHOR", "COMMITTER"].map(|who| format!("GIT_{who}_NAME=Test GIT_{who}_EMAIL=t@example.com"));
    let script = format!("export {}\n{script}", identity.join(" "));
    let output = Output::of(sandbox.command("sh").args(["-ec", &script]).current_dir(folder)).await;
    assert_eq!(output.code, Some(0), "{script}: {output:?}");
    output.stdout
}

async fn shell(sandbox: &Sandbox, script: &str) -> String {
    shell_in(sandbox, &sandbox.project, script).await
}

/// Everything under `root` but git's own folders.
fn files(root: &Path) -> Files {
    let mut files = Files::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with(".git"))
        {
            let found = path.symlink_metadata().unwrap();
            let bytes = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if found.is_dir() => {
                    folders.push(path);
                    continue;
                }
                Err(_) => fs::read(&path).unwrap(),
            };
            files.insert(path.strip_prefix(root).unwrap().into(), (found.mode(), bytes));
        }
    }
    files
}

/// Every file of the user's repository, with its index, refs, stash and objects.
fn repository(sandbox: &Sandbox) -> Files {
    files(&sandbox.project.join(".git"))
}
