use std::process::ExitCode;

use clap::Subcommand;
use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _paths: &Paths) -> Result<ExitCode, Problem> {
        match self {}
    }
}
