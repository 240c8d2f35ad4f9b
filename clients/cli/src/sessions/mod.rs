//! `vantage sessions`: lists and manages conversations, and their worktrees.

mod board;
mod list;
pub mod worktree;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};
use futures::future::join_all;
use reqwest::Method;
use serde_json::json;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem, Saved, Session};

use self::list::Listing;
use crate::client::{Client, current_folder, fetch, send, session_route};
use crate::launch;
use crate::terminal::{can_draw, one_line, print_line, print_markdown, print_stderr, sanitize};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Sessions {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Subcommand)]
enum Command {
    /// Print this project's conversations, newest first. This is the default
    List(Listing),
    /// Print what the conversations of all projects are doing, and what waits for you
    Board(board::ShowBoard),
    /// Stop a conversation's runs
    Cancel { id: String },
    #[command(flatten)]
    Worktree(Box<worktree::WorktreeCommand>),
    /// Print the conversations in which a message contains all the words. Exits with 1 if there are none
    Search {
        /// The words to find. Put `--` before a word that starts with a dash
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a conversation with a table of contents, or write it to a file
    #[command(visible_alias = "show")]
    Export {
        id: String,
        /// The format. By default JSON for a file that ends in .json, and otherwise Markdown
        #[arg(long)]
        format: Option<Format>,
        /// The file or folder to write to
        #[arg(short, long)]
        output: Option<PathBuf>,
        /// Replace an existing file
        #[arg(long, requires = "output")]
        overwrite: bool,
    },
    /// Read a JSON export into this project, and print its new id
    Import { file: PathBuf },
    /// Give a conversation a title
    Rename {
        id: String,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Erase conversations permanently
    Delete {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

impl Sessions {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self.command.unwrap_or(Command::List(self.listing)) {
            Command::List(listing) => listing.list(&client).await?,
            Command::Board(board) => board.run(&client).await?,
            Command::Cancel { id } => drop(send(client.post(&session_route(&id, "/cancel"), &json!({}))).await?),
            Command::Worktree(command) => return command.run(&client, paths).await,
            Command::Search { words, listing } => return listing.search(&client, words.join(" ")).await,
            Command::Export { id, format, output: None, .. } => {
                print(&client, &id, format).await?;
            }
            Command::Export { id, format, output: Some(path), overwrite } => {
                let save = json!({ "path": absolute(&path)?, "format": format, "overwrite": overwrite });
                let Saved { path } = fetch(client.post(&session_route(&id, "/save"), &save)).await?;
                print_line(&one_line(&path.to_string_lossy()));
            }
            Command::Import { file } => {
                // Resolve the path here, because the daemon has a different /dev/stdin.
                let query =
                    [("workspace", current_folder()?), ("file", absolute(&file.canonicalize().unwrap_or(file))?)];
                let request = client.request(Method::POST, "/v1/sessions/import").query(&query);
                print_line(fetch::<Session>(request).await?.id.as_str());
            }
            Command::Rename { id, title } => {
                send(client.request(Method::PATCH, &session_route(&id, "")).json(&json!({ "title": title.join(" ") })))
                    .await?;
            }
            Command::Delete { ids } => {
                // Send the deletes together, so that they share one pass over the database file.
                let outcomes =
                    join_all(ids.iter().map(|id| send(client.request(Method::DELETE, &session_route(id, ""))))).await;
                let failures =
                    outcomes.into_iter().filter_map(Result::err).inspect(|problem| print_stderr(&problem.detail));
                return Ok(if failures.count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Prints an export. A terminal draws it, unless a format was asked for.
async fn print(client: &Client, id: &str, format: Option<Format>) -> Result<(), Problem> {
    let query = [("format", format.unwrap_or(Format::Markdown))];
    let response = send(client.get(&session_route(id, "/export")).query(&query)).await?;
    let text = response.text().await.map_err(|error| incomplete(&error))?;
    if format.is_none() && can_draw() {
        print_markdown(&text)
    } else {
        print_exactly(text)?
    }
    crate::client::mark_read(client, id).await;
    Ok(())
}

/// Control characters are replaced only on a terminal, so a pipe or a file gets the exact bytes.
fn print_exactly(text: String) -> Result<(), Problem> {
    let mut stdout = std::io::stdout();
    let text = if stdout.is_terminal() { sanitize(&text) } else { text };
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(incomplete(&error)),
        _ => Ok(()),
    }
}

fn incomplete(cause: &dyn std::fmt::Display) -> Problem {
    ErrorCode::Internal.because(format!("The output is incomplete: {cause}."))
}

fn absolute(path: &Path) -> Result<String, Problem> {
    Path::new(&current_folder()?).join(path).into_os_string().into_string().map_err(|_| {
        ErrorCode::InvalidRequest.because(format!("The name {} is not UTF-8. Choose another.", path.display()))
    })
}
