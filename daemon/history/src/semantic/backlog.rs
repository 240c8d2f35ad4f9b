//! Embeds the new entries of a workspace's conversations. This happens only after a run or a search.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_agent::{Agent, RunContext};
use vantage_config::Settings;
use vantage_protocol::{Env, Problem, SessionId};
use vantage_store::search::Piece;

use super::{Embedder, pieces, quantised};
use crate::History;
use crate::privacy_check::PrivacyCheck;

const ENTRIES_AT_ONCE: u32 = 32;
const PIECES_AT_ONCE: usize = 32;
/// Embedding stops after this many conversations fail. One failure may be caused by a conversation's text, but several
/// suggest that the provider refuses everything.
const MAX_FAILURES: usize = 3;

/// The embedding work for one workspace, with its settings and the environment of the client that triggered the work.
pub struct Backlog {
    pub root: PathBuf,
    pub settings: Arc<Settings>,
    pub env: Env,
}

impl Backlog {
    /// Returns `None` if the settings name no embedding model.
    pub fn of(run_context: &RunContext) -> Option<Self> {
        run_context.settings.embedding_model.is_some().then(|| Self {
            root: run_context.workspace.root().into(),
            settings: run_context.settings.clone(),
            env: run_context.env.clone(),
        })
    }

    /// Embeds all pending entries. Returns the error if some could not be embedded.
    pub async fn embed_pending(self, agent: &Agent, history: &History) -> Option<Problem> {
        let _guard = history.embedding.lock().await;
        let failure = self.embed_all(agent).await.err();
        if let Some(problem) = &failure {
            tracing::warn!(code = ?problem.code, "cannot embed conversations");
        }
        history.embedding_failure.lock().clone_from(&failure);
        failure
    }

    async fn embed_all(&self, agent: &Agent) -> Result<(), Problem> {
        let Some(embedder) = Embedder::new(agent, &self.settings, &self.env, Some(&self.root))? else { return Ok(()) };
        let privacy_check = PrivacyCheck::new(&self.settings.rules, embedder.provider(), &self.root, &self.env)?;
        if privacy_check.denial().is_some() {
            return Ok(());
        }
        let store = agent.store();
        let mut failures = Vec::new();
        for session in store.unembedded_sessions(&self.root, embedder.name()).await? {
            failures.extend(embed(agent, &embedder, &privacy_check, &session).await.err());
            if failures.len() == MAX_FAILURES {
                break;
            }
        }
        failures.pop().map_or(Ok(()), Err)
    }
}

async fn embed(
    agent: &Agent,
    embedder: &Embedder,
    privacy_check: &PrivacyCheck,
    session: &SessionId,
) -> Result<(), Problem> {
    let store = agent.store();
    loop {
        let entries = store.unembedded(session, embedder.name(), ENTRIES_AT_ONCE).await?;
        let Some(&(reached, _)) = entries.last() else { return Ok(()) };
        // Check privacy after reading the entries, because a run may still be adding to the session.
        if !privacy_check.allows(store, session).await? {
            return Ok(());
        }
        let mut places = Vec::new();
        let mut texts = Vec::new();
        let mut vectors = Vec::new();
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
