//! Embedding what a workspace's conversations have gained. It starts only after a run or a search.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_agent::{Agent, RunContext};
use vantage_config::Settings;
use vantage_protocol::{Env, Problem, SessionId};
use vantage_store::search::Piece;

use super::{Embedder, pieces, quantised};
use crate::History;
use crate::clearance::Clearance;

const ENTRIES_AT_ONCE: u32 = 32;
const PIECES_AT_ONCE: usize = 32;
/// A provider may refuse one conversation's text. When it refuses more, it refuses all.
const MAX_FAILURES: usize = 3;

/// With the settings that hold in the workspace, and the environment of the client that gave the occasion.
pub struct Backlog {
    pub root: PathBuf,
    pub settings: Arc<Settings>,
    pub env: Env,
}

impl Backlog {
    /// `None` without an embedding model.
    pub fn of(run_context: &RunContext) -> Option<Self> {
        run_context.settings.embedding_model.is_some().then(|| Self {
            root: run_context.workspace.root().into(),
            settings: run_context.settings.clone(),
            env: run_context.env.clone(),
        })
    }

    /// Gives why some of it is left, if that is so.
    pub async fn work_off(self, agent: &Agent, history: &History) -> Option<Problem> {
        let _alone = history.embedding.lock().await;
        let failure = self.embed_all(agent).await.err();
        if let Some(problem) = &failure {
            tracing::warn!(code = ?problem.code, "cannot embed conversations");
        }
        history.embedding_failure.lock().clone_from(&failure);
        failure
    }

    async fn embed_all(&self, agent: &Agent) -> Result<(), Problem> {
        let Some(embedder) = Embedder::new(agent, &self.settings, &self.env, Some(&self.root))? else { return Ok(()) };
        let clearance = Clearance::new(&self.settings.rules, embedder.provider(), &self.root, &self.env)?;
        if clearance.bar().is_some() {
            return Ok(());
        }
        let (store, mut failures) = (agent.store(), Vec::new());
        for session in store.unembedded_sessions(&self.root, embedder.name()).await? {
            failures.extend(embed(agent, &embedder, &clearance, &session).await.err());
            if failures.len() == MAX_FAILURES {
                break;
            }
        }
        failures.pop().map_or(Ok(()), Err)
    }
}

async fn embed(agent: &Agent, embedder: &Embedder, clearance: &Clearance, session: &SessionId) -> Result<(), Problem> {
    let store = agent.store();
    loop {
        let entries = store.unembedded(session, embedder.name(), ENTRIES_AT_ONCE).await?;
        let Some(&(reached, _)) = entries.last() else { return Ok(()) };
        // Only now, since a run may be adding to it.
        if !clearance.admits(store, session).await? {
            return Ok(());
        }
        let (mut places, mut texts, mut vectors) = (Vec::new(), Vec::new(), Vec::new());
        for (_, entry) in &entries {
            for (text, number) in pieces(entry).into_iter().zip(0..) {
                places.push(Piece { entry: entry.id.clone(), number });
                texts.push(text);
            }
        }
        for some in texts.chunks(PIECES_AT_ONCE) {
            let made = embedder.embed(agent, &some.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            vectors.extend(made.iter().map(|vector| quantised(vector)));
        }
        store
            .add_vectors(session, embedder.name(), reached, &places.into_iter().zip(vectors).collect::<Vec<_>>())
            .await?;
    }
}
