//! List the actions that `vantage ask /name` runs.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(clap::Args)]
pub struct Actions {}

impl Actions {
    pub async fn run(self, _: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
