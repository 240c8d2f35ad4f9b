//! Searching, titling, exporting and importing conversations.

mod branches;
mod edits;
mod export;
mod import;
mod markdown;
mod privacy_check;
mod search;
mod semantic;
mod text;
mod title;
mod tool;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use vantage_agent::{Agent, Extension, RunContext, RunObserver, ToolContext};
use vantage_protocol::{Problem, Row, RunStatus, Section, SessionId};

pub use self::export::{export, save};
pub use self::import::{import, read_export};
pub use self::search::search;
use self::semantic::Backlog;
pub use self::tool::tool;

/// Indexing is delayed, so that a prompt that follows at once does not find the database busy.
const INDEX_AFTER: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct History {
    /// The sessions whose title is being generated.
    titling: Mutex<HashSet<SessionId>>,
    /// This lock is held while conversations are embedded, so that no text is sent twice.
    embedding: tokio::sync::Mutex<()>,
    /// The error of the last attempt to embed conversations, if it failed.
    embedding_failure: Mutex<Option<Problem>>,
}

impl RunObserver for History {
    fn run_finished(self: Arc<Self>, context: &ToolContext, status: RunStatus) {
        if status == RunStatus::Completed && context.run_context.settings.fast_model.is_some() {
            tokio::spawn(title::generate(self.clone(), context.clone()));
        }
        let agent = context.run_context.agent().clone();
        let backlog = Backlog::of(&context.run_context);
        tokio::spawn(async move {
            tokio::time::sleep(INDEX_AFTER).await;
            // Another run is active. Indexing happens when that run finishes.
            if agent.sessions.active_runs() > 0 && backlog.is_none() {
                return;
            }
            update_index(agent.clone()).await;
            if let Some(backlog) = backlog {
                backlog.embed_pending(&agent, &self).await;
            }
        });
    }
}

async fn update_index(agent: Arc<Agent>) {
    if let Err(error) = agent.store().index().await {
        tracing::warn!(%error, "cannot index conversations");
    }
}

#[async_trait]
impl Extension for History {
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let Some(name) = run_context.settings.embedding_model.clone() else { return Vec::new() };
        let unusable = run_context.agent().models().embedder(&run_context.settings, &run_context.env).err();
        let failure = unusable.or_else(|| self.embedding_failure.lock().clone());
        let broken = failure.is_some();
        let detail = failure.map_or_else(|| "in use".into(), |problem| problem.detail);
        vec![Section { title: "Search by meaning".into(), rows: vec![Row { name, detail, broken }] }]
    }
}
