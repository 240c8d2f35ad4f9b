//! The one edit path, the hunks that wait for the user's review, and undo.
//!
//! `text` is pure: it matches edits, splices bytes, and follows hunks through later changes. `service` applies that to
//! real files and buffers. Nothing else in Vantage writes to a user's files.

mod error;
mod service;
pub mod text;

pub use error::{Error, Result};
pub use service::{Author, Changes, DiskSnapshot, Index, OpenFile, ReadState, Review, WriteTarget};
