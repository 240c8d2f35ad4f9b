//! The `vantage` command.

mod ask;
mod discovery;
mod lifecycle;
mod readme;
mod terminal;
