//! Check the settings, keys, socket, database and watch limits, and say how to mend each.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(clap::Args)]
pub struct Doctor {}

impl Doctor {
    pub async fn run(self, _: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
