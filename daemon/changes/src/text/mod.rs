//! The pure part of editing: matching, diffs and hunks as functions of bytes.

mod diff;
mod document;
mod indentation;
mod line_numbers;
mod loose;
mod placeholder;
mod replace;
mod shift;
mod tracked;
mod view;

#[cfg(test)]
mod tests;

pub(crate) use diff::{Chunk, chunks};
pub use diff::{common_ends, map_lines, unified};
pub use document::Document;
pub use indentation::indent_like;
pub use line_numbers::{CopiedLineNumbers, strip_line_numbers};
pub use placeholder::{Placeholder, check_placeholders};
pub use replace::{Mismatch, replace, replace_lines};
pub use tracked::{Cause, Tracked};
pub(crate) use view::describe;
