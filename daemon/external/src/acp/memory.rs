//! What is stored about agents. None of it is text of a conversation.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vantage_protocol::{AgentChoice, EntryId, Problem, SessionId, SlashCommand};
use vantage_store::Store;
use vantage_workspace::digest;

use crate::acp::Site;

/// An agent's part in one conversation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Its own id for the conversation.
    pub session: Option<String>,
    /// The last prompt that it got. It knows all before that, and its own answer.
    pub heard: Option<EntryId>,
    /// A digest of the instructions that it was last given.
    pub with_hidden_text: String,
    /// In US dollars, as it last reported for its whole session.
    pub spent: f64,
}

pub struct Memory<T> {
    key: String,
    of: PhantomData<fn() -> T>,
}

pub fn standing(session: &SessionId, agent: &str) -> Memory<Standing> {
    Memory::at(format!("acp/{session}/{agent}"))
}

/// The options that the user has chosen in a conversation.
pub fn choices(session: &SessionId, agent: &str) -> Memory<BTreeMap<String, String>> {
    Memory::at(format!("acp/{session}/{agent}/options"))
}

/// Those that it offered last.
pub fn models(agent: &str) -> Memory<Vec<AgentChoice>> {
    Memory::at(format!("acp/models/{agent}"))
}

/// Those that it listed last in this workspace, if it has ever been asked.
pub fn commands(site: &Site) -> Memory<Option<Vec<SlashCommand>>> {
    Memory::at(format!("acp/commands/{}/{}", site.agent.name, digest(site.root.as_os_str().as_encoded_bytes())))
}

/// The way in which the user last logged in.
pub fn login(agent: &str) -> Memory<Option<String>> {
    Memory::at(format!("acp/login/{agent}"))
}

impl<T: Default + Serialize + DeserializeOwned> Memory<T> {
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
