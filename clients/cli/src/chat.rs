//! `vantage` with no command: the chat in this terminal.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::Args;
use vantage_config::Paths;
use vantage_protocol::Problem;
use vantage_tui::{Options, Start};

/// The exit code that clap gives to a wrong command line.
const USAGE_ERROR: u8 = 2;

#[derive(Args)]
pub struct Chat {
    /// Go on with this conversation
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
    /// Go on with this project's latest chat
    #[arg(long = "continue", short, conflicts_with = "session")]
    continue_latest: bool,
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
    /// Start in plan mode
    #[arg(long)]
    plan: bool,
}

impl Chat {
    /// Prints the help of `program` instead, if there is no terminal that can move its cursor.
    pub async fn run(self, paths: Paths, program: fn() -> clap::Command) -> Result<ExitCode, Problem> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if is_dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            let _ = write!(io::stderr(), "{}", program().render_help());
            return Ok(USAGE_ERROR.into());
        }
        let start = match self.session {
            Some(id) => Start::Session(id),
            None if self.continue_latest => Start::Latest,
            None => Start::New,
        };
        vantage_tui::run(paths, Options { start, model: self.model, plan: self.plan }).await
    }
}
