//! What the gate knows about common programs and their options.
//!
//! `looking` says which command lines only read. `prefixes` says which commands one saved rule may cover. `companions`
//! says which commands may accompany an allowed command without a rule of their own.

pub(crate) mod companions;
mod looking;
mod options;
pub(crate) mod prefixes;
#[cfg(test)]
mod tests;

use crate::shell;

/// What a command line appears to do. The sandbox enforces the limits, so a wrong guess cannot cause a write.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CommandKind {
    pub only_looks: bool,
    pub runs_git: bool,
    pub changes_repository: bool,
    /// The line runs a program that is of no use without a network, and that may fail without a message.
    pub needs_network: bool,
    /// The line certainly prints no text of any file, whether from the disk or from git's history.
    pub shows_no_file_text: bool,
}

impl CommandKind {
    /// Parses the line, which can take several milliseconds if the line is long.
    pub fn of(source: &str) -> Self {
        let line = shell::parse(source);
        let words = || line.commands.iter().flat_map(|simple| &simple.words);
        let runs = |programs| words().any(|word| looking::is_listed(programs, word.rsplit('/').next().unwrap_or(word)));
        Self {
            only_looks: looking::only_looks(&line),
            runs_git: runs("git"),
            changes_repository: looking::changes_repository(&line),
            needs_network: runs("curl nc ping scp ssh wget"),
            shows_no_file_text: looking::shows_no_file_text(&line),
        }
    }
}
