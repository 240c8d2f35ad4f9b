//! Chooses the text that a redo finds its places in.
//!
//! The undo's own steps show the file as it was at the undo. If other runs were undone first and have returned since, the
//! file is more like it was when the redone runs were made. Only that text says which of two neighbouring insertions came first.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use vantage_store::Store;
use vantage_workspace::blocking;

use super::history::{FileHistory, replay};
use crate::Result;
use crate::service::{Author, OpenFile};
use crate::text::distance_in_words;

/// Gives a history of the undo the text from before `runs`, if that text is nearer to the file and has the same changes.
pub async fn choose(
    store: &Store,
    author: &Author,
    runs: &[String],
    histories: &mut [FileHistory],
    files: &BTreeMap<PathBuf, OpenFile<'_>>,
) -> Result<()> {
    let mut changed_since = HashMap::new();
    for history in histories.iter_mut().filter(|history| !history.is_displaced) {
        if let Some((undone, file)) = history.text.as_mut().zip(files.get(&history.path))
            && undone.bytes != file.tracked().bytes
        {
            changed_since.insert(&history.path, (undone, file.tracked().bytes.clone()));
        }
    }
    if changed_since.is_empty() {
        return Ok(());
    }
    let mut steps = store.steps(&author.session, runs).await?;
    steps.retain(|step| {
        changed_since.contains_key(&step.path) && !step.details.is_folder && step.details.not_revertible.is_none()
    });
    for first in replay(store, steps, &author.origin()).await?.0 {
        let Some((made, (undone, now))) = first.text.zip(changed_since.remove(&first.path)) else { continue };
        let at_undo = std::mem::take(undone);
        *undone = blocking(move || {
            let at_runs = made.inverse();
            let [from_runs, from_undo] = [&at_runs, &at_undo].map(|text| distance_in_words(&text.bytes, &now));
            if from_runs < from_undo && at_runs.contents() == at_undo.contents() { at_runs } else { at_undo }
        })
        .await;
    }
    Ok(())
}
