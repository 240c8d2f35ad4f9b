//! The permission policy that every tool call passes. It takes a request with resolved paths and returns a verdict.

mod allowed;
mod commands;
mod gate;
mod privacy;
mod redact;
mod request;
mod rules;
mod saved_rule;
mod secret;
mod shell;

pub use commands::CommandKind;
pub use gate::{Concern, Gate, Verdict};
pub use privacy::Privacy;
pub use redact::Redactor;
pub use request::{Access, Confinement, Effect, Host, Request};
pub use rules::{MCP_PREFIX, Rules, mcp_server_of};
pub use saved_rule::SavedRule;
pub use secret::{EXECUTABLE_CONFIG, is_executable_config, is_saved_conversation, is_secret};
