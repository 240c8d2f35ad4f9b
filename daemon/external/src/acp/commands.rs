//! An agent's slash commands. They are remembered, so that they are known while it is not running.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use vantage_agent::RunContext;
use vantage_config::ACP;
use vantage_policy::Privacy;
use vantage_protocol::{Block, Problem, SessionId, SlashCommand};
use vantage_store::Store;

use crate::acp::link::Link;
use crate::acp::seat::Seat;
use crate::acp::{Site, memory};

/// Marks a prompt whose `/name` Vantage has already made sense of.
pub const NOT_THE_AGENTS: &str =
    "The /name that the request starts with is an action of Vantage's, not a command of yours.";
/// They come in an update of their own, some time after the session is made.
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn known(run_context: &RunContext, session: Option<&SessionId>) -> Result<Vec<SlashCommand>, Problem> {
    let (store, settings) = (run_context.store(), &run_context.settings);
    let model = match session {
        Some(session) => run_context.agent().sessions.get(session).await?.model,
        None => None,
    };
    let model = model.as_deref().unwrap_or(run_context.model_name());
    let Some(name) = model.strip_prefix(ACP).and_then(|rest| rest.strip_prefix('/')?.split('/').next()) else {
        return Ok(Vec::new());
    };
    let site = Site::new(name, run_context.workspace.root(), settings, &run_context.env)?;
    if let Some(known) = memory::commands(&site).get(store).await? {
        return Ok(known);
    }
    let privacy = Privacy::compile(&settings.rules, ACP, |folder| {
        run_context.workspace.place(vantage_config::expand_home(folder, run_context.home())).real
    })?;
    if privacy.denial(&site.root).is_some() {
        return Ok(Vec::new());
    }
    let link = Link::start(site, Arc::default(), Default::default()).await?;
    let mut inbox = link.mailbox.listen();
    let seat = Seat::open(link, Default::default(), Arc::default(), None, store).await?;
    let listed = async { while seat.link.offer().commands.is_none() && inbox.recv().await.is_some() {} };
    let _ = timeout(PATIENCE, listed).await;
    seat.link.keep_commands(store).await
}

impl Link {
    /// Remembers those that it has listed, and gives all that are known.
    pub async fn keep_commands(&self, store: &Store) -> Result<Vec<SlashCommand>, Problem> {
        let (memory, listed) = (memory::commands(&self.site), self.offer().commands.clone());
        let known = memory.get(store).await?;
        let commands = listed.or(known.clone()).unwrap_or_default();
        if known.as_ref() != Some(&commands) {
            memory.set(store, &Some(commands.clone())).await?;
        }
        Ok(commands)
    }
}

/// The message as one of the agent's commands, if it is one. An agent knows those only in a prompt of nothing else.
pub fn as_command(content: &[Block], commands: &[SlashCommand]) -> Option<String> {
    let Some(Block::Text { text: typed, .. }) = content.last() else { return None };
    let name = typed.split_whitespace().next()?.strip_prefix('/')?;
    let attached = content.iter().filter_map(|block| match block {
        Block::Context { label: Some(_), text } => Some(text.as_str()),
        _ => None,
    });
    (commands.iter().any(|command| command.name == name) && !is_action(content))
        .then(|| [typed.trim()].into_iter().chain(attached).collect::<Vec<_>>().join("\n\n"))
}

pub fn is_action(content: &[Block]) -> bool {
    content.iter().any(|block| matches!(block, Block::Context { text, .. } if text == NOT_THE_AGENTS))
}
