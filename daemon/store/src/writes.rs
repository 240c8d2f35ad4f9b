//! All that one change to files writes to the database, in one transaction.
//!
//! The rows can be serialised, so that a change that a crash interrupts can still be recorded after the restart.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sqlx::Connection;
use sqlx::types::Json;
use tokio::sync::OwnedRwLockReadGuard;
use vantage_protocol::{EntryId, SessionId};

use crate::batch::Batch;
use crate::contents::Content;
use crate::{Result, SeenFile, Step, Store, StoredFileState, column, file_states, steps};

/// SQLite takes longer for each statement of a batch, the more statements follow it.
const ROWS_PER_BATCH: usize = 12;

pub struct Writes {
    pub rows: Vec<Row>,
    pub(crate) contents: Vec<Content>,
    /// Keeps the versions that these rows refer to from being deleted as unused.
    _adding_contents: OwnedRwLockReadGuard<()>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Row {
    Step(SessionId, Step),
    /// Marks the steps that this owner has for this file as having a known author.
    ClaimSteps(SessionId, String, #[serde(with = "crate::any_path")] PathBuf),
    /// `None` removes the file's state.
    FileState(#[serde(with = "crate::any_path")] PathBuf, Option<StoredFileState>),
    /// Moves a file's state to the file's new path.
    MoveFileState(#[serde(with = "crate::any_path")] PathBuf, #[serde(with = "crate::any_path")] PathBuf),
    SeenFile(SessionId, #[serde(with = "crate::any_path")] PathBuf, SeenFile),
    Note(SessionId, String),
    /// A note for every session but this one that has seen the file.
    NoteForOtherReaders(SessionId, #[serde(with = "crate::any_path")] PathBuf, String),
    AddUndo {
        id: String,
        session: SessionId,
        head_before: EntryId,
        head_after: Option<EntryId>,
        owners: Vec<String>,
    },
    RemoveUndo(String),
    /// The steps of the redo now stand for the runs of the undo.
    AddRedo {
        undo: String,
        redo: String,
    },
    /// Makes the next undo of these runs revert their own steps, and not those of a redo.
    ForgetRedos(Vec<String>),
    /// The session's head must move next. Recording that move removes the row.
    HeadMove(SessionId, Option<EntryId>),
    ModelCommit(String),
    OpenChange {
        id: String,
        plan: String,
    },
    ChangeProgress {
        id: String,
        progress: u32,
    },
    CloseChange(String),
}

impl Store {
    /// Do not wait for a file's lock, or for another `Writes`, while holding the result.
    pub async fn writes(&self) -> Writes {
        let _adding_contents = self.adding_contents.clone().read_owned().await;
        Writes { rows: Vec::new(), contents: Vec::new(), _adding_contents }
    }

    /// Stores the rows and the versions in one transaction, and leaves `writes` empty.
    pub async fn commit_writes(&self, writes: &mut Writes) -> Result<()> {
        let contents = std::mem::take(&mut writes.contents);
        self.commit_rows_and_contents(std::mem::take(&mut writes.rows), contents).await
    }

    /// For rows that refer to no new version.
    pub async fn commit_rows(&self, rows: Vec<Row>) -> Result<()> {
        self.commit_rows_and_contents(rows, Vec::new()).await
    }

    /// Returns the id, the plan and the progress of each change that a crash interrupted.
    pub async fn open_changes(&self) -> Result<Vec<(String, String, u32)>> {
        let query = sqlx::query_as("SELECT id, plan, progress FROM open_changes ORDER BY rowid");
        Ok(query.fetch_all(&mut *self.writer.lock().await).await?)
    }

    async fn commit_rows_and_contents(&self, rows: Vec<Row>, contents: Vec<Content>) -> Result<()> {
        let has_note = rows.iter().any(|row| matches!(row, Row::Note(..) | Row::NoteForOtherReaders(..)));
        let mut batches = vec![Batch::default()];
        let mut count = 0;
        for Content { digest, bytes, base, path } in contents {
            let batch = next_batch(&mut batches, &mut count);
            batch.add("INSERT OR IGNORE INTO images VALUES (unhex(?), ?, true, unhex(?), ?)");
            batch.bind(digest).bind(bytes).bind(base).bind(path);
        }
        for row in rows {
            add(next_batch(&mut batches, &mut count), row);
        }
        let mut writer = self.writer.clone().lock_owned().await;
        if has_note {
            self.without_notes.lock().clear();
        }
        if batches.len() == 1 {
            return batches.remove(0).commit(writer).await;
        }
        // Run in a task, because a caller that is cancelled half-way would leave the transaction open.
        let committing = tokio::spawn(async move {
            let mut transaction = writer.begin().await?;
            for batch in batches {
                batch.run(&mut transaction).await?;
            }
            Ok(transaction.commit().await?)
        });
        committing.await.map_err(std::io::Error::from)?
    }
}

fn next_batch<'b>(batches: &'b mut Vec<Batch>, count: &mut usize) -> &'b mut Batch {
    let index = *count / ROWS_PER_BATCH;
    *count += 1;
    batches.resize_with(index + 1, Batch::default);
    &mut batches[index]
}

/// A row for a session that was deleted meanwhile is left out.
fn add(batch: &mut Batch, row: Row) {
    match row {
        Row::Step(session, step) => steps::insert(batch, &session, step),
        Row::ClaimSteps(session, owner, path) => steps::claim(batch, &session, owner, &path),
        Row::FileState(path, state) => file_states::set(batch, &path, state),
        Row::MoveFileState(from, to) => {
            batch.add("UPDATE OR REPLACE file_states SET path = ? WHERE path = ?");
            batch.bind(column::bytes(&to)).bind(column::bytes(&from));
        }
        Row::SeenFile(session, path, seen) => crate::seen_files::set(batch, &session, &path, &seen),
        Row::Note(session, text) => {
            batch.add("INSERT OR IGNORE INTO notes (session, text) SELECT id, ? FROM sessions WHERE id = ?");
            batch.bind(text).bind(session.as_str());
        }
        Row::NoteForOtherReaders(session, path, text) => {
            batch.add(
                "INSERT OR IGNORE INTO notes
                 SELECT session, ? FROM copies WHERE path = ? AND session != ? AND revision != 'quoted'",
            );
            batch.bind(text).bind(column::bytes(&path)).bind(session.as_str());
        }
        Row::AddUndo { id, session, head_before, head_after, owners } => {
            batch.add("INSERT INTO undos SELECT ?, id, ?, ?, ? FROM sessions WHERE id = ?");
            batch.bind(&id).bind(head_before.as_str()).bind(head_after.as_ref().map(EntryId::as_str));
            batch.bind(Json(&owners)).bind(session.as_str());
            forget_redos(batch, &owners);
            batch.add("REPLACE INTO undone_runs SELECT value, sessions.id, ?, NULL FROM sessions, json_each(?) WHERE sessions.id = ?");
            batch.bind(id).bind(Json(owners)).bind(session.as_str());
        }
        Row::RemoveUndo(id) => {
            batch.add("DELETE FROM undos WHERE id = ?").bind(id);
        }
        Row::AddRedo { undo, redo } => {
            batch.add("UPDATE undone_runs SET redo = ? WHERE undo = ?").bind(redo).bind(undo);
        }
        Row::ForgetRedos(runs) => forget_redos(batch, &runs),
        Row::HeadMove(session, head) => {
            batch.add("INSERT OR REPLACE INTO head_moves SELECT id, ? FROM sessions WHERE id = ?");
            batch.bind(head.as_ref().map(EntryId::as_str)).bind(session.as_str());
        }
        Row::ModelCommit(id) => {
            batch.add("INSERT OR IGNORE INTO model_commits VALUES (?)").bind(id);
        }
        Row::OpenChange { id, plan } => {
            batch.add("INSERT INTO open_changes (id, plan) VALUES (?, ?)").bind(id).bind(plan);
        }
        Row::ChangeProgress { id, progress } => {
            batch.add("UPDATE open_changes SET progress = ? WHERE id = ?").bind(progress).bind(id);
        }
        Row::CloseChange(id) => {
            batch.add("DELETE FROM open_changes WHERE id = ?").bind(id);
        }
    }
}

fn forget_redos(batch: &mut Batch, runs: &[String]) {
    batch.add("DELETE FROM undone_runs WHERE undo IN (SELECT undo FROM json_each(?) JOIN undone_runs ON run = value)");
    batch.bind(Json(runs));
}
