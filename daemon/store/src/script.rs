//! Statements that go to the database together. Each trip to its thread costs more than a statement does.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type};

use crate::{Result, Store};

#[derive(Default)]
pub(crate) struct Script {
    sql: String,
    arguments: SqliteArguments,
    fault: Option<sqlx::Error>,
}

impl Script {
    /// Its parameters are plain `?`: sqlx loses count of numbered ones from one statement to the next.
    pub fn add(&mut self, statement: &'static str) -> &mut Self {
        self.sql.extend([statement, ";"]);
        self
    }

    pub fn bind<'v>(&mut self, value: impl Encode<'v, Sqlite> + Type<Sqlite>) -> &mut Self {
        if let Err(fault) = self.arguments.add(value) {
            self.fault = Some(sqlx::Error::Encode(fault));
        }
        self
    }

    /// Within the caller's transaction.
    pub async fn run(self, connection: &mut SqliteConnection) -> Result<()> {
        self.fault.map_or(Ok(()), Err)?;
        sqlx::query_with(AssertSqlSafe(self.sql), self.arguments).execute(connection).await?;
        Ok(())
    }
}

impl Store {
    /// As one transaction.
    pub(crate) async fn commit(&self, script: Script) -> Result<()> {
        let script = Script { sql: format!("BEGIN;{}COMMIT", script.sql), ..script };
        let mut writer = self.writer.clone().lock_owned().await;
        // In a task, since a caller that is dropped half-way would leave the transaction open.
        let committing = tokio::spawn(async move {
            let outcome = script.run(&mut writer).await;
            if outcome.is_err() {
                // It fails where SQLite has rolled back already.
                let _ = sqlx::raw_sql("ROLLBACK").execute(&mut *writer).await;
            }
            outcome
        });
        committing.await.map_err(|error| sqlx::Error::Io(error.into()))?
    }
}
