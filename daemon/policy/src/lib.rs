//! The permission policy that every tool call passes. It takes a request with resolved paths and returns a verdict.

mod gate;
mod privacy;
mod redact;
mod request;
mod rules;
mod secret;
mod shell;

pub use gate::{Concern, Gate, Verdict};
pub use privacy::Privacy;
pub use redact::Redactor;
pub use request::{Access, Effect, Host, Request};
pub use rules::{MCP_PREFIX, Rules, SavedRule, mcp_server_of};
pub use secret::{EXECUTABLE_CONFIG, is_secret};
