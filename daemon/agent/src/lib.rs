//! Sessions and the one run loop. A feature is a `Command` and some `Tool`s, handed to the `Agent`.

mod agent;
mod choice;
mod command;
mod conversation;
mod message;
mod run;
mod sessions;
mod submit;
mod tool;

pub use agent::Agent;
pub use command::{CHAT, Command};
pub use submit::{Destination, Submission};
pub use tool::{Plan, Scope, Tool, ToolError};
