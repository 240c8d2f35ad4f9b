//! What outside agents can do in the user's editor.

#[derive(Default)]
pub struct Guests {}

impl vantage_agent::Extension for Guests {}
