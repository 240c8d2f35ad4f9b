//! Sessions and the one run loop. A feature is a `Command` and some `Tool`s, handed to the `Agent`.

mod agent;
mod approvals;
mod branches;
mod child_env;
mod choice;
mod command;
mod context;
mod conversation;
mod deferred_tools;
mod extension;
mod images;
mod live_check;
mod message;
mod reach;

mod run;
mod scope;
mod sessions;
pub mod skills;
mod submit;
mod todos;
mod tool;
mod toolbox;
mod trust;
mod undo;
mod written_calls;

pub use agent::Agent;
pub use child_env::child_env;
pub use command::{Command, Definition, Ending, FollowUp, Invocation};
pub use context::briefing::Briefing;
pub use extension::{Amendment, Arrival, Extension, Features, References};
pub use message::{Code, fenced, without_hidden_files};
pub use run::backend::*;
pub use run::{Assignment, Visit};
pub use scope::{Scope, Surroundings};
pub use submit::{Destination, Submission};
pub use tool::{Plan, Tool, ToolError};
pub use toolbox::Toolbox;
