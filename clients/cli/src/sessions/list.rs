//! Prints lists of conversations and search results.

use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use jiff::tz::TimeZone;
use vantage_protocol::{
    Board, BoardRow, BoardState, Env, FoundBy, NewSearch, Problem, SearchPage, Session, SessionPage,
};

use crate::client::{Client, current_folder, fetch};
use crate::json;
use crate::short_ids::ShortIds;
use crate::terminal::{one_line, print_line, print_stderr};

#[derive(clap::Args)]
pub struct Listing {
    /// Include the conversations of every project
    #[arg(long)]
    all: bool,
    /// The maximum number to print
    #[arg(short = 'n', long, default_value = "50")]
    limit: NonZeroU32,
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,
}

impl Listing {
    pub async fn list(&self, client: &Client) -> Result<(), Problem> {
        // Only a terminal gets the state on a line of its own, since scripts expect one line for each conversation.
        let mut board = Vec::new();
        if self.json || std::io::stdout().is_terminal() {
            // An older daemon has no board.
            board = fetch::<Board>(client.get("/v1/board")).await.map(|board| board.items).unwrap_or_default();
        }
        let mut remaining = Some(self.limit);
        let mut before = None;
        while let Some(limit) = remaining {
            let query = [("workspace", self.workspace()?), ("before", before), ("limit", Some(limit.to_string()))];
            let SessionPage { mut items, next } = fetch(client.get("/v1/sessions").query(&query)).await?;
            // Skip empty sessions. An editor may create one each time its panel opens.
            items.retain(|session| !session.title.is_empty());
            let ids = ShortIds::of(client, items.iter().map(|session| &session.id)).await;
            for session in &items {
                self.print(session, board.iter().find(|row| row.session.id == session.id), &ids);
            }
            remaining = next_limit(limit, items.len(), next.is_some());
            before = next;
        }
        Ok(())
    }

    pub async fn search(&self, client: &Client, q: String) -> Result<ExitCode, Problem> {
        let workspace = self.workspace()?.map(PathBuf::from);
        let env = Some(Env::current());
        let mut search = NewSearch { q, workspace, env, limit: Some(self.limit), ..NewSearch::default() };
        let mut code = ExitCode::FAILURE;
        while let Some(limit) = search.limit {
            let SearchPage { items, next, warning } = fetch(client.post("/v1/search", &search)).await?;
            warning.iter().filter(|_| search.before.is_none()).for_each(|warning| print_stderr(warning));
            let ids = ShortIds::of(client, items.iter().map(|hit| &hit.session.id)).await;
            for hit in &items {
                let mark = if hit.found_by == FoundBy::Meaning { '~' } else { ' ' };
                let lines = format!("{}\n  {mark} {}", self.line(&hit.session, &ids), one_line(&hit.excerpt));
                if self.json {
                    json::print(hit)
                } else {
                    print_line(&lines)
                }
                code = ExitCode::SUCCESS;
            }
            search.limit = next_limit(limit, items.len(), next.is_some());
            search.before = next;
        }
        Ok(code)
    }

    fn print(&self, session: &Session, row: Option<&BoardRow>, ids: &ShortIds) {
        if self.json {
            return row.map_or_else(|| json::print(session), json::print);
        }
        print_line(&self.line(session, ids));
        let has_news = |row: &&BoardRow| row.state != BoardState::Idle || row.worktree.is_some() || row.pending > 0;
        if let Some(row) = row.filter(has_news) {
            print_line(&one_line(&format!("    {} · {}", row.state.name(), super::board::details(row))));
        }
    }

    fn workspace(&self) -> Result<Option<String>, Problem> {
        (!self.all).then(current_folder).transpose()
    }

    fn line(&self, Session { id, title, workspace, updated_at, .. }: &Session, ids: &ShortIds) -> String {
        let id = ids.get(id);
        let time = updated_at.to_zoned(TimeZone::system()).strftime("%F %R").to_string();
        let place = if self.all { format!("{}  ", workspace.display()) } else { String::new() };
        one_line(&format!("{id}  {time}  {place}{}", if title.is_empty() { "(empty)" } else { title }))
    }
}

/// Returns how many items to request next, or `None` if the listing is done.
fn next_limit(asked: NonZeroU32, given: usize, has_more: bool) -> Option<NonZeroU32> {
    let remaining = NonZeroU32::new(asked.get().saturating_sub(given as u32));
    if has_more && remaining.is_none() {
        print_stderr("There are more. `--limit` shows them.");
    }
    remaining.filter(|_| has_more)
}
