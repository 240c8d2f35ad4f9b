//! The interface's own slash commands. Any other `/name` goes to the daemon, which knows the actions and the skills.

pub mod board;
pub mod models;
pub mod plan;
pub mod project;
pub mod sessions;
mod undo;
mod work;

use crate::app::{App, TerminalAction};
use crate::history;
use crate::keys::KEYS;
use crate::panels::review;
use crate::text::{Line, paragraph, span};
use crate::theme::{KEY, PLAIN};

pub struct Command {
    pub name: &'static str,
    pub about: &'static str,
    /// Without this, a line such as "/help me with this" is a prompt.
    takes_text: bool,
    run: fn(&mut App, &str),
}

const fn plain(name: &'static str, about: &'static str, run: fn(&mut App, &str)) -> Command {
    Command { name, about, takes_text: false, run }
}

const fn with_text(name: &'static str, about: &'static str, run: fn(&mut App, &str)) -> Command {
    Command { name, about, takes_text: true, run }
}

pub const COMMANDS: &[Command] = &[
    plain("help", "list the keys and the commands", help),
    with_text("new", "start a new conversation", sessions::start_new),
    with_text("sessions", "show the board of conversations; with words, search them", sessions::pick),
    with_text("model", "choose the model", models::choose),
    with_text("plan", "turn plan mode on or off; with a prompt, plan that", plan::toggle),
    plain("approval", "choose what tools may do without asking", project::choose_approval_mode),
    plain("changes", "accept or reject the pending hunks", review::open),
    with_text("undo", "take back the last run and its edits", undo::undo),
    plain("redo", "take back the last undo", undo::redo),
    plain("rewind", "undo an earlier prompt and all after it", undo::rewind),
    plain("retry", "send the last prompt again, on a new branch", undo::retry),
    plain("branches", "switch to another branch of the conversation", undo::pick_branch),
    plain("fork", "go on in a copy of the conversation", sessions::fork),
    with_text("add", "attach a file, an image or a PDF to the next prompt", project::attach),
    plain("drop", "remove the attachments", |app, _| app.attachments.clear()),
    with_text("compact", "replace the history with a summary", sessions::compact),
    plain("clear", "take tool results out of the history", sessions::clear),
    plain("details", "show all output and reasoning", sessions::show_details),
    plain("todos", "show the todos", work::show_todos),
    plain("tasks", "show the sub-agents and their work", work::pick_task),
    plain("jobs", "show or stop the background jobs", work::pick_job),
    with_text("rename", "give the conversation a title", sessions::rename),
    with_text("save", "export the conversation", sessions::save),
    plain("usage", "show tokens and cost", models::show_usage),
    plain("status", "list the rule files, skills and servers in use", project::show_status),
    plain("trust", "show what the project's settings ask for, and trust them", project::show_trust),
    plain("login", "log in to a provider", models::log_in),
    plain("quit", "quit, and leave the run going", |app, _| app.terminal_action = Some(TerminalAction::Quit)),
];

/// Returns the command that the text starts with, and the rest of the text.
pub fn find(text: &str) -> Option<(&'static Command, &str)> {
    let text = text.strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // Other agents have these names.
    let name = match name {
        "exit" => "quit",
        "resume" => "sessions",
        "diff" => "changes",
        name => name,
    };
    COMMANDS.iter().find(|command| command.name == name).map(|command| (command, argument.trim()))
}

/// Returns false if the text is not one of the commands.
pub fn run(app: &mut App, text: &str) -> bool {
    let found = find(text).filter(|(command, argument)| command.takes_text || argument.is_empty());
    let Some((command, argument)) = found else { return false };
    if !argument.is_empty() {
        history::record(app, text, false);
    }
    (command.run)(app, argument);
    true
}

fn help(app: &mut App, _: &str) {
    let width = app.size.width;
    let row = |name: &str, about: &str| paragraph(span(format!("  {name:<11}"), KEY), about, PLAIN, width);
    let commands: Vec<Line> = COMMANDS.iter().flat_map(|it| row(&format!("/{}", it.name), it.about)).collect();
    app.transcript.print(commands);
    app.transcript.print(KEYS.iter().flat_map(|(key, about)| row(key, about)).collect());
}
