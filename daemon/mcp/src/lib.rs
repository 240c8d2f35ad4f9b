//! The client of MCP servers.

#[derive(Default)]
pub struct Servers {}

impl vantage_agent::Extension for Servers {}
