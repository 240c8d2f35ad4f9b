//! The status, the output and the reset of the buddy session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::{Stream, StreamExt};
use vantage_agent::{Agent, inspect};
use vantage_external::forks::Forks;
use vantage_protocol::{BuddyStatus, ClientSetup, Env, Problem, RunId, SessionEvent};
use vantage_workspace::Workspace;

use super::AgentContext;

/// The session, model and agent context that the next command would use. No model is called.
pub async fn status(
    agent: &Arc<Agent>,
    forks: &Forks,
    workspace: Workspace,
    client: ClientSetup,
) -> Result<BuddyStatus, Problem> {
    let root = workspace.root().to_owned();
    let settings = agent.settings.load(Some(&root), client.setup.clone()).await?;
    let env = client.env.unwrap_or_else(Env::current);
    let pi_model = forks.model(agent, &workspace, &settings, &env).await.transpose();
    let run_context = inspect::run_context(agent, root.clone(), client.setup, Some(env)).await;
    let gate = run_context.as_ref().ok().map(|run_context| &run_context.gate);
    let agent_context = AgentContext::read(&workspace, &settings.agent_context, gate).await.status;
    let model = pi_model.unwrap_or_else(|| run_context.map(|run_context| run_context.model_name().to_owned()));
    let session = agent.sessions.latest_buddy(&root).await?;
    let runs = match &session {
        Some(session) => agent.sessions.entries(&session.id, None, 1).await?.runs,
        None => Vec::new(),
    };
    Ok(BuddyStatus { workspace: root, session, runs, model: model.clone().ok(), problem: model.err(), agent_context })
}

/// Makes the next command start a new session. Returns the runs that were cancelled.
pub async fn reset(agent: &Agent, root: &Path) -> Result<Vec<RunId>, Problem> {
    let cancelled = agent.sessions.cancel_buddy(root).await?;
    agent.store().reset_buddy(root).await?;
    Ok(cancelled)
}

/// Streams the events of the latest runs and of all later runs, one whole run after another.
pub async fn output(
    agent: Arc<Agent>,
    root: PathBuf,
    client: ClientSetup,
) -> Result<impl Stream<Item = SessionEvent>, Problem> {
    let limit = agent.settings.load(Some(&root), client.setup).await?.agent.session_output.history_limit;
    let mut accepted = agent.store().watch_runs();
    let mut runs = agent.store().review_runs(&root, None, limit.max(1)).await?;
    let mut last = runs.last().map(|run| run.id.clone());
    runs.truncate(limit as usize);
    Ok(async_stream::stream! {
        loop {
            for run in &runs {
                // The run's session may have been deleted meanwhile.
                let Ok(mut events) = agent.sessions.run_events(run).await else { continue };
                while let Some(event) = events.next().await {
                    yield event;
                }
            }
            tokio::select! {
                _ = accepted.changed() => {}
                () = agent.lifecycle.until_stopped() => break,
            }
            let Ok(newer) = agent.store().review_runs(&root, last.as_ref(), u32::MAX).await else { break };
            last = newer.last().map(|run| run.id.clone()).or(last);
            runs = newer;
        }
    })
}
