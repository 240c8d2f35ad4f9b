//! The `vantage` command.

mod ask;
mod discovery;
pub mod front_ends;
pub mod install;
mod lifecycle;
pub mod models;
mod terminal;
