//! `bash` and `job`. Each command runs in a new shell, so no shell can hang between calls. The folder and the variables
//! that a command ends with are passed to the conversation's next command.

mod bash;
mod command;
pub mod excerpt;
mod hook;
mod job;
mod jobs;
mod sandbox;
mod state;
pub mod supervise;
mod unsaved;
mod users_command;

use std::sync::Arc;

pub use sandbox::copy::run_in_copy;
pub use state::Shells;
pub use users_command::{check_command, command as shell_command};
use vantage_agent::Tool;

pub fn tools(shells: Arc<Shells>) -> [Tool; 2] {
    [bash::tool(shells.clone()), job::tool(shells)]
}
