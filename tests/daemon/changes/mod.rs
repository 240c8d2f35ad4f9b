//! Edits, approvals, rules, hunks and undo, with no editor.

mod approvals;
pub mod chat;
mod commands;
mod dormant;
mod edits;
mod hunks;
mod peers;
mod privacy;
mod repeated_lines;
mod rules;
mod shell;
mod storage;
mod take_back;
mod trust;
mod undo;

use chat::*;
