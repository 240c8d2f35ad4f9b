//! A tool's change to one file.

use vantage_store::{Row, SeenFile, StepDetails};
use vantage_workspace::{Image, Mode, Place, revision};

use super::shape::Shape;
use super::transaction::Transaction;
use super::{Author, OpenFile};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Review {
    /// The change becomes hunks.
    Pending,
    /// The change counts as the user's own, and makes no hunk.
    Accepted,
}

/// How much of a file's current text a session's model has seen.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadState {
    Unseen,
    Stale,
    Partial,
    Whole,
}

impl OpenFile<'_> {
    pub async fn read_state(&self, author: &Author) -> Result<ReadState> {
        Ok(match self.changes.store.seen_file(&author.reader, &self.place.real).await? {
            None => ReadState::Unseen,
            Some(seen) if seen.revision != revision(self.bytes().unwrap_or_default()) => ReadState::Stale,
            Some(seen) if seen.whole => ReadState::Whole,
            Some(_) => ReadState::Partial,
        })
    }

    /// Makes `bytes` the file's content, or removes it. Fails if the file has changed since it was opened.
    pub async fn write(&mut self, bytes: Option<&[u8]>, author: &Author, review: Review) -> Result<()> {
        if bytes.is_some_and(|bytes| bytes.contains(&0)) {
            return Err(Error::Conflict("the new text has a NUL in it, which would make the file binary".into()));
        }
        let read_state = self.read_state(author).await?;
        let is_new = self.bytes().is_none_or(<[u8]>::is_empty);
        let mode = self.disk.as_ref().map_or_else(Mode::for_new_file, |image| image.mode);
        let shapes = [self.shape(), bytes.map_or(Shape::Absent, |bytes| Shape::of_text(mode, bytes))];
        let text = bytes.unwrap_or_default().to_vec();
        let version = self.version.clone();
        let origin = (review == Review::Pending && bytes.is_some()).then(|| author.origin());
        let (state, revision) = self
            .changed_state(move |state| {
                match origin {
                    Some(origin) => state.edit(&version, &text, shapes.each_ref(), &origin),
                    None => state.change_for_user(&version, &text, &shapes[1]),
                }
                revision(&text)
            })
            .await;

        let mut transaction = Transaction::new(self.changes, self.workspace);
        let image = bytes.map(|bytes| Image { bytes: bytes.into(), mode });
        transaction.replace(self, image, state, Some((author, StepDetails::default())))?;
        transaction.add(note_for_other_readers(author, &self.place));
        if review == Review::Pending && (is_new || read_state != ReadState::Stale) {
            let seen = SeenFile { revision, whole: is_new || read_state == ReadState::Whole };
            transaction.add(Row::SeenFile(author.reader.clone(), self.place.real.clone(), seen));
        }
        transaction.commit_to(self).await
    }
}

pub(super) fn note_for_other_readers(author: &Author, place: &Place) -> Row {
    let note =
        format!("Another conversation has changed {place} since you saw it. Read it again before you change it.");
    Row::NoteForOtherReaders(author.reader.clone(), place.real.clone(), note)
}
