//! Works out which parts of a conversation go into a request. These functions are pure, and the run stores their
//! results.

pub mod instruction;
pub mod size;
mod transcript;
mod view;

pub use transcript::{excerpt, transcript};
pub use view::{View, unstored};
