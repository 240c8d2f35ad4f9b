//! Actions and workflows: commands that users define.

#[derive(Default)]
pub struct Actions {}

impl vantage_agent::Extension for Actions {}
