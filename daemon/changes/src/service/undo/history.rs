//! Replays the steps of some runs, to find what they did to each file in all.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use vantage_store::{Digest, Step, Store};
use vantage_workspace::{Image, Mode, blocking};

use crate::Result;
use crate::service::shape::{Shape, ShapeChange, text_of};
use crate::text::{Cause, Origin, Outcome, Tracked};

/// What the runs did to one file.
pub struct FileHistory {
    pub original_path: PathBuf,
    /// The path after the last step.
    pub path: PathBuf,
    /// The file was deleted, and then another file was moved to its path.
    pub is_displaced: bool,
    /// The text after the last step, with all the steps as hunks. `None` if the file was only moved.
    pub text: Option<Tracked>,
    pub shape: Option<ShapeChange>,
    /// Between two steps, someone else changed the same lines.
    pub is_overlapped: bool,
    /// The position of the reflog at the last step.
    pub git_position: Option<u64>,
    /// The file's text before the first step of each owner.
    pub first_texts: BTreeMap<String, Digest>,
    /// The file after the last step.
    last: Option<(Digest, Shape)>,
}

pub struct Move {
    /// The index of the file's history.
    pub file: usize,
    pub from: PathBuf,
    pub to: PathBuf,
    /// The position of the reflog at the move.
    pub git_position: Option<u64>,
}

pub async fn replay(store: &Store, steps: Vec<Step>, origin: &Origin) -> Result<(Vec<FileHistory>, Vec<Move>)> {
    let mut histories = Vec::<FileHistory>::new();
    let mut moves = Vec::new();
    let mut by_path = HashMap::new();
    for step in steps {
        let file = *by_path.entry(step.path.clone()).or_insert_with(|| {
            histories.push(FileHistory::new(step.path.clone()));
            histories.len() - 1
        });
        let Some(to) = step.moved_to else {
            histories[file].add_write(store, step, origin).await?;
            continue;
        };
        by_path.remove(&step.path);
        if let Some(displaced) = by_path.insert(to.clone(), file) {
            histories[displaced].is_displaced = true;
        }
        histories[file].path.clone_from(&to);
        moves.push(Move { file, from: step.path, to, git_position: step.details.git_position });
    }
    Ok((histories, moves))
}

impl FileHistory {
    fn new(path: PathBuf) -> Self {
        Self {
            original_path: path.clone(),
            path,
            is_displaced: false,
            text: None,
            shape: None,
            is_overlapped: false,
            git_position: None,
            first_texts: BTreeMap::new(),
            last: None,
        }
    }

    async fn add_write(&mut self, store: &Store, step: Step, origin: &Origin) -> Result<()> {
        // Earlier versions stored no mode. They deleted only files that had the usual one.
        let [mode_before, mode_after] = step.details.modes.map(|mode| mode.map_or_else(Mode::for_new_file, Mode));
        let image = async |digest: &Option<Digest>, mode| -> Result<_> {
            let Some(digest) = digest else { return Ok(None) };
            Ok(Some(Image { bytes: store.content(digest).await?, mode }))
        };
        let mut text = self.text.take().unwrap_or_default();
        let before = match &self.last {
            Some((digest, shape)) if shape.is_text() && step.before.as_ref() == Some(digest) => {
                Some(Image { bytes: text.bytes.clone(), mode: mode_before })
            }
            _ => image(&step.before, mode_before).await?,
        };
        let first_text = step.before.filter(|_| !text_of(before.as_ref()).is_empty());
        self.first_texts.entry(step.owner).or_insert_with(|| first_text.unwrap_or_else(|| Digest::of(&[])));
        let after = image(&step.after, mode_after).await?;
        let edit_origin = origin.clone();
        let (text, is_overlapped, [from, to]) = blocking(move || {
            let outcomes = text.follow(text_of(before.as_ref()), Cause::Unknown);
            text.edit(text_of(after.as_ref()), &edit_origin);
            let is_overlapped = outcomes.iter().any(|(_, outcome)| *outcome != Outcome::TakenBack);
            (text, is_overlapped, [before, after].map(|image| Shape::of(image.as_ref())))
        })
        .await;
        self.shape = ShapeChange::then(self.shape.take(), &from, &to, origin, !text.hunks.is_empty());
        self.text = Some(text);
        self.is_overlapped |= is_overlapped;
        self.git_position = step.details.git_position;
        self.last = step.after.map(|digest| (digest, to));
        Ok(())
    }
}
