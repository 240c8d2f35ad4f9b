//! Sessions and the one run loop. A feature is a `Command` and some `Tool`s, handed to the `Agent`.

mod agent;
mod approvals;
mod branches;
mod choice;
mod command;
mod conversation;
mod message;
pub mod references;
mod run;
mod scope;
mod sessions;
pub mod skills;
mod submit;
mod tool;
mod toolbox;
mod trust;
mod undo;

pub use agent::Agent;
pub use command::{Command, Definition, Ending, Invocation};
pub use message::{Code, fenced};
pub use scope::{Scope, Surroundings};
pub use submit::{Destination, Submission};
pub use tool::{Plan, Tool, ToolError};
pub use toolbox::Toolbox;
