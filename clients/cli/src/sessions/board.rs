//! `vantage sessions board`: prints what the conversations of all projects are doing.

use std::io::{self, IsTerminal};

use console::Term;
use futures::StreamExt;
use tokio::signal::unix::{SignalKind, signal};
use vantage_protocol::{Board, BoardEvent, BoardRow, ErrorCode, Problem};

use crate::client::{Client, events, fetch};
use crate::short_ids::ShortIds;
use crate::terminal::{one_line, print_line};

const TITLE_CELLS: usize = 40;

#[derive(clap::Args)]
pub struct ShowBoard {
    /// Keep printing the board as it changes
    #[arg(short, long)]
    watch: bool,
    /// How many of the latest chats to print. A conversation that runs or has a worktree is always printed
    #[arg(short = 'n', long, default_value = "20")]
    limit: u32,
    /// Print the board as one line of JSON
    #[arg(long)]
    json: bool,
}

impl ShowBoard {
    pub async fn run(self, client: &Client) -> Result<(), Problem> {
        let query = [("limit", self.limit)];
        if !self.watch {
            self.print(client, fetch::<Board>(client.get("/v1/board").query(&query)).await?.items).await;
            return Ok(());
        }
        let mut boards = events(client.get("/v1/board/events").query(&query)).await?;
        let mut resizes =
            signal(SignalKind::window_change()).map_err(|error| ErrorCode::Internal.because(error.to_string()))?;
        let fills_screen = !self.json && io::stdout().is_terminal();
        let mut latest = boards.next().await;
        while let Some(BoardEvent::Changed { items }) = &latest {
            if fills_screen {
                let _ = Term::stdout().clear_screen();
            }
            self.print(client, items.clone()).await;
            tokio::select! {
                event = boards.next() => latest = event,
                _ = resizes.recv(), if fills_screen => {}
            }
        }
        Err(ErrorCode::DaemonUnavailable.because("The daemon has stopped."))
    }

    async fn print(&self, client: &Client, items: Vec<BoardRow>) {
        if self.json {
            return crate::json::print(&Board { items });
        }
        if items.is_empty() {
            print_line("There are no conversations.");
        }
        let ids = ShortIds::of(client, items.iter().map(|row| &row.session.id)).await;
        let (height, width) = Term::stdout()
            .size_checked()
            .map_or((usize::MAX, usize::MAX), |(rows, columns)| (rows.into(), columns.into()));
        // The note on the rows that do not fit needs a line, and so does the cursor.
        let mut free_lines = if self.watch { height.saturating_sub(2).max(2) } else { usize::MAX };
        for (index, row) in items.iter().enumerate() {
            let root = row.worktree.as_ref().map_or(&row.session.workspace, |worktree| &worktree.origin);
            let project = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
            let title = one_line(&row.session.title);
            let title = console::truncate_str(&title, TITLE_CELLS, "…");
            let heading =
                one_line(&format!("{}  {:7}  {project}  {title}", ids.get(&row.session.id), row.state.name()));
            let details = one_line(&details(row));
            let Some(rest) = free_lines.checked_sub(1 + usize::from(!details.is_empty())) else {
                return print_line(&format!("… and {} more", items.len() - index));
            };
            free_lines = rest;
            print_line(&console::truncate_str(&heading, if self.watch { width } else { usize::MAX }, "…"));
            if !details.is_empty() {
                print_line(&console::truncate_str(&format!("    {details}"), width, "…"));
            }
        }
    }
}

/// The row's labels and its last step.
pub fn details(row: &BoardRow) -> String {
    let parts = row.labels.iter().chain([&row.step]).filter(|part| !part.is_empty());
    parts.map(String::as_str).collect::<Vec<_>>().join(" · ")
}
