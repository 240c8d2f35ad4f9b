//! Sessions and the run loop. A feature consists of a `Command` and some `Tool`s, which are given to the `Agent`.

mod activity;
mod agent;
mod approvals;
mod auto_load;
mod child_env;
mod command;
mod conversation;
mod deferred_tools;
mod extension;
mod features;
mod gate;
mod images;
pub mod inspect;
mod lifecycle;
mod live_check;
mod message;
mod model_chooser;
mod request;
mod responder;
mod run;
mod run_context;
mod sessions;
mod settings;
pub mod skills;
mod submit;
mod tool;
mod tool_context;
mod toolbox;
mod trust;
mod written_calls;

pub use activity::activity;
pub use agent::Agent;
pub use approvals::Approvals;
pub use child_env::child_env;
pub use command::{Command, Definition, Ending, FollowUp, Invocation};
pub use extension::{Contribution, Extension, PendingRun};
pub use features::{
    DefinitionPatch, Features, IncomingRequest, MentionResolver, Preprocessor, References, RunObserver, ToolSource,
};
pub use gate::Refused;
pub use lifecycle::Lifecycle;
pub use message::{Code, fenced, without_hidden_files};
pub use model_chooser::ModelChooser;
pub use request::instruction::Instruction;
pub use responder::Responder;
pub use run::backend::*;
pub use run::{ExternalCall, Halt, SubAgentTask};
pub use run_context::RunContext;
pub use sessions::Sessions;
pub use settings::SettingsLoader;
pub use submit::{Destination, Submission};
pub use tool::{Findings, Plan, Tool, ToolError, ToolOutput};
pub use tool_context::ToolContext;
pub use toolbox::Toolbox;
pub use trust::ProjectTrust;
