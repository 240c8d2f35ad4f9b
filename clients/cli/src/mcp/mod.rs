//! Serve MCP on stdio, so that another agent can work with your editor.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::Problem;

#[derive(clap::Args)]
pub struct Mcp {}

impl Mcp {
    pub async fn run(self, _: &Paths) -> Result<ExitCode, Problem> {
        Ok(ExitCode::FAILURE)
    }
}
