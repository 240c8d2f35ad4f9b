//! The state that all sessions of one editor share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use agent_client_protocol::v1::schema::ClientCapabilities;
use parking_lot::Mutex;
use vantage_config::Paths;
use vantage_protocol::RunId;

use crate::launch::Connector;

pub struct Bridge {
    pub connector: Connector,
    /// The id by which the daemon knows this editor.
    pub id: String,
    /// Set by the editor's `initialize` request.
    pub capabilities: OnceLock<ClientCapabilities>,
    /// The version at which each buffer last matched the disk. A buffer that is still at that version has no unsaved
    /// changes, even if the disk has changed since.
    pub saved_versions: Mutex<HashMap<PathBuf, u64>>,
}

impl Bridge {
    pub fn new(paths: &Paths) -> Self {
        Self {
            connector: Connector::new(paths),
            id: format!("acp-{}", RunId::generate()),
            capabilities: OnceLock::new(),
            saved_versions: Mutex::default(),
        }
    }
}
