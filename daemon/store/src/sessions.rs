//! Creates, finds and lists sessions.

use std::path::Path;

use jiff::Timestamp;
use sqlx::{FromRow, QueryBuilder, SqliteConnection};
use vantage_protocol::{ApprovalMode, Session, SessionId, SessionKind};

use crate::batch::Batch;
use crate::{Error, Result, Store, column};

#[derive(Default)]
pub struct SessionFilter<'a> {
    /// Lists only the sessions of this workspace and of its worktrees.
    pub workspace: Option<&'a Path>,
    pub kind: Option<SessionKind>,
    /// Lists only the sessions that come after this `updated_at` and id in the list.
    pub before: Option<(Timestamp, SessionId)>,
}

impl Store {
    pub async fn add_session(&self, session: &Session) -> Result<()> {
        insert(&mut *self.writer.lock().await, session).await
    }

    pub async fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        let query = sqlx::query_as::<_, Row>("SELECT * FROM sessions WHERE id = ?").bind(id.as_str());
        query.fetch_optional(&self.readers).await?.map(Session::try_from).transpose()
    }

    /// Lists sessions, most recently used first.
    pub async fn sessions(&self, filter: SessionFilter<'_>, limit: u32) -> Result<Vec<Session>> {
        let mut query = QueryBuilder::new("SELECT * FROM sessions WHERE true");
        if let Some(workspace) = filter.workspace {
            query.push(" AND workspace IN (SELECT ").push_bind(workspace.to_string_lossy());
            // A worktree has a buddy session of its own.
            if filter.kind != Some(SessionKind::Buddy) {
                query.push(" UNION SELECT path FROM worktrees WHERE origin = ").push_bind(workspace.to_string_lossy());
            }
            query.push(")");
        }
        query.push(if filter.kind.is_some() { " AND kind = " } else { " AND kind != " });
        query.push_bind(column::name(filter.kind.unwrap_or(SessionKind::Side))?);
        if let Some((time, id)) = filter.before {
            query.push(" AND (updated_at, id) < (").push_bind(time.as_millisecond());
            query.push(", ").push_bind(id.as_str()).push(")");
        }
        query.push(" ORDER BY updated_at DESC, id DESC LIMIT ").push_bind(limit);
        query.build_query_as::<Row>().fetch_all(&self.readers).await?.into_iter().map(Session::try_from).collect()
    }
}

pub(crate) async fn insert(connection: &mut SqliteConnection, session: &Session) -> Result<()> {
    sqlx::query(
        "INSERT INTO sessions (id, kind, workspace, model, approval, created_at, updated_at, title)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)",
    )
    .bind(session.id.as_str())
    .bind(column::name(session.kind)?)
    .bind(session.workspace.to_string_lossy())
    .bind(&session.model)
    .bind(column::name(session.approval)?)
    .bind(session.created_at.as_millisecond())
    .bind(&session.title)
    .execute(connection)
    .await?;
    Ok(())
}

pub(crate) fn update(batch: &mut Batch, id: &SessionId, model: &Option<String>, approval: ApprovalMode) -> Result<()> {
    batch.add("UPDATE sessions SET model = ?, approval = ? WHERE id = ?");
    batch.bind(model).bind(column::name(approval)?).bind(id.as_str());
    Ok(())
}

#[derive(FromRow)]
struct Row {
    id: String,
    kind: String,
    workspace: String,
    title: String,
    model: Option<String>,
    approval: String,
    created_at: i64,
    updated_at: i64,
}

impl TryFrom<Row> for Session {
    type Error = Error;

    fn try_from(row: Row) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            kind: column::variant(row.kind)?,
            workspace: row.workspace.into(),
            title: row.title,
            model: row.model,
            approval: column::variant(row.approval)?,
            created_at: Timestamp::from_millisecond(row.created_at)?,
            updated_at: Timestamp::from_millisecond(row.updated_at)?,
        })
    }
}
