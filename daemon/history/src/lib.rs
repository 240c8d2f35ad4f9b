//! Searching, titling, exporting and erasing conversations.

#[derive(Default)]
pub struct History {}

impl vantage_agent::Extension for History {}
