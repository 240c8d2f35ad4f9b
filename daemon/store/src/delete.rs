//! Deletes a conversation so that none of its text stays on disk.

use std::sync::atomic::Ordering;

use sqlx::{Connection, Sqlite};
use vantage_protocol::SessionId;

use crate::{Error, Result, Store, backup, contents, search, threads};

impl Store {
    /// Returns the session, followed by all its descendant sessions.
    pub async fn with_descendants(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        Ok(family(&self.readers, session).await?.into_iter().map(Into::into).collect())
    }

    /// Deletes the session and its descendants, its prompts in the prompt history, its messages in threads, and the file
    /// images that nothing else needs. Its usage records are kept. The caller must call `scrub` afterwards.
    pub async fn delete_session(&self, session: &SessionId) -> Result<()> {
        let _no_writes = self.adding_contents.write().await;
        let _indexing = self.indexing.lock().await;
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let deleted_ids = serde_json::to_string(&family(&mut *transaction, session).await?)?;
        search::rewind_index_position(&mut transaction, &deleted_ids).await?;
        let delete_prompts = sqlx::query_scalar(
            "DELETE FROM prompts WHERE workspace = (SELECT workspace FROM sessions WHERE id = ?1) AND trim(text, ?2) IN (
                 SELECT trim(block.value ->> 'text', ?2) FROM entries, json_each(body, '$.content') AS block
                 WHERE session = ?1 AND body ->> 'kind' = 'user' AND block.value ->> 'type' = 'text'
                 UNION SELECT trim(body ->> 'prompt', ?2) FROM events WHERE session = ?1 AND body ->> 'type' = 'run.queued'
             ) RETURNING text",
        );
        let prompts: Vec<String> =
            delete_prompts.bind(session.as_str()).bind(" \t\r\n").fetch_all(&mut *transaction).await?;
        sqlx::query(
            "DELETE FROM remembered WHERE key GLOB 'acp/*' AND EXISTS (
                 SELECT 1 FROM json_each(?1) AS deleted WHERE instr(remembered.key, 'acp/' || deleted.value || '/') = 1
             );
             DELETE FROM sessions WHERE id IN (SELECT value FROM json_each(?1))",
        )
        .bind(&deleted_ids)
        .execute(&mut *transaction)
        .await?;
        threads::delete_messages(&mut transaction, &deleted_ids).await?;
        contents::delete_unused(&mut transaction).await?;
        transaction.commit().await?;
        self.signals.threads.send_replace(());
        self.announce_change(session);
        let in_backup = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM sessions WHERE id IN (SELECT value FROM json_each(?)))
                 OR EXISTS (SELECT 1 FROM prompts WHERE text IN (SELECT value FROM json_each(?)))",
        );
        self.check_upgrade_backup(in_backup.bind(deleted_ids).bind(sqlx::types::Json(prompts))).await;
        self.needs_scrub.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Rewrites the database file, which blocks all other writes meanwhile. Deletes that happen together share one
    /// rewrite.
    ///
    /// Only a rewrite removes all deleted text. The search index only marks rows as removed. `secure_delete` blanks a
    /// row, but not the copies left in a page's free space when rows move between pages. The WAL holds earlier versions
    /// of everything.
    pub async fn scrub(&self) -> Result<()> {
        // Wait for any search in progress, because it would keep the WAL from being emptied. Waiting deletes go first.
        let _scanner = self.scanner.acquire().await?;
        let _indexing = self.indexing.lock().await;
        let mut writer = self.writer.lock().await;
        if !self.needs_scrub.load(Ordering::Relaxed) {
            return Ok(());
        }
        if self.must_remove_backup.load(Ordering::Relaxed) {
            backup::remove_upgrade_backup(&self.path).map_err(|error| {
                Error::Unscrubbed(format!("its copy from before an upgrade cannot be removed ({error})"))
            })?;
        }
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
