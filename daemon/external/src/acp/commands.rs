//! An agent's slash commands. They are stored, so that they can be listed while the agent is not running.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use vantage_agent::RunContext;
use vantage_config::ACP;
use vantage_protocol::{Block, Problem, SessionId, SlashCommand};
use vantage_store::Store;

use crate::acp::connection::Connection;
use crate::acp::launch::LaunchSpec;
use crate::acp::session::AgentSession;
use crate::acp::stored;

/// This note is added to a prompt whose `/name` is a Vantage action.
pub const ACTION_NOTE: &str =
    "The /name that the request starts with is an action of Vantage's, not a command of yours.";
/// How long to wait for the command list. An agent sends the list some time after it creates the session.
const COMMAND_LIST_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn known(run_context: &RunContext, session: Option<&SessionId>) -> Result<Vec<SlashCommand>, Problem> {
    let store = run_context.store();
    let settings = &run_context.settings;
    let model = match session {
        Some(session) => run_context.agent().sessions.get(session).await?.model,
        None => None,
    };
    let model = model.as_deref().unwrap_or(run_context.model_name());
    let Some(name) = model.strip_prefix(ACP).and_then(|rest| rest.strip_prefix('/')?.split('/').next()) else {
        return Ok(Vec::new());
    };
    let launch =
        LaunchSpec::new(run_context.agent(), name, run_context.workspace.root(), settings, &run_context.env).await?;
    if let Some(known) = stored::commands(&launch).get(store).await? {
        return Ok(known);
    }
    let privacy = vantage_agent::privacy_in(
        run_context.workspace.root(),
        &settings.rules,
        Some(ACP),
        run_context.home().as_ref(),
    )?;
    if privacy.denial(&launch.root).is_some() {
        return Ok(Vec::new());
    }
    let connection = Connection::start(launch, Arc::default(), Default::default()).await?;
    let mut inbox = connection.mailbox.listen();
    let agent_session = AgentSession::open(connection, Default::default(), Arc::default(), None, store).await?;
    let listed =
        async { while agent_session.connection.features().commands.is_none() && inbox.recv().await.is_some() {} };
    let _ = timeout(COMMAND_LIST_TIMEOUT, listed).await;
    agent_session.connection.store_commands(store).await
}

impl Connection {
    /// Stores the commands that the agent has listed, and returns all known commands.
    pub async fn store_commands(&self, store: &Store) -> Result<Vec<SlashCommand>, Problem> {
        let stored = stored::commands(&self.launch);
        let listed = self.features().commands.clone();
        let known = stored.get(store).await?;
        let commands = listed.or(known.clone()).unwrap_or_default();
        if known.as_ref() != Some(&commands) {
            stored.set(store, &Some(commands.clone())).await?;
        }
        Ok(commands)
    }
}

/// Returns the message as a single text if it calls one of the agent's commands. An agent recognizes a command only at
/// the very start of a prompt.
pub fn as_command(content: &[Block], commands: &[SlashCommand]) -> Option<String> {
    let Some(Block::Text { text: typed, .. }) = content.last() else { return None };
    let name = typed.split_whitespace().next()?.strip_prefix('/')?;
    let attached = content.iter().filter_map(|block| match block {
        Block::Context { label: Some(_), text } => Some(text.as_str()),
        _ => None,
    });
    if is_action(content) || commands.iter().all(|command| command.name != name) {
        return None;
    }
    let parts: Vec<_> = [typed.trim()].into_iter().chain(attached).collect();
    Some(parts.join("\n\n"))
}

pub fn is_action(content: &[Block]) -> bool {
    content.iter().any(|block| matches!(block, Block::Context { text, .. } if text == ACTION_NOTE))
}
