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
    AgentChoice, AgentLogin, AgentOptions, AgentSession, AgentSessions, Block, EntryBody, Env, ErrorCode, ModelInfo,
    Problem, Session, SessionId,
};
use vantage_store::{SeenFile, Store};

use crate::acp::link::{Inbound, Link};
use crate::acp::memory::{self, Standing};
use crate::acp::seat::Seat;
use crate::acp::site::{Site, known_agents};
use crate::acp::{Agents, replay};

/// The user may have a browser to deal with.
const LOGIN_LIMIT: Duration = Duration::from_secs(600);
const MOST_PAGES: usize = 20;
const TITLE_CHARS: usize = 80;

impl Agents {
    /// The installed agents, each with the models that it offered last. Nothing is started.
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
            let own = memory::models(&agent.name).get(store).await?;
            all.extend(own.into_iter().map(|model| info(format!("{}/{}", agent.model, model.id), model.name)));
        }
        Ok(all)
    }

    /// As they are in a conversation, or as a new one would have them. `change` is an option and its new value.
    pub async fn options(
        &self,
        store: &Store,
        site: Site,
        session: Option<&SessionId>,
        change: Option<(String, String)>,
    ) -> Result<AgentOptions, Problem> {
        let memory = session.map(|session| memory::choices(session, &site.agent.name));
        let mut chosen = match &memory {
            Some(memory) => memory.get(store).await?,
            None => Default::default(),
        };
        let running = session.and_then(|session| self.seats.get(session.as_str()));
        let seat = match running.filter(|seat| seat.link.is_alive() && seat.link.site.agent.name == site.agent.name) {
            Some(seat) => seat,
            None => {
                let wanted: Vec<_> = site.agent.options.clone().into_iter().chain(chosen.clone()).collect();
                let seat = Seat::open(start(site).await?, Default::default(), Arc::default(), None, store).await?;
                // One that it no longer takes must not keep the user from choosing another.
                let _ = seat.apply(wanted.into_iter().collect()).await;
                Arc::new(seat)
            }
        };
        if let Some((key, value)) = change {
            seat.choose(key.clone(), value.clone()).await?;
            chosen.insert(key, value);
            if let Some(memory) = memory {
                memory.set(store, &chosen).await?;
            }
        }
        Ok(AgentOptions { items: seat.link.offer().options() })
    }

    /// With no `method`, it takes the only one that there is.
    pub async fn log_in(store: &Store, site: Site, method: Option<&str>) -> Result<AgentLogin, Problem> {
        let link = start(site).await?;
        let (model, agent, methods) = (link.site.model(), &link.site.agent, &link.hello.auth_methods);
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
        let answer = timeout(LOGIN_LIMIT, link.send(AuthenticateRequest::new(chosen.id().clone()))).await;
        answer
            .map_err(|_| ErrorCode::PeerFailed.because(format!("The login to {model} was not finished in time.")))??;
        memory::login(&agent.name).set(store, &Some(chosen.id().to_string())).await?;
        Ok(AgentLogin::Done { note: chosen.description().map(Into::into) })
    }

    /// Those of the workspace, in the agent's order.
    pub async fn sessions(store: &Store, site: Site) -> Result<AgentSessions, Problem> {
        let link = start(site).await?;
        if link.hello.agent_capabilities.session_capabilities.list.is_none() {
            return Err(cannot(&link, "list its sessions"));
        }
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
        loop {
            let page = ListSessionsResponse::deserialize(link.open("session/list", params, store).await?);
            let page = page.map_err(|_| cannot(&link, "list its sessions"))?;
            let here =
                page.sessions.into_iter().filter(|it| it.cwd.canonicalize().is_ok_and(|cwd| cwd == link.site.root));
            items.extend(here.map(|it| AgentSession {
                id: it.session_id.to_string(),
                title: it.title,
                updated_at: it.updated_at,
            }));
            match page.next_cursor {
                Some(cursor) if cursors.len() < MOST_PAGES && cursors.insert(cursor.clone()) => {
                    params = json!({ "cursor": cursor })
                }
                _ => return Ok(AgentSessions { items }),
            }
        }
    }

    /// Copies one of the agent's sessions into a new conversation, whose prompts go on in that session.
    pub async fn load(run_context: &RunContext, site: Site, id: String) -> Result<Session, Problem> {
        let (agent, link) = (run_context.agent(), start(site).await?);
        if !link.hello.agent_capabilities.load_session {
            return Err(cannot(&link, "load a session"));
        }
        let (mut inbox, mut updates) = (link.mailbox.listen(), Vec::new());
        link.open("session/load", json!({ "sessionId": id, "mcpServers": [] }), agent.store()).await?;
        while let Ok(inbound) = inbox.try_recv() {
            if let Inbound::Update(notification) = inbound {
                updates.push(notification.update);
            }
        }
        let (bodies, seen) = replay::entries(updates, &link, run_context);
        let (session, heard) =
            agent.sessions.import(link.site.root.clone(), link.site.model(), title(&bodies), &bodies).await?;
        for place in seen {
            agent
                .store()
                .set_seen_file(&session.id, &place.real, &SeenFile { revision: String::new(), whole: false })
                .await?;
        }
        let standing = Standing { session: Some(id), heard, ..Standing::default() };
        memory::standing(&session.id, &link.site.agent.name).set(agent.store(), &standing).await?;
        Ok(session)
    }
}

async fn start(site: Site) -> Result<Link, Problem> {
    Link::start(site, Arc::default(), Default::default()).await
}

fn cannot(link: &Link, what: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("{} cannot {what}.", link.site.model()))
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
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .filter(|c| !c.is_control())
        .take(TITLE_CHARS)
        .collect()
}
