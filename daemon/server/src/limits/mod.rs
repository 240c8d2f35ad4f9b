//! Limits on the memory and the connections that clients can use. `docs/reference/limits.md` states each figure.

pub mod body;
pub mod connections;
pub mod json;
mod slots;

pub use slots::Slot;

/// The largest request body.
pub const BODY_LIMIT: usize = 32 << 20;
