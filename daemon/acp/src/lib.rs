//! Outside agents, driven over ACP.

#[derive(Default)]
pub struct Agents {}

impl vantage_agent::Extension for Agents {}
