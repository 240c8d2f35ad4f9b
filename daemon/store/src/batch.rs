//! Sends several statements to the database together. A round trip to its thread costs more than a statement does.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use tokio::sync::OwnedMutexGuard;

use crate::{Result, Store};

#[derive(Default)]
pub(crate) struct Batch {
    sql: String,
    arguments: SqliteArguments,
    error: Option<sqlx::Error>,
}

impl Batch {
    /// Adds a statement. Use only plain `?` parameters, because sqlx miscounts numbered ones across statements.
    pub fn add(&mut self, statement: &'static str) -> &mut Self {
        self.sql.extend([statement, ";"]);
        self
    }

    pub fn bind<'v>(&mut self, value: impl Encode<'v, Sqlite> + Type<Sqlite>) -> &mut Self {
        if let Err(error) = self.arguments.add(value) {
            self.error = Some(sqlx::Error::Encode(error));
        }
        self
    }

    /// Runs the statements within the caller's transaction.
    pub async fn run(self, connection: &mut SqliteConnection) -> Result<()> {
        self.error.map_or(Ok(()), Err)?;
        sqlx::query_with(AssertSqlSafe(self.sql), self.arguments).execute(connection).await?;
        Ok(())
    }

    /// Runs the statements as one transaction.
    pub async fn commit(self, mut writer: OwnedMutexGuard<SqliteConnection>) -> Result<()> {
        let batch = Batch { sql: format!("BEGIN;{}COMMIT", self.sql), ..self };
        // Run in a task, because a caller that is cancelled half-way would leave the transaction open.
        let committing = tokio::spawn(async move {
            let outcome = batch.run(&mut writer).await;
            if outcome.is_err() {
                // This fails if SQLite has already rolled back.
                let _ = sqlx::raw_sql("ROLLBACK").execute(&mut *writer).await;
            }
            outcome
        });
        committing.await.map_err(|error| sqlx::Error::Io(error.into()))?
    }
}

impl Store {
    pub(crate) async fn commit(&self, batch: Batch) -> Result<()> {
        batch.commit(self.writer.clone().lock_owned().await).await
    }
}
