//! Keeps what has been learned about each model on each server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Url;
use vantage_protocol::{EntryId, SessionId};

use super::Quirks;
use crate::wire::Tool;
use vantage_config::private_file;

pub(crate) struct QuirkStore {
    models: Mutex<HashMap<String, Arc<Mutex<Learned>>>>,
    file: Arc<QuirksFile>,
}

/// What is known about one model on one server. Only `quirks` outlasts the daemon.
#[derive(Default)]
pub(crate) struct Learned {
    pub quirks: Quirks,
    /// The sessions that go without tools. A new session tries again, since the server may have been reconfigured.
    pub without_tools: HashSet<SessionId>,
    /// The entries whose images and PDFs are left out.
    pub withheld_media: HashSet<EntryId>,
    /// The entries whose reasoning and signatures are left out.
    pub withheld_reasoning: HashSet<EntryId>,
    /// The latest form of each tool, by name, so that its schema is normalised once.
    pub tools: HashMap<String, Arc<Tool>>,
    pub refused_tools: HashSet<String>,
    /// The notices that were given, each with the id of the session or entry that it was about.
    pub notices: HashSet<(String, String)>,
    /// The file that stores `quirks`, and their key in it.
    storage: Option<(Arc<QuirksFile>, String)>,
}

struct QuirksFile {
    path: PathBuf,
    content: Mutex<BTreeMap<String, Quirks>>,
    /// Held while the file is written, so that an older content never replaces a newer one.
    writing: Mutex<()>,
}

impl QuirkStore {
    /// A file that is missing or damaged counts as empty. The quirks are then learned again.
    pub fn open(path: PathBuf) -> Self {
        let content = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let file = QuirksFile { path, content: Mutex::new(content), writing: Mutex::default() };
        Self { models: Mutex::default(), file: Arc::new(file) }
    }

    pub fn of(&self, server: &Url, model: &str) -> Arc<Mutex<Learned>> {
        // The rest of the URL may hold a password or a key.
        let key = format!("{model} at {}{}", server.origin().ascii_serialization(), server.path());
        let load = |key: &String| {
            let quirks = self.file.content.lock().get(key).cloned().unwrap_or_default();
            Arc::new(Mutex::new(Learned {
                quirks,
                storage: Some((self.file.clone(), key.clone())),
                ..Learned::default()
            }))
        };
        self.models.lock().entry(key).or_insert_with_key(load).clone()
    }
}

impl Learned {
    /// Adds `quirks` to the known ones. The returned future stores them.
    pub fn remember(&mut self, quirks: &Quirks) -> impl Future<Output = ()> + use<> {
        self.quirks.reasoning_echo = quirks.reasoning_echo;
        for refused in &quirks.refused {
            if !self.quirks.refused.contains(refused) {
                self.quirks.refused.push(refused.clone());
            }
        }
        let file = self.storage.clone().map(|(file, key)| {
            file.content.lock().insert(key, self.quirks.clone());
            file
        });
        async move {
            if let Some(file) = file {
                tokio::task::spawn_blocking(move || file.write()).await.ok();
            }
        }
    }
}

impl QuirksFile {
    fn write(&self) {
        let _writing = self.writing.lock();
        let json = serde_json::to_vec_pretty(&*self.content.lock()).unwrap_or_default();
        if let Err(problem) = private_file::save(&self.path, &json) {
            tracing::warn!("{problem}");
        }
    }
}
