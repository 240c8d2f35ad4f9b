//! Searching, titling, exporting and importing conversations.

mod clearance;
mod export;
mod import;
mod markdown;
mod meaning;
mod search;
mod text;
mod title;
mod tool;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use vantage_agent::{Extension, RunContext, RunObserver, ToolContext};
use vantage_protocol::{Problem, Row, RunStatus, Section, SessionId};

pub use self::export::{export, save};
pub use self::import::{import, read_export};
use self::meaning::Backlog;
pub use self::search::search;
pub use self::tool::tool;

/// A prompt that follows at once should not find the database busy.
const INDEX_AFTER: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct History {
    /// The sessions whose title is being made.
    titling: Mutex<HashSet<SessionId>>,
    /// Held while conversations are embedded, so that no text is sent twice.
    embedding: tokio::sync::Mutex<()>,
    /// What the last try at that ended with.
    embedding_failure: Mutex<Option<Problem>>,
}

impl RunObserver for History {
    fn run_finished(self: Arc<Self>, context: &ToolContext, status: RunStatus) {
        if status == RunStatus::Completed && context.run_context.settings.fast_model.is_some() {
            tokio::spawn(title::give(self.clone(), context.clone()));
        }
        let (agent, backlog) = (context.run_context.agent().clone(), Backlog::of(&context.run_context));
        tokio::spawn(async move {
            tokio::time::sleep(INDEX_AFTER).await;
            // The end of that run comes here too.
            if agent.sessions.active_runs() > 0 && backlog.is_none() {
                return;
            }
            if let Err(error) = agent.store().index().await {
                return tracing::warn!(%error, "cannot index conversations");
            }
            if let Some(backlog) = backlog {
                backlog.work_off(&agent, &self).await;
            }
        });
    }
}

#[async_trait]
impl Extension for History {
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let Some(name) = run_context.settings.embedding_model.clone() else { return Vec::new() };
        let unusable = run_context.agent().models().embedder(&run_context.settings, &run_context.env).err();
        let failure = unusable.or_else(|| self.embedding_failure.lock().clone());
        let (broken, detail) = (failure.is_some(), failure.map_or_else(|| "in use".into(), |problem| problem.detail));
        vec![Section { title: "Search by meaning".into(), rows: vec![Row { name, detail, broken }] }]
    }
}
