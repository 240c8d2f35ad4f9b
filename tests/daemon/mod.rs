//! The daemon, through HTTP and the WebSocket. There is a folder for each feature.

pub mod acp;
pub mod actions;
pub mod api;
pub mod changes;
pub mod code_index;
pub mod explain;
pub mod forks;
pub mod history;
pub mod hooks;
pub mod long_work;
pub mod mcp;
pub mod monitor;
pub mod peers;
pub mod prompts;
pub mod real;
pub mod remote;
pub mod review;
pub mod secrets;
pub mod threads;
pub mod tools;
pub mod wire;
pub mod worktrees;
