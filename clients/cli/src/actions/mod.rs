//! `vantage actions`, which lists every `/name` that a prompt can use.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::{ActionList, Check, Env, ListedAction, Problem, PromptWords};

use crate::client::{current_folder, fetch};
use crate::launch;
use crate::terminal::{one_line, print_line, print_stderr};

#[derive(clap::Args)]
pub struct Actions {
    /// Print each action with all its options, as JSON
    #[arg(long)]
    json: bool,
}

impl Actions {
    /// If an action's file is broken, the other actions are listed and the exit code is 1.
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let check = Check { workspace: Some(current_folder()?.into()), env: Some(Env::current()), ..Check::default() };
        let ActionList { items, broken, .. } = fetch(client.post("/v1/actions", &check)).await?;
        if self.json {
            print_line(&crate::json::escape_controls(&format!("{:#}", serde_json::json!(items))));
        } else {
            let PromptWords { mut commands, .. } = fetch(client.post("/v1/prompt-words", &check)).await?;
            let waits = |name: &str| {
                items.iter().any(|ListedAction { action, waits_for_trust, .. }| *waits_for_trust && action.name == name)
            };
            commands.sort_by(|one, other| one.name.cmp(&other.name));
            commands.dedup_by(|later, earlier| later.name == earlier.name);
            let width = commands.iter().map(|command| command.name.chars().count()).max().unwrap_or(0);
            for command in commands {
                let remark = if waits(&command.name) { " (some of it waits for `vantage trust`)" } else { "" };
                print_line(one_line(&format!("/{:width$}  {}{remark}", command.name, command.description)).trim_end());
            }
        }
        broken.iter().for_each(|row| print_stderr(&format!("Skipped {}: {}", row.name, row.detail)));
        Ok(if broken.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
