//! Edits as functions of bytes.

mod diff;
mod document;
mod loose;
mod replace;
mod tracked;
mod view;

#[cfg(test)]
mod tests;

pub use diff::{map_lines, unified};
pub use document::Document;
pub use replace::{Mismatch, replace};
pub use tracked::{Cause, Tracked};
pub(crate) use diff::{Chunk, chunks};
pub(crate) use view::describe;
