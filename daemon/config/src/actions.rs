//! The actions that prompts run when they name none.

pub use vantage_protocol::ModeActions as DefaultActions;
