//! What a user does with an agent outside a turn: choose its options, log in, and take over one of its sessions.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{AuthMethod, AuthenticateRequest, ListSessionsResponse};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use vantage_agent::RunContext;
use vantage_config::Settings;
use vantage_protocol::{
    AgentChoice, AgentLogin, AgentOptions, AgentSessions, Block, EntryBody, Env, ErrorCode, ModelInfo, Problem,
    Session, SessionId,
};
use vantage_secrets::Check;
use vantage_store::Store;
use vantage_workspace::blocking;

use crate::acp::connection::Connection;
use crate::acp::launch::{LaunchSpec, known_agents};
use crate::acp::mailbox::Inbound;
use crate::acp::prompt::is_from_vantage;
use crate::acp::session::AgentSession;
use crate::acp::stored::{self, SyncState};
use crate::acp::{Agents, replay};
use crate::forks::transcript::Format;

/// The limit is long because the user may have to log in through a browser.
const LOGIN_LIMIT: Duration = Duration::from_secs(600);
const MAX_PAGES: usize = 20;
const TITLE_CHARS: usize = 80;

impl Agents {
    /// Lists the installed agents and the models that each last offered. No agent is started.
    pub async fn models(store: &Store, root: &Path, settings: &Settings, env: &Env) -> Result<Vec<ModelInfo>, Problem> {
        let info = |name, summary| ModelInfo {
            name,
            summary,
            context_window: None,
            tools: None,
            images: None,
            pdf: None,
            reasoning: None,
            price: None,
            price_estimated_from: None,
        };
        let mut all = Vec::new();
        for agent in known_agents(root, settings, env).into_iter().filter(|agent| agent.installed) {
            all.push(info(agent.model.clone(), agent.summary));
            let own = stored::models(&agent.name).get(store).await?;
            all.extend(own.into_iter().map(|model| info(format!("{}/{}", agent.model, model.id), model.name)));
        }
        Ok(all)
    }

    /// Returns the agent's options in a conversation, or the options that a new conversation would have. `change` is an
    /// option to set first, with its new value.
    pub async fn options(
        &self,
        store: &Store,
        launch: LaunchSpec,
        session: Option<&SessionId>,
        change: Option<(String, String)>,
    ) -> Result<AgentOptions, Problem> {
        let stored = session.map(|session| stored::choices(session, &launch.agent.name));
        let mut chosen = match &stored {
            Some(stored) => stored.get(store).await?,
            None => Default::default(),
        };
        let running = session.and_then(|session| self.pool.get(session.as_str()));
        let agent_session = match running.filter(|agent_session| {
            agent_session.connection.is_alive() && agent_session.connection.launch.agent.name == launch.agent.name
        }) {
            Some(agent_session) => agent_session,
            None => {
                let wanted: Vec<_> = launch.agent.options.clone().into_iter().chain(chosen.clone()).collect();
                let agent_session =
                    AgentSession::open(start(launch).await?, Default::default(), Arc::default(), None, store).await?;
                // Ignore errors: a saved value that the agent now rejects must not stop the user from choosing another.
                let _ = agent_session.apply(wanted.into_iter().collect()).await;
                Arc::new(agent_session)
            }
        };
        if let Some((key, value)) = change {
            agent_session.choose(key.clone(), value.clone()).await?;
            chosen.insert(key, value);
            if let Some(stored) = stored {
                stored.set(store, &chosen).await?;
            }
        }
        Ok(AgentOptions { items: agent_session.connection.features().options() })
    }

    /// Logs in to the agent. `method` may be omitted if the agent offers only one login method.
    pub async fn log_in(store: &Store, launch: LaunchSpec, method: Option<&str>) -> Result<AgentLogin, Problem> {
        let connection = start(launch).await?;
        let model = connection.launch.model();
        let agent = &connection.launch.agent;
        let methods = &connection.handshake.auth_methods;
        let chosen = match (method, &methods[..]) {
            (_, []) => {
                let detail = format!("{model} offers no way to log in from here. Log in with its own command.");
                return Err(ErrorCode::InvalidRequest.because(detail));
            }
            (None, [only]) => only,
            (None, _) => return Ok(AgentLogin::Choose { methods: methods.iter().map(choice).collect() }),
            (Some(id), _) => methods.iter().find(|method| &*method.id().0 == id).ok_or_else(|| {
                let known: Vec<_> = methods.iter().map(|method| &*method.id().0).collect();
                ErrorCode::InvalidRequest.because(format!("{model} has no login `{id}`. It has: {}.", known.join(", ")))
            })?,
        };
        if let AuthMethod::Terminal(terminal) = chosen {
            let command = [&agent.command].into_iter().chain(&agent.args).chain(&terminal.args).cloned().collect();
            return Ok(AgentLogin::Terminal {
                command,
                env: agent.env.clone().into_iter().chain(terminal.env.clone()).collect(),
            });
        }
        let answer = timeout(LOGIN_LIMIT, connection.send(AuthenticateRequest::new(chosen.id().clone()))).await;
        answer
            .map_err(|_| ErrorCode::PeerFailed.because(format!("The login to {model} was not finished in time.")))??;
        stored::login(&agent.name).set(store, &Some(chosen.id().to_string())).await?;
        Ok(AgentLogin::Done { note: chosen.description().map(Into::into) })
    }

    /// Lists the agent's sessions in this workspace, in the order that the agent gives.
    pub async fn sessions(store: &Store, launch: LaunchSpec) -> Result<AgentSessions, Problem> {
        let connection = start(launch).await?;
        if connection.handshake.agent_capabilities.session_capabilities.list.is_none() {
            return Err(cannot(&connection, "list its sessions"));
        }
        let mut items = Vec::new();
        let mut cursors = HashSet::new();
        let mut params = json!({});
        loop {
            let page = ListSessionsResponse::deserialize(connection.open("session/list", params, store).await?);
            let page = page.map_err(|_| cannot(&connection, "list its sessions"))?;
            let here = page
                .sessions
                .into_iter()
                .filter(|it| it.cwd.canonicalize().is_ok_and(|cwd| cwd == connection.launch.root));
            items.extend(here.map(|it| vantage_protocol::AgentSession {
                id: it.session_id.to_string(),
                title: it.title,
                updated_at: it.updated_at,
            }));
            match page.next_cursor {
                Some(cursor) if cursors.len() < MAX_PAGES && cursors.insert(cursor.clone()) => {
                    params = json!({ "cursor": cursor })
                }
                _ => return Ok(AgentSessions { items: with_typed_titles(items, &connection.launch).await }),
            }
        }
    }

    /// Copies one of the agent's sessions into a new conversation. Later prompts continue the agent's session.
    pub async fn load(run_context: &RunContext, launch: LaunchSpec, id: String) -> Result<Session, Problem> {
        let agent = run_context.agent();
        let connection = start(launch).await?;
        if !connection.handshake.agent_capabilities.load_session {
            return Err(cannot(&connection, "load a session"));
        }
        let mut inbox = connection.mailbox.listen();
        let mut updates = Vec::new();
        connection.open("session/load", json!({ "sessionId": id, "mcpServers": [] }), agent.store()).await?;
        while let Ok(inbound) = inbox.try_recv() {
            if let Inbound::Update(notification) = inbound {
                updates.push(notification.update);
            }
        }
        run_context.refresh_secrets(Check::Full).await;
        let (mut bodies, seen) = replay::entries(updates, &connection, run_context);
        // The title is cut from the first prompt, and a secret is recognised best while it is whole.
        bodies.iter_mut().take(1).for_each(|body| run_context.filter().mask_entry(body));
        let (session, heard) = agent
            .sessions
            .import(connection.launch.root.clone(), connection.launch.model(), title(&bodies), &bodies)
            .await?;
        agent.store().add_quoted_files(&session.id, &seen).await?;
        let sync_state = SyncState { session: Some(id), heard, ..SyncState::default() };
        stored::sync_state(&session.id, &connection.launch.agent.name).set(agent.store(), &sync_state).await?;
        Ok(session)
    }
}

/// An agent may take the start of its first prompt as a title, and Vantage's instructions come first in that prompt. The
/// user's own words are then read from the agent's transcript.
async fn with_typed_titles(
    mut sessions: Vec<vantage_protocol::AgentSession>,
    launch: &LaunchSpec,
) -> Vec<vantage_protocol::AgentSession> {
    let has_our_title =
        |session: &vantage_protocol::AgentSession| session.title.as_deref().is_some_and(is_from_vantage);
    if !sessions.iter().any(has_our_title) {
        return sessions;
    }
    let root = launch.root.clone();
    let env = Env(launch.env.clone());
    let listed: Vec<_> = blocking(move || Format::ALL.iter().flat_map(|it| it.list(&root, &env)).collect()).await;
    for session in sessions.iter_mut().filter(|session| has_our_title(session)) {
        session.title = listed.iter().find(|transcript| transcript.id == session.id).map(|it| one_line(&it.title));
    }
    sessions
}

async fn start(launch: LaunchSpec) -> Result<Connection, Problem> {
    Connection::start(launch, Arc::default(), Default::default()).await
}

fn cannot(connection: &Connection, what: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("{} cannot {what}.", connection.launch.model()))
}

fn choice(method: &AuthMethod) -> AgentChoice {
    AgentChoice {
        id: method.id().to_string(),
        name: method.name().into(),
        description: method.description().map(Into::into),
    }
}

fn title(bodies: &[EntryBody]) -> String {
    let prompt = bodies.iter().find_map(|body| match body {
        EntryBody::User(message) => message.content.last(),
        _ => None,
    });
    let Some(Block::Text { text, .. }) = prompt else { return String::new() };
    one_line(text)
}

fn one_line(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .filter(|c| !c.is_control())
        .take(TITLE_CHARS)
        .collect()
}
