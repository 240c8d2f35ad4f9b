//! Runs outside agents over ACP, the Agent Client Protocol.
//!
//! Each conversation with an agent has its own agent process. `connection` talks to the process, and `session` holds
//! the ACP session in it. `stored` keeps what is needed to resume after a restart. `prompt` tells the agent what it has
//! missed, and `turn` handles the agent's updates and requests while it works.

mod call;
mod commands;
mod connection;
mod launch;
mod mailbox;
mod manage;
mod options;
mod pool;
mod project_files;
pub(crate) mod prompt;
mod replay;
mod servers;
mod session;
mod stored;
mod terminals;
mod turn;
mod workarounds;

use std::path::Path;

use async_trait::async_trait;
use futures::future;
use vantage_agent::{Backend, Contribution, Extension, PendingRun, RunContext, Turn};
use vantage_protocol::{Block, Problem, Row, Section, SessionId, SlashCommand, Stop};

pub use launch::{LaunchSpec, known_agents};

#[derive(Default)]
pub struct Agents {
    pool: pool::SessionPool,
    bridges: servers::ToolBridges,
}

#[async_trait]
impl Extension for Agents {
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        // A default action applies to any prompt, so only an action that the prompt names hides the agent's own command.
        let called = run.prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        let names_action =
            run.action.zip(called).is_some_and(|(action, called)| action.to_lowercase() == called.to_lowercase());
        if !names_action || run.run_context.model().agent().is_none() {
            return Ok(Contribution::default());
        }
        let note = Block::Context { label: None, text: commands::ACTION_NOTE.into() };
        Ok(Contribution { context: vec![note], ..Contribution::default() })
    }

    fn grants(&self, root: &Path) -> Vec<String> {
        project_files::grants(root)
    }

    async fn slash_commands(&self, run_context: &RunContext, session: Option<&SessionId>) -> Vec<SlashCommand> {
        // If the agent cannot start, the first prompt reports the error.
        commands::known(run_context, session).await.unwrap_or_default()
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let pool = self
            .pool
            .all()
            .into_iter()
            .filter(|agent_session| agent_session.connection.launch.root == run_context.workspace.root());
        let rows = pool.map(|agent_session| Row {
            name: agent_session.connection.launch.model(),
            detail: agent_session.connection.describe(),
            broken: !agent_session.connection.is_alive(),
        });
        vec![Section { title: "Outside agents".into(), rows: rows.collect() }]
    }

    async fn session_deleted(&self, session: &SessionId) {
        if let Some(agent_session) = self.pool.remove(session.as_str()) {
            agent_session.terminals.kill_all().await;
            agent_session.connection.stop().await;
        }
    }

    async fn close(&self) {
        future::join_all(self.pool.all().iter().map(|agent_session| agent_session.connection.stop())).await;
    }
}

#[async_trait]
impl Backend for Agents {
    async fn take(&self, turn: Turn) -> Result<Stop, Problem> {
        self.take_turn(turn).await
    }
}
