//! Sub-agents and todos.

#[derive(Default)]
pub struct Tasks {}

impl vantage_agent::Extension for Tasks {}
