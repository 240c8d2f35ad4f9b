//! The gate that every tool call passes: a request goes in and a verdict comes out. It does no I/O, and judges paths
//! that are already resolved.

mod gate;
mod rules;
mod secret;

pub use gate::{Access, Concern, Gate, Request, Verdict};
pub use rules::Rules;
