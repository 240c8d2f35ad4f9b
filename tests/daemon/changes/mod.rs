//! Edits, approvals, rules, hunks and undo, with no editor.

mod approvals;
pub mod chat;
mod commands;
mod edits;
mod hunks;
mod privacy;
mod rules;
mod trust;
mod undo;

use chat::*;
