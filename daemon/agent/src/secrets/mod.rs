//! Connects the secret filter to the daemon. `vantage_secrets` has the filter itself.
//!
//! Text passes the filter at three points, so that a new feature cannot miss it:
//!
//! - A run's prompt and context, before the run starts (`RunSpec::masked`).
//! - The result of a tool call, as it leaves the gate (`calls`).
//! - Every entry and event, before it is stored (`conversation/masking.rs`). Requests are built from stored entries.

mod calls;
mod edits;
mod output;

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use vantage_config::{Paths, private_file};
use vantage_protocol::{Env, ErrorCode, MaskedSecret, MaskedSecrets, Problem, Scan, Scanned, SecretInText};
use vantage_secrets::{Check, FileVersions, Filter, Masked, SecretFiles, SecretId, Watched, placeholders};
use vantage_store::Store;
use vantage_workspace::blocking;

pub(crate) use self::calls::{before_gate, with_masked_output};
pub use self::edits::SecretsInEdit;
pub use self::output::ScreenedOutput;
use crate::RunContext;

/// The key in the `remembered` table of the values that the user lets through. Only their ids and sources are stored.
const ALLOWED: &str = "secrets/allowed";
const WORKSPACES_KEPT: usize = 16;

pub struct Secrets {
    pub filter: Arc<Filter>,
    store: Arc<Store>,
    paths: Paths,
    versions: FileVersions,
    /// The most recently used workspace is last.
    workspaces: Mutex<VecDeque<(PathBuf, Arc<SecretFiles>)>>,
    /// The hash of the environment that the filter last learned from.
    last_env: Mutex<Option<u64>>,
    hasher: RandomState,
    /// Held from reading the allowed values until they are stored.
    allowing: tokio::sync::Mutex<()>,
}

impl Secrets {
    /// Creates the filter. Its key is kept outside the database, so that a backup does not let anybody test guesses
    /// against the placeholders.
    pub fn open_filter(paths: &Paths) -> io::Result<Arc<Filter>> {
        let file = paths.data.join("placeholders.key");
        let mut key = [0; 32];
        match std::fs::read(&file).ok().and_then(|stored| stored.try_into().ok()) {
            Some(stored) => key = stored,
            None => {
                getrandom::fill(&mut key).map_err(io::Error::other)?;
                // On a full disk the daemon still starts, and its placeholders change at the next start.
                let _ = private_file::write(&file, &key);
            }
        }
        Ok(Arc::new(Filter::new(key)))
    }

    pub(crate) async fn load(filter: Arc<Filter>, store: Arc<Store>, paths: Paths) -> Result<Self, Problem> {
        let stored = store.remembered(ALLOWED).await?.unwrap_or_default();
        let allowed: BTreeMap<String, String> = serde_json::from_str(&stored).unwrap_or_default();
        filter.set_allowed(
            allowed.into_iter().filter_map(|(id, source)| Some((SecretId::parse(&id)?, source))).collect(),
        );
        Ok(Self {
            filter,
            store,
            paths,
            versions: FileVersions::default(),
            workspaces: Mutex::default(),
            last_env: Mutex::default(),
            hasher: RandomState::new(),
            allowing: Default::default(),
        })
    }

    /// Brings the filter up to date with a workspace's secret files, Vantage's stored keys and a client's variables.
    pub async fn refresh(self: &Arc<Self>, root: Option<&Path>, env: &Env, check: Check) {
        self.refresh_with(root, env, check, None).await;
    }

    async fn refresh_with(self: &Arc<Self>, root: Option<&Path>, env: &Env, check: Check, watched: Option<Watched>) {
        let secrets = self.clone();
        let files = root.map(|root| self.files_of(root, env));
        let hash = Some(self.hasher.hash_one(&env.0));
        let new_env = (*self.last_env.lock() != hash).then(|| env.clone());
        blocking(move || {
            if let Some(files) = files {
                files.refresh(check, watched, &secrets.versions, &secrets.filter);
            }
            secrets.learn_own_files();
            if let Some(env) = new_env {
                env.0.iter().for_each(|(name, value)| secrets.filter.learn_variable(name, value));
                *secrets.last_env.lock() = hash;
            }
        })
        .await;
    }

    pub(crate) fn filter(&self) -> &Arc<Filter> {
        &self.filter
    }

    pub fn list(&self) -> MaskedSecrets {
        MaskedSecrets { items: self.filter.list().into_iter().map(to_protocol).collect() }
    }

    /// Returns what would be masked in a text, if a run in this workspace sent it.
    pub async fn scan(self: &Arc<Self>, root: &Path, Scan { text, env }: Scan) -> Scanned {
        self.refresh(Some(root), &env.unwrap_or_else(Env::current), Check::Full).await;
        let filter = self.filter.clone();
        let scan = move || {
            let Cow::Owned(masked) = filter.mask(&text) else { return Vec::new() };
            let mut line = 1;
            let mut position = 0;
            let found = placeholders(&masked).filter_map(|(range, id)| {
                line += masked.as_bytes()[position..range.start].iter().filter(|byte| **byte == b'\n').count();
                position = range.start;
                Some(SecretInText { line, secret: to_protocol(filter.describe(id?)?) })
            });
            found.collect()
        };
        Scanned { items: blocking(scan).await }
    }

    /// Lets a value through from now on, or masks it again. `id` may also be a whole placeholder.
    pub async fn set_allowed(&self, id: &str, is_allowed: bool) -> Result<MaskedSecret, Problem> {
        let _allowing = self.allowing.lock().await;
        let secret = SecretId::parse(id).and_then(|id| self.filter.describe(id)).ok_or_else(|| {
            ErrorCode::NotFound.because(
                "No value with that id has been masked since the daemon started. `vantage secrets` lists the ids.",
            )
        })?;
        let mut allowed = self.filter.allowed();
        match is_allowed {
            true => allowed.insert(secret.id, secret.source.clone()),
            false => allowed.remove(&secret.id),
        };
        let stored: BTreeMap<_, _> = allowed.iter().map(|(id, source)| (id.to_string(), source)).collect();
        self.store.remember(ALLOWED, &serde_json::json!(stored).to_string()).await?;
        self.filter.set_allowed(allowed);
        Ok(to_protocol(Masked { is_allowed, ..secret }))
    }

    fn files_of(&self, root: &Path, env: &Env) -> Arc<SecretFiles> {
        let mut workspaces = self.workspaces.lock();
        let known = workspaces.iter().position(|(own, _)| own == root).and_then(|index| workspaces.remove(index));
        let (root, files) = known.unwrap_or_else(|| {
            // The home folder and `/` are too large to list, and are not one project.
            let is_home = env.get("HOME").is_some_and(|home| Path::new(home).canonicalize().is_ok_and(|it| it == root));
            let max_depth = if root.parent().is_none() {
                0
            } else if is_home {
                1
            } else {
                usize::MAX
            };
            (root.into(), Arc::new(SecretFiles::new(root.into(), max_depth)))
        });
        if workspaces.len() == WORKSPACES_KEPT {
            workspaces.pop_front();
        }
        workspaces.push_back((root, files.clone()));
        files
    }

    fn learn_own_files(&self) {
        let logins = std::fs::read_dir(self.paths.data.join("mcp")).into_iter().flatten().flatten();
        let folders = logins.map(|login| login.path()).chain([self.paths.data.clone()]);
        let files = folders.map(|folder| folder.join("credentials.json"));
        for file in files.chain([self.paths.config_file(), self.paths.token()]) {
            let name = format!("Vantage's {}", file.file_name().unwrap_or_default().display());
            self.versions.learn_secret_file(&file, &name, &self.filter);
        }
    }
}

impl RunContext {
    pub fn filter(&self) -> &Arc<Filter> {
        &self.agent.secrets.filter
    }

    /// Brings the filter up to date with every secret that this run could come across.
    pub async fn refresh_secrets(&self, check: Check) {
        let filter = self.filter();
        for (name, value) in self.settings.possible_credentials() {
            filter.learn_variable(name, value);
        }
        for name in vantage_model::key_variables(&self.settings) {
            self.env.get(name).inspect(|key| filter.learn_key(&format!("the variable {name}"), key));
        }
        if let Some(key) = self.model.as_model().and_then(|model| model.current_key()) {
            filter.learn_key(&format!("the key of {}", self.model.provider()), &key);
        }
        // A worktree lacks the secret files that git ignores, but their values can still turn up in it.
        if let Some(origin) = vantage_workspace::git::worktree::first_origin_of(self.workspace.root()) {
            let check = if self.has_checked_all_folders.load(Ordering::Relaxed) { Check::Quick } else { check };
            self.agent.secrets.refresh(Some(&origin), &self.env, check).await;
        }
        let watched = if check == Check::Full { self.watched_paths().await } else { None };
        self.agent.secrets.refresh_with(Some(self.workspace.root()), &self.env, check, watched).await;
        self.has_checked_all_folders.fetch_or(check == Check::Full, Ordering::Relaxed);
    }

    /// Returns `None` if asking the file watcher would take longer than looking at every folder.
    async fn watched_paths(&self) -> Option<Watched> {
        let tracked = self.changes().tracked_files_if_open(&self.workspace)?;
        let tree = Some(tracked.tree()).filter(|tree| tree.has_notifications())?;
        let inventory = tree.inventory(|_| true).await;
        Some(Watched { files: inventory.excluded, skipped_folders: inventory.ignored_folders })
    }

    /// Checks every folder the first time that a run reads anything, and only the top folders after that.
    pub(crate) async fn refresh_secrets_for_reading(&self) {
        let has_checked = self.has_checked_all_folders.load(Ordering::Relaxed);
        self.refresh_secrets(if has_checked { Check::Quick } else { Check::Full }).await;
    }
}

fn to_protocol(Masked { id, source, is_allowed }: Masked) -> MaskedSecret {
    MaskedSecret { id: id.to_string(), placeholder: id.placeholder(), source, allowed: is_allowed }
}
