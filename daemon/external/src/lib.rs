//! Other agents, such as Claude Code, Codex and Pi. `acp` runs one in place of a model. `forks` continues a copy of the
//! conversation of one that runs by itself.

pub mod acp;
pub mod forks;
