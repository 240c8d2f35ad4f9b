//! Writes a review as a report, for people or for other programs.

mod markdown;
mod sarif;

pub use markdown::document as markdown;
pub use sarif::log as sarif;
