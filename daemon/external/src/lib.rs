//! Works with other agents, such as Claude Code, Codex and Pi. `acp` runs an agent in place of a model. `forks`
//! continues a copy of a conversation that the user had with an agent outside Vantage.

pub mod acp;
pub mod forks;
mod json_lines;
