//! The subcommands for prompt history, the monitor and skills.

mod history;
mod monitor;
mod skills;

use std::process::ExitCode;

use clap::Subcommand;
use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(Subcommand)]
pub enum Command {
    /// List, import or erase the prompts that editors offer again
    #[command(subcommand)]
    History(history::History),
    /// Print this project's files as they change
    Monitor(monitor::Monitor),
    /// List skills, or install those with which other agents hand work to Vantage
    #[command(subcommand)]
    Skills(skills::Skills),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        match self {
            Self::History(history) => history.run(paths).await,
            Self::Monitor(monitor) => monitor.run(paths).await,
            Self::Skills(skills) => skills.run(paths).await,
        }
    }
}

/// So that a name or a prompt cannot pass for several entries of a list.
fn one_line(text: &str) -> String {
    text.replace('\n', "␊")
}
