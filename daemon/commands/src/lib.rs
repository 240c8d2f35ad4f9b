//! The commands. Each turns a request into a definition for the one run loop, and keeps its prompts in its folder.
//!
//! Four folders have no command of their own. `answer` extracts text from a model's answer, `blame` finds the run that
//! wrote a line, `buddy` is the session that several commands share, and `location` checks the lines that a model points at.

pub mod actions;
pub mod annotate;
mod answer;
pub mod blame;
pub mod buddy;
mod chat;
mod explain;
mod inline;
pub mod location;
pub mod review;
pub mod threads;
pub mod tour;

use vantage_agent::Command;

pub fn all() -> Vec<Command> {
    let folders = [
        chat::commands,
        explain::commands,
        inline::commands,
        annotate::commands,
        tour::commands,
        review::commands,
        threads::commands,
    ];
    folders.into_iter().flat_map(|commands| commands()).collect()
}
