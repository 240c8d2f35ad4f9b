//! The feed of changes on disk.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use vantage_protocol::MonitorEvent;
use vantage_workspace::watch::Watchers;

use super::{Daemon, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::Query;
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(monitor)).with_extension(Arc::<Watchers>::default())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Polling {
    /// The pause between polls, if the workspace cannot be watched. 1000 by default. If listeners ask for
    /// different pauses, the shortest is used.
    #[param(value_type = Option<u64>, minimum = 1)]
    interval_ms: Option<NonZeroU64>,
}

/// Follow the changes to a workspace's files
///
/// Files that git ignores are left out. All listeners of a workspace share one watcher, which stops when the last
/// listener leaves.
#[utoipa::path(get, path = "/v1/monitor", tag = "monitor", params(InWorkspace, Polling),
    responses((status = 200, description = "`monitor.ready`, then the changes", body = MonitorEvent, content_type = "text/event-stream")))]
async fn monitor(
    agent: Daemon,
    Extension(watchers): Extension<Arc<Watchers>>,
    Query(workspace): Query<InWorkspace>,
    Query(Polling { interval_ms }): Query<Polling>,
) -> Result<Response> {
    let interval = Duration::from_millis(interval_ms.map_or(1000, NonZeroU64::get));
    let events = watchers.listen(&workspace.root()?, interval).await?;
    Ok(Events::respond(
        json!({}),
        events.take_until(async move { agent.lifecycle.until_stopped().await }).boxed(),
        |_| None,
    ))
}
