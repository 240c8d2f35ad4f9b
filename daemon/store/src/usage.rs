//! Tokens and money, call by call.

use jiff::Timestamp;
use sqlx::SqliteConnection;
use vantage_protocol::{Entry, EntryBody, SessionId, Usage};

use crate::{Result, Store};

impl Store {
    /// In US dollars, of the calls whose price is known.
    pub async fn spent_since(&self, start: Timestamp) -> Result<f64> {
        let query = sqlx::query_scalar("SELECT total(cost) FROM usage WHERE at >= ?").bind(start.as_millisecond());
        Ok(query.fetch_one(&self.readers).await?)
    }
}

pub(crate) async fn record(connection: &mut SqliteConnection, session: &SessionId, entry: &Entry) -> Result<()> {
    let EntryBody::Assistant(message) = &entry.body else { return Ok(()) };
    let Usage { input, output, cache_read, cache_write, reasoning } = message.usage.unwrap_or_default();
    let query = sqlx::query(
        "INSERT INTO usage SELECT ?2, id, workspace, ?3, ?4, ?5, ?6, ?7, ?8, ?9 FROM sessions WHERE id = ?1",
    );
    let query = query.bind(session.as_str()).bind(entry.created_at.as_millisecond()).bind(&message.model);
    let counts =
        [input, output, cache_read, cache_write, reasoning].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    counts.into_iter().fold(query, |query, count| query.bind(count)).bind(message.cost).execute(connection).await?;
    Ok(())
}
