//! Deletes the rows of a conversation.

use sqlx::{Connection, Sqlite};
use vantage_protocol::SessionId;

use crate::{Result, Store, search, threads};

impl Store {
    /// Returns the session, followed by all its descendant sessions.
    pub async fn with_descendants(&self, session: &SessionId) -> Result<Vec<SessionId>> {
        Ok(family(&self.readers, session).await?.into_iter().map(Into::into).collect())
    }

    /// Deletes the session and its descendants, its prompts in the prompt history, and its messages in threads. Its usage
    /// records are kept. The caller must call `scrub` afterwards, which also deletes its versions of files.
    pub async fn delete_session(&self, session: &SessionId) -> Result<()> {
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
        self.scrubber.require(&mut transaction).await?;
        self.scrubber.require_for_index();
        transaction.commit().await?;
        self.signals.threads.send_replace(());
        self.announce_change(session);
        let in_backup = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM sessions WHERE id IN (SELECT value FROM json_each(?)))
                 OR EXISTS (SELECT 1 FROM prompts WHERE text IN (SELECT value FROM json_each(?)))",
        );
        self.check_upgrade_backup(in_backup.bind(deleted_ids).bind(sqlx::types::Json(prompts))).await;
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
