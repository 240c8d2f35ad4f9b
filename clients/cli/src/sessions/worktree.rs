//! The subcommands of `vantage sessions` that act on a conversation's worktree.

use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;
use vantage_config::Paths;
use vantage_protocol::{
    Applied, Apply, Committed, Env, ErrorCode, HandedBack, NewCommit, NewRun, Problem, Worktree, WorktreeDiff,
};

use crate::client::{Client, fetch, session_route};
use crate::terminal::{one_line, print_line, print_stderr};
use crate::{ask, review};

#[derive(Subcommand)]
pub enum WorktreeCommand {
    /// Print the changes in a conversation's worktree as a patch
    Diff {
        id: String,
        /// Include the changes that are applied already
        #[arg(long)]
        all: bool,
    },
    /// Have a model review the changes in a conversation's worktree
    #[command(name = "review")]
    ReviewChanges {
        id: String,
        #[command(flatten)]
        review: Box<review::Review>,
    },
    /// Bring the changes in a conversation's worktree into your files, as pending hunks
    Apply {
        id: String,
        /// Also bring the changes that were applied before and then rejected
        #[arg(long)]
        all: bool,
        /// Remove the worktree afterwards, and discard the other attempts at the same prompt
        #[arg(long)]
        remove: bool,
    },
    /// Merge your changes into a conversation's worktree, and have its model resolve the conflicts
    HandBack {
        id: String,
        /// Resolve the conflicts of `apply --all`
        #[arg(long)]
        all: bool,
        /// More instructions for the model
        prompt: Vec<String>,
    },
    /// Commit the changes in a conversation's worktree to a new branch
    Commit {
        id: String,
        branch: String,
        /// The commit's message. By default, the conversation's title
        #[arg(short, long)]
        message: Option<String>,
    },
    /// Remove a conversation's worktree. Its work is kept until the conversation is deleted
    Discard { id: String },
    /// Bring back a worktree that was discarded, or deleted by hand, and print its path
    Restore { id: String },
}

impl WorktreeCommand {
    pub async fn run(self, client: &Client, paths: &Paths) -> Result<ExitCode, Problem> {
        match self {
            Self::Diff { id, all } => {
                let diff: WorktreeDiff = fetch(client.get(&session_route(&id, "/diff")).query(&[("all", all)])).await?;
                super::print_exactly(diff.patch)?;
            }
            Self::ReviewChanges { id, review } => {
                let Worktree { path, .. } = fetch(client.get(&session_route(&id, "/worktree"))).await?;
                std::env::set_current_dir(path).map_err(|_| {
                    let detail = format!("The worktree is gone. Run `vantage sessions restore {id}` first.");
                    ErrorCode::WorkspaceNotFound.because(detail)
                })?;
                return review.run(paths).await;
            }
            Self::Apply { id, all, remove } => apply(client, &id, Apply { all, remove }).await?,
            Self::HandBack { id, all, prompt } => {
                let request = NewRun { prompt: prompt.join(" "), env: Some(Env::current()), ..NewRun::default() };
                let interrupts = ask::catch_interrupts()?;
                let HandedBack { run, .. } =
                    fetch(client.post(&session_route(&id, "/hand-back"), &request).query(&[("all", all)])).await?;
                match run {
                    Some(run) => return ask::follow::follow(client, &run, interrupts).await,
                    None => print_stderr("The worktree now has your changes. There was no conflict."),
                }
            }
            Self::Commit { id, branch, message } => {
                let new = NewCommit { branch, message, env: Some(Env::current()) };
                let Committed { branch, commits } = fetch(client.post(&session_route(&id, "/commit"), &new)).await?;
                if commits.len() > 1 {
                    print_stderr(&format!(
                        "The first commit of {branch} has your uncommitted changes to the same files."
                    ));
                }
                commits.iter().for_each(|commit| print_line(commit));
            }
            Self::Discard { id } => {
                fetch::<Worktree>(client.post(&session_route(&id, "/discard"), &json!({}))).await?;
                print_stderr(&format!("The worktree is removed. `vantage sessions restore {id}` brings it back."));
            }
            Self::Restore { id } => {
                let Worktree { path, note, .. } =
                    fetch(client.post(&session_route(&id, "/restore"), &json!({}))).await?;
                print_line(&one_line(&path.to_string_lossy()));
                note.iter().for_each(|note| print_stderr(note));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Prints the changed files on stdout.
pub async fn apply(client: &Client, id: &str, apply: Apply) -> Result<(), Problem> {
    let Applied { files, notes, .. } = fetch(client.post(&session_route(id, "/apply"), &apply)).await?;
    files.iter().for_each(|file| print_line(&one_line(file)));
    print_stderr(if files.is_empty() { "There was nothing to apply." } else { "The changes are pending hunks now." });
    notes.iter().for_each(|note| print_stderr(note));
    Ok(())
}
