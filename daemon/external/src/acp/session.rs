//! An ACP session in a running agent process.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{AuthenticateRequest, MessageId, SessionId};
use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_protocol::{ErrorCode, Problem};
use vantage_store::Store;

use crate::acp::connection::Connection;
use crate::acp::options::{MODE, MODEL, matches_key};
use crate::acp::servers::{Servers, ToolBridge};
use crate::acp::stored;
use crate::acp::terminals::Terminals;
use crate::acp::workarounds::Workarounds;

pub struct AgentSession {
    pub connection: Connection,
    pub id: SessionId,
    pub servers: Servers,
    pub bridge: Arc<ToolBridge>,
    pub workarounds: Workarounds,
    /// The session is new and has had no prompt. The id cannot show this, because an agent may reuse ids.
    pub is_new: AtomicBool,
    pub terminals: Terminals,
    /// The agent has read a file through the client, so it is assumed to write files through the client too.
    pub uses_client_files: AtomicBool,
    /// The id of the last message that the agent streamed.
    pub message: Mutex<Option<MessageId>>,
    /// The option values that were sent to the agent. A value is sent only once, so the agent can change its own mode.
    sent_options: Mutex<BTreeMap<String, String>>,
}

impl AgentSession {
    /// Resumes the agent's `earlier` session if possible, and otherwise creates a new session.
    pub async fn open(
        connection: Connection,
        servers: Servers,
        bridge: Arc<ToolBridge>,
        earlier: Option<&str>,
        store: &Store,
    ) -> Result<Self, Problem> {
        let capabilities = &connection.handshake.agent_capabilities;
        let method = if capabilities.session_capabilities.resume.is_some() {
            Some("session/resume")
        } else {
            capabilities.load_session.then_some("session/load")
        };
        let mut id = None;
        let declared = json!(servers.supported_by(&capabilities.mcp_capabilities, &bridge));
        if let Some((method, earlier)) = method.zip(earlier) {
            match connection.open(method, json!({ "sessionId": earlier, "mcpServers": declared }), store).await {
                Ok(_) => id = Some(SessionId::new(earlier)),
                // The agent no longer has the earlier session.
                Err(problem) if problem.code == ErrorCode::PeerFailed && connection.is_alive() => {}
                Err(problem) => return Err(problem),
            }
        }
        let is_new = AtomicBool::new(id.is_none());
        let id = match id {
            Some(id) => id,
            None => {
                let answer = connection.open("session/new", json!({ "mcpServers": declared }), store).await?;
                let unnamed =
                    || ErrorCode::PeerFailed.because(format!("{} gave its session no id.", connection.launch.model()));
                SessionId::new(answer["sessionId"].as_str().ok_or_else(unnamed)?)
            }
        };
        let models = connection.features().options().into_iter().find(|option| matches_key(option, MODEL));
        stored::models(&connection.launch.agent.name)
            .set(store, &models.map(|option| option.choices).unwrap_or_default())
            .await?;
        Ok(Self {
            workarounds: Workarounds::of(&connection.handshake),
            is_new,
            connection,
            id,
            servers,
            bridge,
            terminals: Terminals::default(),
            uses_client_files: AtomicBool::new(false),
            message: Mutex::default(),
            sent_options: Mutex::default(),
        })
    }

    pub async fn apply(&self, options: BTreeMap<String, String>) -> Result<(), Problem> {
        // Set the model first, because the other options depend on it.
        let (model, others): (Vec<_>, Vec<_>) = options.into_iter().partition(|(key, _)| key == MODEL);
        for (key, value) in model.into_iter().chain(others) {
            if self.sent_options.lock().get(&key) != Some(&value) {
                self.choose(key, value).await?;
            }
        }
        Ok(())
    }

    pub async fn choose(&self, key: String, value: String) -> Result<(), Problem> {
        self.connection.set_option(&self.id, &key, &value).await?;
        self.sent_options.lock().insert(key, value);
        Ok(())
    }
}

impl Connection {
    /// Sets an option of the session. `key` is the option's id or its category.
    async fn set_option(&self, session: &SessionId, key: &str, value: &str) -> Result<(), Problem> {
        let model = self.launch.model();
        let options = self.features().options();
        let code = if key == MODEL { ErrorCode::UnknownModel } else { ErrorCode::InvalidSettings };
        let lacks = |what: String, known: Vec<&str>| {
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            code.because(format!("{model} has no {what}. It has: {known}."))
        };
        let option = (options.iter().find(|option| option.id == key))
            .or(options.iter().find(|option| matches_key(option, key)))
            .ok_or_else(|| lacks(format!("option `{key}`"), options.iter().map(|option| &*option.id).collect()))?;
        if option.current == value {
            return Ok(());
        }
        if option.choices.iter().all(|choice| choice.id != value) {
            return Err(lacks(format!("{key} `{value}`"), option.choices.iter().map(|choice| &*choice.id).collect()));
        }
        let is_older = !self.features().is_config_option(&option.id);
        let (method, params) = match &*option.id {
            MODE if is_older => ("session/set_mode", json!({ "sessionId": session, "modeId": value })),
            MODEL if is_older => ("session/set_model", json!({ "sessionId": session, "modelId": value })),
            id => ("session/set_config_option", json!({ "sessionId": session, "configId": id, "value": value })),
        };
        let answer = self.ask(UntypedMessage { method: method.into(), params }).await?;
        let mut features = self.features();
        features.set_current(&option.id, value);
        features.read(&answer);
        Ok(())
    }

    /// Sends a session request for this workspace. If the agent asks for a login, logs in and retries: some agents need
    /// a login in each new process.
    pub async fn open(&self, method: &str, mut params: Value, store: &Store) -> Result<Value, Problem> {
        params["cwd"] = self.launch.root.to_string_lossy().into();
        let request = UntypedMessage { method: method.into(), params };
        let answer = match self.ask(request.clone()).await {
            Err(problem) if problem.code == ErrorCode::MissingKey => {
                let method = stored::login(&self.launch.agent.name).get(store).await?.ok_or(problem)?;
                self.ask(AuthenticateRequest::new(method)).await?;
                self.ask(request).await?
            }
            answer => answer?,
        };
        self.features().read(&answer);
        Ok(answer)
    }
}
