//! Closes, reopens and deletes threads.

use std::sync::Arc;

use vantage_protocol::{Problem, Role, Thread, ThreadId, ThreadKind, ThreadStatus};
use vantage_store::Store;
use vantage_workspace::{Editor, Workspace};

use super::listing::{get, load, records};
use super::work::refuse_if_sent;
use super::{Record, is_request};

/// `status` is `Resolved` or `Dismissed`.
pub async fn close(
    store: &Store,
    editor: Option<Arc<dyn Editor>>,
    id: ThreadId,
    status: ThreadStatus,
) -> Result<Thread, Problem> {
    let close = |record: &mut Record| {
        refuse_if_sent(record)?;
        record.status = status;
        Ok(())
    };
    store.update_threads(&[id], close).await?;
    get(store, editor, id).await
}

pub async fn reopen(store: &Store, editor: Option<Arc<dyn Editor>>, id: ThreadId) -> Result<Thread, Problem> {
    let reopen = |record: &mut Record| {
        if record.status.is_closed() {
            record.status = open_status(record);
        }
        Ok(())
    };
    store.update_threads(&[id], reopen).await?;
    get(store, editor, id).await
}

pub async fn delete(store: &Store, id: ThreadId) -> Result<u64, Problem> {
    refuse_if_sent(&load(store, id).await?)?;
    Ok(store.delete_threads(&[id]).await?)
}

/// Deletes the workspace's closed threads. Dismissed findings stay, because later reviews must leave them out.
pub async fn delete_closed(store: &Store, workspace: &Workspace) -> Result<u64, Problem> {
    let mut closed = records(store, workspace, None).await?;
    closed.retain(|record| record.status.is_closed());
    closed.retain(|record| (record.kind, record.status) != (ThreadKind::Finding, ThreadStatus::Dismissed));
    Ok(store.delete_threads(&closed.iter().map(|record| record.id).collect::<Vec<_>>()).await?)
}

/// The status that a thread's messages give it, when it is not closed and no run works on it.
pub(super) fn open_status(record: &Record) -> ThreadStatus {
    let messages = &record.messages;
    if is_request(record) {
        let is_queued = messages.iter().any(|message| message.delivery.is_some());
        let outcome = messages.iter().rev().find_map(|message| message.outcome);
        return if is_queued { ThreadStatus::Pending } else { outcome.map_or(ThreadStatus::Open, Into::into) };
    }
    match (record.kind, messages.last().map(|message| message.role)) {
        (ThreadKind::Question, Some(Role::Model)) => ThreadStatus::Answered,
        (ThreadKind::Question, Some(Role::Notice)) => ThreadStatus::Failed,
        _ => ThreadStatus::Open,
    }
}
