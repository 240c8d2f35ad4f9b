//! Changes real files and buffers. Each file has a lock, so it gets one change at a time.

mod baseline;
mod charset;
mod commands;
mod dormant;
mod file;
mod folders;
mod git;
mod index;
mod journal;
mod locks;
mod many_files;
mod misplaced;
mod moves;
mod outside;
mod reject;
mod review;
mod saves;
mod selection;
mod shape;
mod state;
mod stored;
mod summary;
mod transaction;
mod unaccepted;
mod undo;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use vantage_protocol::SessionId;
use vantage_store::Store;
use vantage_workspace::Editors;

use crate::Result;
use crate::text::Origin;
pub use commands::{CommandInfo, CommandReport, CommandWatch, TrackedFiles};
pub use file::{OpenFile, WriteTarget};
pub use index::Index;
pub use many_files::FileSet;
pub use summary::{DiffFilter, FileSteps};
pub use undo::{Reversal, Reverted};
pub use write::{ReadState, Review};

pub struct Changes {
    store: Arc<Store>,
    editors: Arc<Editors>,
    /// Where removed files go.
    trash: PathBuf,
    locks: locks::Locks,
    states: stored::States,
    trees: commands::Trees,
    saves: saves::Saves,
    blobs: git::Blobs,
}

/// Who makes a change.
#[derive(Clone)]
pub struct Author {
    pub session: SessionId,
    /// The id of the run or the undo that makes the change. All changes with one owner are undone together.
    pub owner: String,
    /// The session whose model has read the file. For a sub-agent, this is its own session and not its parent's.
    pub reader: SessionId,
}

impl Author {
    pub fn new(session: SessionId, owner: String) -> Self {
        Self { reader: session.clone(), session, owner }
    }

    fn origin(&self) -> Origin {
        Origin::new(self.session.clone(), &self.owner)
    }
}

impl Changes {
    /// Loads the stored hunks, and finishes the changes that a crash interrupted. `trees` is the folder for copies of
    /// files during commands.
    pub async fn load(store: Arc<Store>, editors: Arc<Editors>, trash: PathBuf, trees: PathBuf) -> Result<Self> {
        journal::recover(&store).await?;
        let changes = Self {
            states: stored::States::load(store.clone()).await?,
            store,
            editors,
            trash,
            locks: Default::default(),
            trees: commands::Trees::new(trees),
            saves: Default::default(),
            blobs: Default::default(),
        };
        changes.recover_commands().await?;
        Ok(changes)
    }
}
