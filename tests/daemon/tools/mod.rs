//! The chat as a coding agent: the file tools, the shell, the web, the user's tools, and branches.

mod arguments;
mod branches;
mod editing;
mod encodings;
mod fewer_questions;
mod jobs;
mod large_input;
mod offered;
mod patches;
mod plans;
mod reading;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod shell;
mod users_commands;
mod web;

use serde_json::{Value, json};

use crate::support::{Sandbox, until};

fn bash(command: &str) -> Value {
    json!({ "command": command })
}

/// A command that writes its process id to `name` and then waits.
fn sleeper(name: &str) -> String {
    format!("sh -c 'echo $$ > {name}.tmp; mv {name}.tmp {name}; exec sleep 600'")
}

async fn pid_in(sandbox: &Sandbox, name: &str) -> String {
    until("the process to start", async || sandbox.project.join(name).exists()).await;
    std::fs::read_to_string(sandbox.project.join(name)).unwrap().trim().into()
}

async fn until_gone(pid: &str) {
    let state =
        async || tokio::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().await.unwrap().stdout;
    until("the process to end", async || matches!(state().await.trim_ascii_start().first(), None | Some(b'Z'))).await;
}
