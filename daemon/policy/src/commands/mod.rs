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
    /// The line certainly prints no text of any file, whether from the disk or from git's history.
    pub shows_no_file_text: bool,
}

impl CommandKind {
    /// Parses the line, which can take several milliseconds if the line is long.
    pub fn of(source: &str) -> Self {
        let line = shell::parse(source);
        let mut words = line.commands.iter().flat_map(|simple| &simple.words);
        Self {
            only_looks: looking::only_looks(&line),
            runs_git: words.any(|word| word.rsplit('/').next() == Some("git")),
            shows_no_file_text: looking::shows_no_file_text(&line),
        }
    }
}
