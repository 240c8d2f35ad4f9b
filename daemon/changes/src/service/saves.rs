//! The saves that editors report. What the user saves during a command is not that command's change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use vantage_workspace::{Place, Workspace};

use super::state::cause;
use super::{Changes, WriteTarget};
use crate::text::Cause;

/// A save that fails is never reported as done. It no longer counts after this long.
const LONGEST_SAVE: Duration = Duration::from_secs(30);

/// The files that an editor is saving. The cause of their changes is known once the save is done.
#[derive(Default)]
pub struct Saves(Mutex<HashMap<PathBuf, (Instant, Cause)>>);

impl Saves {
    pub fn cause(&self, path: &Path) -> Option<Cause> {
        self.0.lock().get(path).filter(|(began, _)| began.elapsed() < LONGEST_SAVE).map(|(_, cause)| *cause)
    }

    fn set(&self, path: &Path, cause: Cause) -> Instant {
        let now = Instant::now();
        let mut saves = self.0.lock();
        saves.retain(|_, (began, _)| began.elapsed() < LONGEST_SAVE);
        saves.insert(path.into(), (now, cause));
        now
    }
}

impl Changes {
    /// An editor is about to write the file.
    pub fn note_saving(&self, place: &Place) {
        self.saves.set(&place.real, Cause::Unknown);
        self.trees.note_other_author(&place.real);
    }

    pub fn note_failed_save(&self, place: &Place) {
        self.saves.0.lock().remove(&place.real);
    }

    /// An editor has read the file. A running command's change is recorded now, so that a later save cannot hide it.
    pub async fn note_loaded(&self, workspace: &Workspace, place: &Place) {
        if self.trees.is_watching(&place.real)
            && let Err(error) = self.open_any(workspace, place, WriteTarget::Auto).await
        {
            tracing::debug!(%error, "cannot record the change of a file that an editor has read");
        }
    }

    /// The workspace's editor has written the file. The flags say what had changed its buffer since it was last read.
    pub async fn note_saved(&self, workspace: &Workspace, place: &Place, typed: bool, formatted: bool) {
        let noted = self.saves.set(&place.real, cause(typed, formatted));
        if (self.states.has(&place.real) || self.trees.is_watching(&place.real))
            && let Err(error) = self.open_any(workspace, place, WriteTarget::Auto).await
        {
            tracing::debug!(%error, "cannot follow a save");
        }
        self.saves.0.lock().retain(|path, (began, _)| *path != place.real || *began != noted);
    }
}
