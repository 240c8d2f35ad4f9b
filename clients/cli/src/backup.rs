//! Copy the database, also while the daemon runs.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(clap::Args)]
pub struct Backup {}

impl Backup {
    pub async fn run(self, _: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
