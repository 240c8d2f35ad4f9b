use std::process::ExitCode;

use clap::Args;
use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(Args)]
pub struct Review {}

impl Review {
    pub async fn run(self, _paths: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
