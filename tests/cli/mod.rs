//! The `vantage` command.

mod ask;
mod discovery;
mod lifecycle;
mod terminal;
