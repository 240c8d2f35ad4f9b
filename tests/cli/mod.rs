//! The `vantage` command.

mod ask;
mod changes;
mod discovery;
pub mod front_ends;
mod idle_input;
pub mod install;
mod learn;
mod lifecycle;
pub mod lsp;
pub mod models;
mod scripting;
mod terminal;
mod threads;
