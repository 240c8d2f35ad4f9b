//! The `vantage` command.

mod ask;
mod discovery;
pub mod front_ends;
mod idle_input;
pub mod install;
mod lifecycle;
pub mod lsp;
pub mod models;
mod terminal;
mod threads;
