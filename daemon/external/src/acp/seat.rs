//! One session in one process of an agent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{AuthenticateRequest, MessageId, SessionId};
use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_protocol::{ErrorCode, Problem};
use vantage_store::Store;

use crate::acp::link::Link;
use crate::acp::memory;
use crate::acp::options::{MODEL, goes_by};
use crate::acp::quirks::Quirks;
use crate::acp::servers::{Desk, Servers};
use crate::acp::turn::Terminals;

pub struct Seat {
    pub link: Link,
    pub session: SessionId,
    pub servers: Servers,
    pub desk: Arc<Desk>,
    pub quirks: Quirks,
    /// Its session is new, and has had no prompt. Its id alone does not tell, since an agent may give one twice.
    pub is_blank: AtomicBool,
    pub terminals: Terminals,
    /// It has read a file through the client, and so is taken to write that way too.
    pub uses_client_files: AtomicBool,
    /// The last one that it streamed.
    pub message: Mutex<Option<MessageId>>,
    /// The options that it has been given. One that it has changed since, such as its mode, stays as it is.
    given: Mutex<BTreeMap<String, String>>,
}

impl Seat {
    /// Goes on with the agent's `earlier` session if it can, and otherwise makes a new one.
    pub async fn open(
        link: Link,
        servers: Servers,
        desk: Arc<Desk>,
        earlier: Option<&str>,
        store: &Store,
    ) -> Result<Self, Problem> {
        let capabilities = &link.hello.agent_capabilities;
        let method = (capabilities.session_capabilities.resume.as_ref().map(|_| "session/resume"))
            .or(capabilities.load_session.then_some("session/load"));
        let (mut session, declared) = (None, json!(servers.suited_to(&capabilities.mcp_capabilities, &desk)));
        if let Some((method, earlier)) = method.zip(earlier) {
            match link.open(method, json!({ "sessionId": earlier, "mcpServers": declared }), store).await {
                Ok(_) => session = Some(SessionId::new(earlier)),
                // It no longer has that session.
                Err(problem) if problem.code == ErrorCode::PeerFailed && link.is_alive() => {}
                Err(problem) => return Err(problem),
            }
        }
        let is_blank = AtomicBool::new(session.is_none());
        let session = match session {
            Some(session) => session,
            None => {
                let answer = link.open("session/new", json!({ "mcpServers": declared }), store).await?;
                let unnamed =
                    || ErrorCode::PeerFailed.because(format!("{} gave its session no id.", link.site.model()));
                SessionId::new(answer["sessionId"].as_str().ok_or_else(unnamed)?)
            }
        };
        let models = link.offer().options().into_iter().find(|option| goes_by(option, MODEL));
        memory::models(&link.site.agent.name)
            .set(store, &models.map(|option| option.choices).unwrap_or_default())
            .await?;
        Ok(Self {
            quirks: Quirks::of(&link.hello),
            is_blank,
            link,
            session,
            servers,
            desk,
            terminals: Terminals::default(),
            uses_client_files: AtomicBool::new(false),
            message: Mutex::default(),
            given: Mutex::default(),
        })
    }

    pub async fn apply(&self, options: BTreeMap<String, String>) -> Result<(), Problem> {
        // The model first, since it decides what else there is to choose.
        let (model, others): (Vec<_>, Vec<_>) = options.into_iter().partition(|(key, _)| key == MODEL);
        for (key, value) in model.into_iter().chain(others) {
            if self.given.lock().get(&key) != Some(&value) {
                self.choose(key, value).await?;
            }
        }
        Ok(())
    }

    pub async fn choose(&self, key: String, value: String) -> Result<(), Problem> {
        self.link.choose(&self.session, &key, &value).await?;
        self.given.lock().insert(key, value);
        Ok(())
    }
}

impl Link {
    /// Makes a request about sessions in the workspace. Some agents want each of their processes to be logged in.
    pub async fn open(&self, method: &str, mut params: Value, store: &Store) -> Result<Value, Problem> {
        params["cwd"] = self.site.root.to_string_lossy().into();
        let request = UntypedMessage { method: method.into(), params };
        let answer = match self.ask(request.clone()).await {
            Err(problem) if problem.code == ErrorCode::MissingKey => {
                let method = memory::login(&self.site.agent.name).get(store).await?.ok_or(problem)?;
                self.ask(AuthenticateRequest::new(method)).await?;
                self.ask(request).await?
            }
            answer => answer?,
        };
        self.offer().read(&answer);
        Ok(answer)
    }
}
