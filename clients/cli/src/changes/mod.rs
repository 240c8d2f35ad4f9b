//! The commands that show, keep and take back the changes in the current folder's workspace.

mod list;
mod resolve;
mod undo;

use std::process::ExitCode;

use clap::Subcommand;
use vantage_config::Paths;
use vantage_protocol::Problem;

use crate::launch;

#[derive(Subcommand)]
pub enum Command {
    /// Show the pending hunks: the changes that you have neither accepted nor rejected
    Changes(list::List),
    /// Keep pending hunks, by default all of them
    Accept(resolve::Selection),
    /// Revert pending hunks, by default all of them
    Reject(resolve::Reject),
    /// Take the last reject back, so that its hunks are pending again
    Unreject(resolve::Unreject),
    /// Take back the latest run that changed files. Repeat it to go further back
    Undo(undo::Undo),
    /// Restore what the last undo took back
    Redo(undo::Redo),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self {
            Self::Changes(list) => list.run(&client).await,
            Self::Accept(selection) => selection.accept(&client).await,
            Self::Reject(reject) => reject.run(&client).await,
            Self::Unreject(unreject) => unreject.run(&client).await,
            Self::Undo(undo) => undo.run(&client).await,
            Self::Redo(redo) => redo.run(&client).await,
        }
    }
}
