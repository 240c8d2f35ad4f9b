//! Rule files, skills and memory.

#[derive(Default)]
pub struct Guidance {}

impl vantage_agent::Extension for Guidance {}
