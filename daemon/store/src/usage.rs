//! Records the tokens and the cost of each request to a model.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::{Span, Timestamp, Zoned};
use sqlx::types::Json;
use vantage_protocol::{Entry, EntryBody, Event, SessionId, SessionStats, Share, Tally, Usage, UsageTotals};

use crate::batch::Batch;
use crate::{Result, Store};

/// Every time zone's midnight falls on a quarter of an hour.
const QUARTER_HOUR_MS: i64 = 15 * 60 * 1000;

/// SQL that sums a group of rows into the JSON of a [`Tally`]. It uses `total`, which unlike `sum` cannot overflow.
macro_rules! tally {
    () => {
        "json_object(
             'calls', count(*), 'cost', sum(cost), 'unpriced', count(*) - count(cost),
             'tokens', json_object(
                 'input', CAST(total(input) AS INTEGER), 'output', CAST(total(output) AS INTEGER),
                 'cache_read', CAST(total(cache_read) AS INTEGER), 'cache_write', CAST(total(cache_write) AS INTEGER),
                 'reasoning', CAST(total(reasoning) AS INTEGER)))"
    };
}

impl Store {
    /// Records a request that left no message in a conversation. A request to an embedding model has no `session`, and
    /// one for a search of all workspaces has no `workspace`.
    pub async fn record_usage(
        &self,
        session: Option<&SessionId>,
        workspace: Option<&Path>,
        model: &str,
        usage: Usage,
        cost: Option<f64>,
    ) -> Result<()> {
        let mut query = sqlx::query(
            "INSERT INTO usage (at, session, workspace, model, input, output, cache_read, cache_write, reasoning, cost)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(Timestamp::now().as_millisecond())
        .bind(session.map_or("", SessionId::as_str))
        .bind(workspace.map_or_else(|| "(all workspaces)".to_owned(), |root| root.to_string_lossy().into_owned()))
        .bind(model);
        for count in [usage.input, usage.output, usage.cache_read, usage.cache_write, usage.reasoning] {
            query = query.bind(i64::try_from(count).unwrap_or(i64::MAX));
        }
        let query = query.bind(cost);
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Returns the cost in US dollars of the requests whose price is known.
    pub async fn spent_since(&self, start: Timestamp) -> Result<f64> {
        let query = sqlx::query_scalar("SELECT total(cost) FROM usage WHERE at >= ?").bind(start.as_millisecond());
        Ok(query.fetch_one(&self.readers).await?)
    }

    /// Returns the usage of the last `days` days in the time zone of `now`. Models and workspaces are sorted by name.
    pub async fn usage(&self, now: &Zoned, days: u16) -> Result<UsageTotals> {
        let first_day = now.saturating_sub(Span::new().days(days.saturating_sub(1)));
        let start = first_day.start_of_day().map_or(Timestamp::MIN, |start| start.timestamp());
        let rows: Vec<(i64, String, String, Json<Tally>)> = sqlx::query_as(concat!(
            "SELECT min(at), model, workspace, ",
            tally!(),
            " FROM usage WHERE at >= ? GROUP BY at / ?, model, workspace"
        ))
        .bind(start.as_millisecond())
        .bind(QUARTER_HOUR_MS)
        .fetch_all(&self.readers)
        .await?;
        let mut total = Tally::default();
        let mut groups = <[BTreeMap<String, Tally>; 3]>::default();
        for (at, model, workspace, Json(tally)) in rows {
            let day = now.time_zone().to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).date();
            for (group, name) in groups.iter_mut().zip([day.to_string(), model, workspace]) {
                *group.entry(name).or_default() += tally;
            }
            total += tally;
        }
        let [by_day, by_model, by_workspace] =
            groups.map(|group| group.into_iter().map(|(name, tally)| Share { name, tally }).collect());
        Ok(UsageTotals { days, total, by_day, by_model, by_workspace })
    }

    /// Returns the session's figures, without labels. The total includes its descendant sessions.
    pub async fn stats(&self, session: &SessionId) -> Result<SessionStats> {
        let total = sqlx::query_scalar(concat!(
            "WITH RECURSIVE family (id) AS (SELECT ? UNION SELECT session FROM children JOIN family ON parent = family.id)
             SELECT ",
            tally!(),
            " FROM usage WHERE session IN family"
        ));
        let Json(total) = total.bind(session.as_str()).fetch_one(&self.readers).await?;
        let (model, context_window) = self.latest_model(session).await?;
        let context_tokens = self.latest_usage(session).await?.map(|usage| usage.input.saturating_add(usage.output));
        let reported = match &model {
            Some(model) if model.starts_with("acp/") => self.reported_context(session, model).await?,
            _ => None,
        };
        let (context_tokens, context_window) =
            reported.map_or((context_tokens, context_window), |(tokens, window)| (Some(tokens), Some(window)));
        Ok(SessionStats { model, context_tokens, context_window, total, ..SessionStats::default() })
    }

    /// Returns the latest model and its context window. The window is known only after a run has used the model.
    async fn latest_model(&self, session: &SessionId) -> Result<(Option<String>, Option<u64>)> {
        // A `session.updated` that keeps the model changed only the approval mode.
        let event: Option<Json<Event>> = sqlx::query_scalar(
            "SELECT body FROM events AS this WHERE session = ?1 AND (
                 body ->> 'type' = 'run.started'
                 OR body ->> 'type' = 'session.updated' AND body ->> 'model' IS NOT (
                     SELECT body ->> 'model' FROM events
                     WHERE session = ?1 AND seq < this.seq AND body ->> 'type' = 'session.updated'
                     ORDER BY seq DESC LIMIT 1
                 ) AND body ->> 'model' IS NOT NULL
             ) ORDER BY seq DESC LIMIT 1",
        )
        .bind(session.as_str())
        .fetch_optional(&self.readers)
        .await?;
        Ok(match event.map(|Json(event)| event) {
            Some(Event::RunStarted { model, context_window, .. }) => (Some(model), context_window),
            Some(Event::SessionUpdated { model, .. }) => (model, None),
            _ => (None, None),
        })
    }

    /// Returns the tokens and the window that an external agent last reported, unless the head has moved since or another
    /// model has run.
    async fn reported_context(&self, session: &SessionId, model: &str) -> Result<Option<(u64, u64)>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM events WHERE session = ? AND (
                 body ->> 'type' IN ('context.reported', 'head.moved')
                 OR body ->> 'type' = 'run.started' AND body ->> 'model' != ?
             ) ORDER BY seq DESC LIMIT 1",
        );
        Ok(match query.bind(session.as_str()).bind(model).fetch_optional(&self.readers).await? {
            Some(Json(Event::ContextReported { tokens, window, .. })) => Some((tokens, window)),
            _ => None,
        })
    }

    /// Returns the latest usage on the current branch, unless a compaction has happened since.
    async fn latest_usage(&self, session: &SessionId) -> Result<Option<Usage>> {
        let usage: Option<Json<Usage>> = sqlx::query_scalar(
            "WITH RECURSIVE branch (parent, first_kept, usage) AS (
                 SELECT head, NULL, NULL FROM sessions WHERE id = ?
                 UNION ALL
                 SELECT entries.parent, entries.first_kept, entries.body -> 'usage'
                 FROM entries JOIN branch ON entries.id = branch.parent
                 WHERE branch.usage IS NULL AND branch.first_kept IS NULL
             ) SELECT usage FROM branch WHERE usage IS NOT NULL",
        )
        .bind(session.as_str())
        .fetch_optional(&self.readers)
        .await?;
        Ok(usage.map(|Json(usage)| usage))
    }
}

pub(crate) fn record(batch: &mut Batch, session: &SessionId, entry: &Entry) {
    let EntryBody::Assistant(message) = &entry.body else { return };
    let Usage { input, output, cache_read, cache_write, reasoning } = message.usage.unwrap_or_default();
    batch.add(
        "INSERT INTO usage
         SELECT ?, id, coalesce((SELECT origin FROM worktrees WHERE path = workspace), workspace), ?, ?, ?, ?, ?, ?, ?
         FROM sessions WHERE id = ?",
    );
    batch.bind(entry.created_at.as_millisecond()).bind(&message.model);
    for count in [input, output, cache_read, cache_write, reasoning] {
        batch.bind(i64::try_from(count).unwrap_or(i64::MAX));
    }
    batch.bind(message.cost).bind(session.as_str());
}
