//! Deleting a conversation so that no byte of it stays on disk.

use std::sync::atomic::Ordering;

use sqlx::{Connection, Sqlite};
use vantage_protocol::SessionId;

use crate::{Error, Result, Store, backup, search};

impl Store {
    /// The session, and then all that worked for it.
    pub async fn family(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        Ok(family(&self.readers, session).await?.into_iter().map(Into::into).collect())
    }

    /// Takes out the rows of its family, its prompts from those that editors offer again, and the images of files that
    /// nothing else needs. What it cost stays. `scrub` must follow.
    pub async fn delete_session(&self, session: &SessionId) -> Result<()> {
        let _indexing = self.indexing.lock().await;
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let doomed = serde_json::to_string(&family(&mut *transaction, session).await?)?;
        search::keep_place(&mut transaction, &doomed).await?;
        sqlx::query(
            "DELETE FROM prompts WHERE workspace = (SELECT workspace FROM sessions WHERE id = ?1) AND trim(text, ?3) IN (
                 SELECT trim(block.value ->> 'text', ?3) FROM entries, json_each(body, '$.content') AS block
                 WHERE session = ?1 AND body ->> 'kind' = 'user' AND block.value ->> 'type' = 'text'
                 UNION SELECT trim(body ->> 'prompt', ?3) FROM events WHERE session = ?1 AND body ->> 'type' = 'run.queued'
             );
             DELETE FROM remembered WHERE key GLOB 'acp/*' AND EXISTS (
                 SELECT 1 FROM json_each(?2) AS doomed WHERE instr(remembered.key, 'acp/' || doomed.value || '/') = 1
             );
             DELETE FROM sessions WHERE id IN (SELECT value FROM json_each(?2));
             DELETE FROM images WHERE digest NOT IN (
                 SELECT before FROM steps WHERE before IS NOT NULL UNION SELECT after FROM steps WHERE after IS NOT NULL
             )",
        )
        .bind(session.as_str())
        .bind(doomed)
        .bind(" \t\r\n")
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await?;
        self.needs_scrub.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Writes the file anew, and holds up every other write meanwhile. Deletes that come together share one pass.
    ///
    /// Nothing less will do. The index only marks what is removed; `secure_delete` blanks a row, but not the copies that
    /// stay in a page's free space when rows move between pages; and the WAL has the earlier versions of all.
    pub async fn scrub(&self) -> Result<()> {
        // A search that is under way would keep the WAL from being emptied. Deletes that wait go first.
        let _scanner = self.scanner.acquire().await?;
        let _indexing = self.indexing.lock().await;
        let mut writer = self.writer.lock().await;
        if !self.needs_scrub.load(Ordering::Relaxed) {
            return Ok(());
        }
        backup::forget_before_upgrade(&self.path).map_err(|error| {
            Error::Unscrubbed(format!("its copy from before an upgrade cannot be removed ({error})"))
        })?;
        let rewrite = sqlx::query("INSERT INTO grams (grams) VALUES ('optimize'); VACUUM");
        rewrite.execute(&mut *writer).await.map_err(|error| Error::Unscrubbed(error.to_string()))?;
        if sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut *writer).await? {
            return Err(Error::Unscrubbed("another program is reading it".into()));
        }
        self.needs_scrub.store(false, Ordering::Relaxed);
        Ok(())
    }
}

async fn family(connection: impl sqlx::Executor<'_, Database = Sqlite>, session: &SessionId) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "WITH RECURSIVE family (id) AS (SELECT ? UNION SELECT session FROM children JOIN family ON parent = family.id)
         SELECT id FROM family",
    );
    Ok(query.bind(session.as_str()).fetch_all(connection).await?)
}
