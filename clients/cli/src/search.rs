//! `vantage search`: ranked search of the code in the current folder's workspace.

use std::num::NonZeroU32;
use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use vantage_config::Paths;
use vantage_protocol::{CodeMatch, CodeMatches, ErrorCode, NewCodeSearch, Problem};

use crate::client::{current_folder, fetch};
use crate::launch;
use crate::location::relative_to;
use crate::terminal::{one_line, print_line, print_stderr, read_piped_input};

/// This is more than the daemon accepts, so a query that is too long gets the daemon's error.
const INPUT_BYTES: u64 = 2 << 20;

#[derive(Args)]
pub struct Search {
    /// A name, a question, a stack trace or a bug report. `-` reads it from standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// Search only this file or folder
    #[arg(long)]
    path: Option<String>,
    /// The most places to print
    #[arg(long, short = 'n', default_value = "20")]
    limit: NonZeroU32,
    /// Print one JSON object on each line, with paths from the workspace's root
    #[arg(long)]
    json: bool,
}

impl Search {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let q = if self.query == ["-"] { read_query()? } else { self.query.join(" ") };
        let here = current_folder()?;
        let path = self.path.map(|path| Path::new(&here).join(path).display().to_string());
        let search = NewCodeSearch { q, limit: Some(self.limit), path, ..NewCodeSearch::default() };
        let request = launch::connect(paths).await?.post("/v1/code/search", &search).query(&[("workspace", &here)]);
        let CodeMatches { root, items } = fetch(request).await?;
        if items.is_empty() {
            print_stderr("No matches.");
        }
        let folder = Path::new(&here).strip_prefix(&root).unwrap_or(Path::new(""));
        for place in items {
            if self.json { crate::json::print(&place) } else { print_line(&one_line(&describe(&place, folder))) }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read_query() -> Result<String, Problem> {
    let bytes = read_piped_input(INPUT_BYTES, "Waiting for the query on standard input.")
        .map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read the query: {error}.")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Formats a place as `path:line: [symbol] text`. The path starts at `folder`, which is inside the workspace.
fn describe(place: &CodeMatch, folder: &Path) -> String {
    let path = relative_to(folder, Path::new(&place.path));
    let symbol = place.full_symbol().map(|symbol| format!("[{symbol}] ")).unwrap_or_default();
    let text = place.lines.first().map_or("", |line| line.trim());
    format!("{}:{}: {symbol}{text}", path.display(), place.line).trim_end().into()
}
