//! List, search, export, import, rename or delete conversations.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(clap::Args)]
pub struct Sessions {}

impl Sessions {
    pub async fn run(self, _: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
