//! What of a conversation goes into a request. All of it is pure: the run decides when, and stores the outcome.

pub mod instruction;
pub mod size;
mod transcript;
mod view;

pub use transcript::{excerpt, transcript};
pub use view::{View, unstored};
