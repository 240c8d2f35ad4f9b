//! Forks of the conversations of agents that run beside the editor.

#[derive(Default)]
pub struct Adjacent {}

impl vantage_agent::Extension for Adjacent {}
