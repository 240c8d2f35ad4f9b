//! What clients may cost the daemon. `docs/limits.md` states each figure.

pub mod body;
pub mod connections;
pub mod json;
mod seats;

pub use seats::Visitor;

/// The largest request body.
pub const BODY_LIMIT: usize = 32 << 20;
