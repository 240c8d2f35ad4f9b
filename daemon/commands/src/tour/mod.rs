//! The `walkthrough` and `diff_tour` commands. Each tour is saved under `.vantage/`, where another agent may write one too.

mod diff_tour;
mod diff_tour_file;
mod json_file;
mod project_map;
mod walkthrough;

use futures::FutureExt;
use vantage_agent::Command;

pub use diff_tour_file::load as load_diff_tour;
pub use walkthrough::load as load_walkthrough;

pub(crate) fn commands() -> Vec<Command> {
    vec![
        Command { can_fork: true, ..Command::new("walkthrough", |invocation| walkthrough::define(invocation).boxed()) },
        Command { can_fork: true, ..Command::new("diff_tour", |invocation| diff_tour::define(invocation).boxed()) },
    ]
}
