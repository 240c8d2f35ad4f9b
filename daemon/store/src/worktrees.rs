//! Stores the worktrees, and the merges between each of them and its origin.

use std::path::{Path, PathBuf};

use sqlx::FromRow;
use sqlx::types::Json;
use vantage_protocol::{Attempt, SessionId};

use crate::{Result, Store};

/// The migration `0013_worktrees.sql` describes the fields.
#[derive(Clone)]
pub struct StoredWorktree {
    pub id: String,
    pub session: SessionId,
    pub path: PathBuf,
    pub origin: PathBuf,
    pub snapshots: String,
    pub head: Option<String>,
    pub start: Option<String>,
    pub work: Option<String>,
    pub committed: Option<String>,
    pub removed: bool,
    pub attempt: Option<Attempt>,
}

pub struct WorktreeMerge<'a> {
    pub id: &'a str,
    pub worktree: &'a str,
    pub base: &'a str,
    pub inwards: bool,
    /// The session and the owner of the steps, if the merge changes a file.
    pub steps: Option<(&'a SessionId, &'a str)>,
}

impl Store {
    /// Adds the worktree, or stores its changes.
    pub async fn save_worktree(&self, worktree: &StoredWorktree) -> Result<()> {
        sqlx::query(
            "INSERT INTO worktrees VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (id) DO UPDATE
             SET session = ?2, head = ?6, start = ?7, work = ?8, committed = ?9, removed = ?10, best_of = ?11, attempt = ?12",
        )
        .bind(&worktree.id)
        .bind(worktree.session.as_str())
        .bind(worktree.path.to_string_lossy())
        .bind(worktree.origin.to_string_lossy())
        .bind(&worktree.snapshots)
        .bind(&worktree.head)
        .bind(&worktree.start)
        .bind(&worktree.work)
        .bind(&worktree.committed)
        .bind(worktree.removed)
        .bind(worktree.attempt.as_ref().map(|attempt| &attempt.group))
        .bind(worktree.attempt.as_ref().map(Json))
        .execute(&mut *self.writer.lock().await)
        .await?;
        self.announce_change(&worktree.session);
        Ok(())
    }

    pub async fn delete_worktree(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM worktrees WHERE id = ?").bind(id).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    pub async fn worktree_at(&self, path: &Path) -> Result<Option<StoredWorktree>> {
        let query = sqlx::query_as::<_, Row>("SELECT * FROM worktrees WHERE path = ?").bind(path.to_string_lossy());
        Ok(query.fetch_optional(&self.readers).await?.map(Into::into))
    }

    /// Returns all worktrees, or the attempts of one group, oldest first.
    pub async fn worktrees(&self, group: Option<&str>) -> Result<Vec<StoredWorktree>> {
        let query = sqlx::query_as::<_, Row>("SELECT * FROM worktrees WHERE ?1 IS NULL OR best_of = ?1 ORDER BY rowid");
        Ok(query.bind(group).fetch_all(&self.readers).await?.into_iter().map(Into::into).collect())
    }

    /// Returns the chats that work in this folder, such as a conversation and its forks.
    pub async fn chats_in(&self, workspace: &Path) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar("SELECT id FROM sessions WHERE workspace = ? AND kind = 'chat' ORDER BY id");
        let ids: Vec<String> = query.bind(workspace.to_string_lossy()).fetch_all(&self.readers).await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }

    /// Call this before the merge changes its files. It counts from the moment that its steps are stored.
    pub async fn add_worktree_merge(&self, merge: WorktreeMerge<'_>) -> Result<()> {
        sqlx::query("INSERT INTO worktree_merges VALUES (?, ?, ?, ?, ?, ?)")
            .bind(merge.id)
            .bind(merge.worktree)
            .bind(merge.base)
            .bind(merge.inwards)
            .bind(merge.steps.map(|(session, _)| session.as_str()))
            .bind(merge.steps.map(|(_, owner)| owner))
            .execute(&mut *self.writer.lock().await)
            .await?;
        Ok(())
    }

    /// Returns the base that the latest merge in force has left. A merge is not in force if it failed or is undone. A
    /// merge that changed no file depends on the merges before it, so it counts only while the last of those is in force.
    pub async fn worktree_base(&self, worktree: &str, only_inwards: bool) -> Result<Option<String>> {
        let merges: Vec<(String, bool, bool, bool, bool)> = sqlx::query_as(
            "SELECT base, inwards, owner IS NULL,
                 EXISTS (SELECT 1 FROM steps
                         WHERE session = merge.session AND owner = merge.owner AND details ->> 'call' = merge.id),
                 EXISTS (SELECT 1 FROM undos, json_each(undos.owners) AS undone WHERE undone.value = merge.owner)
             FROM worktree_merges AS merge WHERE worktree = ? ORDER BY rowid",
        )
        .bind(worktree)
        .fetch_all(&self.readers)
        .await?;
        let mut latest = None;
        let mut follows_undone = false;
        for (base, inwards, is_empty, has_steps, is_undone) in merges {
            if has_steps {
                follows_undone = is_undone;
            }
            if (has_steps || is_empty) && !follows_undone && (inwards || !only_inwards) {
                latest = Some(base);
            }
        }
        Ok(latest)
    }
}

#[derive(FromRow)]
struct Row {
    id: String,
    session: String,
    path: String,
    origin: String,
    snapshots: String,
    head: Option<String>,
    start: Option<String>,
    work: Option<String>,
    committed: Option<String>,
    removed: bool,
    attempt: Option<Json<Attempt>>,
}

impl From<Row> for StoredWorktree {
    fn from(row: Row) -> Self {
        let Row { id, session, path, origin, snapshots, head, start, work, committed, removed, attempt } = row;
        Self {
            id,
            session: session.into(),
            path: path.into(),
            origin: origin.into(),
            snapshots,
            head,
            start,
            work,
            committed,
            removed,
            attempt: attempt.map(|Json(attempt)| attempt),
        }
    }
}
