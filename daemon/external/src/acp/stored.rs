//! The values that are stored about agents. They contain no conversation text.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vantage_protocol::{AgentChoice, EntryId, Problem, SessionId, SlashCommand};
use vantage_store::Store;
use vantage_workspace::digest;

use crate::acp::launch::LaunchSpec;

/// How much of one conversation an agent already knows. The field names are keys in the stored JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SyncState {
    /// The agent's session id for the conversation.
    pub session: Option<String>,
    /// The last prompt that the agent received. The agent knows all earlier entries, and its own answer to this prompt.
    pub heard: Option<EntryId>,
    /// A digest of the instructions that the agent was last given.
    pub instructed: String,
    /// The cost that the agent last reported for its whole session, in US dollars.
    pub spent: f64,
}

pub struct StoredValue<T> {
    key: String,
    of: PhantomData<fn() -> T>,
}

pub fn sync_state(session: &SessionId, agent: &str) -> StoredValue<SyncState> {
    StoredValue::at(format!("acp/{session}/{agent}"))
}

/// The options that the user has chosen in a conversation.
pub fn choices(session: &SessionId, agent: &str) -> StoredValue<BTreeMap<String, String>> {
    StoredValue::at(format!("acp/{session}/{agent}/options"))
}

/// The models that the agent last offered.
pub fn models(agent: &str) -> StoredValue<Vec<AgentChoice>> {
    StoredValue::at(format!("acp/models/{agent}"))
}

/// The slash commands that the agent last listed in this workspace, or `None` if it was never asked.
pub fn commands(launch: &LaunchSpec) -> StoredValue<Option<Vec<SlashCommand>>> {
    StoredValue::at(format!(
        "acp/commands/{}/{}",
        launch.agent.name,
        digest(launch.root.as_os_str().as_encoded_bytes())
    ))
}

/// The login method that the user last used.
pub fn login(agent: &str) -> StoredValue<Option<String>> {
    StoredValue::at(format!("acp/login/{agent}"))
}

impl<T: Default + Serialize + DeserializeOwned> StoredValue<T> {
    fn at(key: String) -> Self {
        Self { key, of: PhantomData }
    }

    pub async fn get(&self, store: &Store) -> Result<T, Problem> {
        Ok(store.remembered(&self.key).await?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub async fn set(&self, store: &Store, value: &T) -> Result<(), Problem> {
        Ok(store.remember(&self.key, &serde_json::json!(value).to_string()).await?)
    }
}
