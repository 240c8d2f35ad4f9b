//! The settings schema, its layers, and where Vantage keeps its files.

mod acp;
mod actions;
mod context;
mod document;
mod history;
mod home;
mod hooks;
mod layers;
mod mcp;
mod models;
mod paths;
mod permission;
pub mod private_file;
mod project;
mod review;
mod settings;
mod tools;
mod worktrees;

pub use acp::*;
pub use actions::*;
pub use context::*;
pub use document::*;
pub use history::*;
pub use home::expand_home;
pub use hooks::*;
pub use layers::*;
pub use mcp::*;
pub use models::*;
pub use paths::*;
pub use permission::*;
pub use project::*;
pub use review::*;
pub use settings::*;
pub use tools::*;
pub use worktrees::*;
