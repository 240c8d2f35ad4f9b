//! Code review.

pub fn commands() -> Vec<vantage_agent::Command> {
    Vec::new()
}
