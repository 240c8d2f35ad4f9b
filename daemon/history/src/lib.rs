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
use vantage_agent::{Extension, RunObserver, Scope, Surroundings};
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
    fn run_finished(self: Arc<Self>, scope: &Scope, status: RunStatus) {
        if status == RunStatus::Completed && scope.around.settings.fast_model.is_some() {
            tokio::spawn(title::give(self.clone(), scope.clone()));
        }
        let (agent, backlog) = (scope.around.agent().clone(), Backlog::of(&scope.around));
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
    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        let Some(name) = around.settings.embedding_model.clone() else { return Vec::new() };
        let unusable = around.agent().models().embedder(&around.settings, &around.env).err();
        let failure = unusable.or_else(|| self.embedding_failure.lock().clone());
        let (broken, detail) = (failure.is_some(), failure.map_or_else(|| "in use".into(), |problem| problem.detail));
        vec![Section { title: "Search by meaning".into(), rows: vec![Row { name, detail, broken }] }]
    }
}
