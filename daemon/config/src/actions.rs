//! Settings for the actions that run when a prompt names none.

pub use vantage_protocol::ModeActions as DefaultActions;
