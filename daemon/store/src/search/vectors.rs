//! Stores the embedding vectors of conversations, and finds the entries that have none yet.

use std::path::{Path, PathBuf};

use sqlx::Connection;
use sqlx::types::Json;
use vantage_protocol::{Entry, EntryId, SessionId};

use crate::{Result, Store};

/// A part of an entry that is short enough for one vector.
#[derive(Clone)]
pub struct Piece {
    pub entry: EntryId,
    /// The piece's position in its entry, from 0.
    pub number: u32,
}

pub struct Vector {
    /// Pass the last vector's id as `after` to get more.
    pub id: i64,
    pub session: SessionId,
    pub piece: Piece,
    pub bytes: Vec<u8>,
}

impl Store {
    /// Returns the workspaces that have a session, most recently used first.
    pub async fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let query =
            sqlx::query_scalar("SELECT workspace FROM sessions GROUP BY workspace ORDER BY max(updated_at) DESC");
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(|root: String| root.into()).collect())
    }

    /// Returns the sessions with indexed entries that `model` has not embedded, most recently used first. Side sessions
    /// are left out.
    pub async fn unembedded_sessions(&self, workspace: &Path, model: &str) -> Result<Vec<SessionId>> {
        let ids: Vec<String> = sqlx::query_scalar(
            "SELECT id FROM sessions WHERE workspace = ? AND kind != 'side' AND EXISTS (
                 SELECT 1 FROM passages WHERE session = sessions.id AND entry IS NOT NULL
                 AND id > coalesce((SELECT passage FROM embedded WHERE session = sessions.id AND model = ?), 0)
             ) ORDER BY updated_at DESC",
        )
        .bind(workspace.to_string_lossy())
        .bind(model)
        .fetch_all(&self.readers)
        .await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }

    /// Returns the session's first entries that `model` has not embedded, each with its passage number.
    pub async fn unembedded(&self, session: &SessionId, model: &str, limit: u32) -> Result<Vec<(i64, Entry)>> {
        let rows: Vec<(i64, Json<Entry>)> = sqlx::query_as(
            "SELECT passages.id, body FROM passages CROSS JOIN entries ON entries.id = entry
             WHERE passages.session = ?1
             AND passages.id > coalesce((SELECT passage FROM embedded WHERE session = ?1 AND model = ?2), 0)
             ORDER BY passages.id LIMIT ?3",
        )
        .bind(session.as_str())
        .bind(model)
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        Ok(rows.into_iter().map(|(number, Json(entry))| (number, entry)).collect())
    }

    /// Stores the vectors for the entries up to passage number `reached`. Does nothing if the session has been deleted.
    pub async fn add_vectors(
        &self,
        session: &SessionId,
        model: &str,
        reached: i64,
        vectors: &[(Piece, Vec<u8>)],
    ) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let mark =
            sqlx::query("REPLACE INTO embedded (session, model, passage) SELECT id, ?, ? FROM sessions WHERE id = ?");
        if mark.bind(model).bind(reached).bind(session.as_str()).execute(&mut *transaction).await?.rows_affected() > 0 {
            for (Piece { entry, number }, bytes) in vectors {
                let insert =
                    sqlx::query("INSERT INTO vectors (session, model, entry, piece, vector) VALUES (?, ?, ?, ?, ?)");
                let insert = insert.bind(session.as_str()).bind(model).bind(entry.as_str()).bind(number).bind(bytes);
                insert.execute(&mut *transaction).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    pub async fn vectors(&self, model: &str, workspace: Option<&Path>, after: i64, limit: u32) -> Result<Vec<Vector>> {
        let rows: Vec<(i64, String, String, u32, Vec<u8>)> = sqlx::query_as(
            "SELECT id, session, entry, piece, vector FROM vectors WHERE id > ?1 AND model = ?2
             AND (?3 IS NULL OR +session IN (SELECT id FROM sessions WHERE workspace = ?3)) ORDER BY id LIMIT ?4",
        )
        .bind(after)
        .bind(model)
        .bind(workspace.map(Path::to_string_lossy))
        .bind(limit)
        .fetch_all(&self.scanner)
        .await?;
        let vector = |(id, session, entry, number, bytes): (_, String, String, _, _)| Vector {
            id,
            session: session.into(),
            piece: Piece { entry: entry.into(), number },
            bytes,
        };
        Ok(rows.into_iter().map(vector).collect())
    }
}
