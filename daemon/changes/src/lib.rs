//! The one edit path, the hunks that wait for the user's review, and undo.
//!
//! Every change that a tool or a command makes becomes hunks. A hunk holds the lines that it replaced, and is carried
//! through each later change of its file. Only the user accepts it: by the command, by typing in it, or by committing
//! it. If another program rewrites its lines, it stays pending. If that changes its words, it is *mixed*, and cannot be
//! rejected. If its text goes away, it is *dormant*: it is set aside with that text, and returns when the text does.
//!
//! `text` is pure: it matches edits, splices bytes, and carries hunks. `service` applies that to real files and buffers.
//! Nothing else in Vantage writes to a user's files.

mod error;
mod service;
pub mod text;

pub use error::{Error, Result};
pub use service::{
    Author, Changes, CommandInfo, CommandReport, CommandWatch, DiffFilter, FileSet, FileSteps, Index, OpenFile,
    ReadState, Reversal, Reverted, Review, TrackedFiles, WriteTarget,
};
