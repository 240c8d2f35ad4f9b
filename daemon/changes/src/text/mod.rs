//! The pure part of editing: matching, diffs and hunks as functions of bytes.

mod cluster;
mod diff;
mod document;
mod dormant;
mod encoding;
mod follow;
mod indentation;
mod layout;
mod line_numbers;
mod loose;
mod opposite_changes;
mod placeholder;
mod reflow;
mod replace;
mod shift;
mod short_diff;
mod slide;
mod taken_back;
mod tracked;
mod view;
mod word_moves;

#[cfg(test)]
mod hunk_tests;
#[cfg(test)]
mod tests;

pub use diff::{Chunk, chunks, common_ends, map_lines, unified};
pub(crate) use diff::{distance, lines};
pub(crate) use document::BOM;
pub use document::Document;
pub use encoding::{EncodingError, from_utf8, to_utf8};
pub(crate) use follow::{Cause, Outcome};
pub use indentation::indent_like;
pub(crate) use layout::{count_lines, count_phrases, count_words, distance_in_words, is_reformatted};
pub use line_numbers::{CopiedLineNumbers, strip_line_numbers};
pub use placeholder::{Placeholder, check_placeholders};
pub use replace::{Mismatch, replace, replace_lines};
pub(crate) use short_diff::short_diff;
pub(crate) use tracked::{Hunk, Origin, Owner, Tracked, without_bom};
pub(crate) use view::{describe, quote};
