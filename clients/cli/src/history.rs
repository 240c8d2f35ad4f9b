//! `vantage history`: lists, imports and clears the prompt history.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;
use vantage_config::Paths;
use vantage_protocol::{HistoryCleared, HistoryImported, ImportHistory, Problem, PromptHistory};

use crate::client::{current_folder, fetch};
use crate::launch;
use crate::terminal::one_line;
use crate::terminal::{print_line, print_stderr};

#[derive(Subcommand)]
pub enum History {
    /// Print this project's prompts, newest first. `~` marks a draft
    List {
        /// List the prompts of every project
        #[arg(long)]
        all: bool,
        /// Print one JSON object on each line
        #[arg(long)]
        json: bool,
    },
    /// Import the NDJSON history of vantage.nvim. The file is not changed
    Import {
        /// The file to import. By default `history.path`, or else vantage/prompt-history.ndjson in Neovim's state
        /// folder
        file: Option<PathBuf>,
    },
    /// Erase this project's prompts from the history. Conversations are not changed
    Clear {
        /// Erase the prompts of every project
        #[arg(long)]
        all: bool,
    },
}

impl History {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let here = current_folder()?;
        let scope = |all: bool| [("workspace", (!all).then_some(&here))];
        match self {
            Self::List { all, json } => {
                let history: PromptHistory = fetch(client.get("/v1/history").query(&scope(all))).await?;
                if !history.enabled {
                    print_stderr("History is off. `history.enabled` turns it on.");
                }
                for prompt in history.items {
                    let mark = if prompt.submitted { ' ' } else { '~' };
                    let line = format!("{mark} {}: {}", prompt.kind, prompt.text);
                    if json { crate::json::print(&prompt) } else { print_line(&one_line(&line)) }
                }
            }
            Self::Import { file } => {
                // Resolve the path here, because the daemon has a different /dev/stdin and current folder.
                let path = file.map(|file| file.canonicalize().unwrap_or_else(|_| Path::new(&here).join(file)));
                let import = ImportHistory { path, editor_state: neovim_state(), ..ImportHistory::default() };
                print_line(&fetch::<HistoryImported>(client.post("/v1/history/import", &import)).await?.summary);
            }
            Self::Clear { all } => {
                let route = if all { "/v1/history/clear-all" } else { "/v1/history/clear" };
                let HistoryCleared { removed } = fetch(client.post(route, &json!({})).query(&scope(all))).await?;
                print_line(&format!("Erased {removed} prompt(s)."));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn neovim_state() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state = variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(state.join(variable("NVIM_APPNAME").unwrap_or_else(|| "nvim".into())))
}
