//! The chat in a terminal. It is an ordinary client of the daemon's API.
//!
//! Finished output is printed once, into the terminal's own scrollback. Only the *live rows* below it are redrawn: the
//! unfinished part of the answer, the input and the status line.
//!
//! `event_loop` waits for keys and for the daemon. `keys` and `events` change the `App`, and `view` turns it into rows,
//! which `terminal` writes. The shell commands also use `markdown`, `text` and `external_editor`.

mod app;
mod approval;
mod commands;
mod completion;
mod conversation;
mod daemon;
mod event_loop;
mod events;
pub mod external_editor;
mod following;
mod history;
mod input;
mod keys;
pub mod markdown;
mod panels;
mod prompt;
mod terminal;
pub mod text;
mod theme;
mod transcript;
mod view;

pub use event_loop::run;

pub struct Options {
    pub start: Start,
    /// A `provider/model`, or the name of a preset.
    pub model: Option<String>,
    pub plan: bool,
}

/// The conversation that is shown first.
pub enum Start {
    New,
    /// The project's latest chat.
    Latest,
    Session(String),
}
