//! What the user has granted a project: trust in its exact files, and the rules that "always" answers saved.
//!
//! A grant is one line that describes a right which the project's files ask for. Trust is stored as a digest of those
//! lines, so any change to them needs new trust.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use vantage_config::{ProjectConfig, overlay};
use vantage_policy::SavedRule;
use vantage_protocol::{ErrorCode, Problem, Trust};
use vantage_store::{Grant, Store};
use vantage_workspace::git::worktree::first_origin_of;
use vantage_workspace::{digest, project_of};

use crate::Features;

const AUTH_FILE_LIMIT: u64 = 1 << 20;
const SCRIPT_LIMIT: u64 = 1 << 20;

pub struct ProjectTrust {
    store: Arc<Store>,
    features: Arc<Features>,
}

/// A project's layer of settings.
pub(crate) struct ProjectLayer {
    pub source: String,
    pub settings: Map<String, Value>,
    /// Tells the user about the settings that were left out.
    pub notices: Vec<String>,
    pub has_untrusted_hooks: bool,
}

impl ProjectTrust {
    pub(crate) fn new(store: Arc<Store>, features: Arc<Features>) -> Self {
        Self { store, features }
    }

    pub async fn describe(&self, root: &Path) -> Result<Trust, Problem> {
        let (config_file, groups) = self.grant_groups(root)?;
        let mut trusted = !groups.is_empty();
        for group in &groups {
            trusted &= self.covers(root, group).await?;
        }
        let grants = groups.concat();
        let digest = (!grants.is_empty()).then(|| digest_of(&grants));
        let saved_rules = self.saved_rules(root).await?.iter().map(SavedRule::to_string).collect();
        Ok(Trust { config_file, digest, grants, trusted, saved_rules })
    }

    /// Trusts the project. `shown` is the digest of the grants that the user saw, and it must still be current.
    pub async fn grant(&self, root: &Path, shown: &str) -> Result<Trust, Problem> {
        let (_, groups) = self.grant_groups(root)?;
        if groups.is_empty() || digest_of(&groups.concat()) != shown {
            return Err(
                ErrorCode::Conflict.because("The project's settings have changed since they were shown. Look again.")
            );
        }
        for group in &groups {
            self.store.grant(&project_of(root), Grant::Trust, &digest_of(group)).await?;
        }
        self.describe(root).await
    }

    /// Whether the user has trusted exactly this group of grants. The caller must make the grants from the same bytes that
    /// it goes on to use.
    pub async fn covers(&self, root: &Path, grants: &[String]) -> Result<bool, Problem> {
        Ok(!grants.is_empty() && self.store.grants(&project_of(root), Grant::Trust).await?.contains(&digest_of(grants)))
    }

    /// Removes the project's trust and its saved rules.
    pub async fn revoke(&self, root: &Path) -> Result<Trust, Problem> {
        self.store.revoke_all(&project_of(root)).await?;
        self.describe(root).await
    }

    pub(crate) async fn project_layer(&self, root: &Path) -> Result<ProjectLayer, Problem> {
        let settings_root = settings_root(root);
        let project = ProjectConfig::load(&settings_root)?;
        let logins = auth_file_grant(&settings_root);
        let scripts = script_grants(root, &project);
        let grants: Vec<String> = project.grants.iter().chain(&logins).chain(&scripts).cloned().collect();
        let trusted = self.covers(root, &grants).await?;
        let source = project.path.display().to_string();
        let mut notices = Vec::new();
        if !trusted && !project.grants.is_empty() {
            notices
                .push(format!("Some settings in {source} wait for your trust: see :VantageTrust or `vantage trust`."));
        }
        let has_untrusted_hooks = !trusted && !project.hooks.is_empty();
        let mut settings = Map::new();
        if trusted && logins.is_some() {
            settings.insert("agent".into(), json!({ "auth": { "path": settings_root.join("auth.json") } }));
        }
        overlay(&mut settings, project.layer(trusted));
        Ok(ProjectLayer { source, settings, notices, has_untrusted_hooks })
    }

    pub(crate) async fn saved_rules(&self, root: &Path) -> Result<Vec<SavedRule>, Problem> {
        let saved = self.store.grants(&project_of(root), Grant::Rule).await?;
        Ok(saved.iter().filter_map(|rule| serde_json::from_str(rule).ok()).collect())
    }

    pub(crate) async fn save_rule(&self, root: &Path, rule: &SavedRule) -> Result<(), Problem> {
        Ok(self.store.grant(&project_of(root), Grant::Rule, &json!(rule).to_string()).await?)
    }

    /// Returns the project's settings file, and its grants in groups: one for the settings and one for each extension.
    /// Each group is trusted separately, so that a change to one leaves the others in force.
    fn grant_groups(&self, root: &Path) -> Result<(PathBuf, Vec<Vec<String>>), Problem> {
        let project = ProjectConfig::load(&settings_root(root))?;
        let scripts = script_grants(root, &project);
        let ProjectConfig { path, mut grants, .. } = project;
        grants.extend(auth_file_grant(&settings_root(root)));
        grants.extend(scripts);
        let of_extensions = self.features.extensions.iter().map(|extension| extension.grants(root));
        Ok((path, [grants].into_iter().chain(of_extensions).filter(|group| !group.is_empty()).collect()))
    }
}

/// A worktree has the present settings of the user's own workspace, so that a new restriction applies there at once.
fn settings_root(root: &Path) -> PathBuf {
    first_origin_of(root).filter(|origin| origin.is_dir()).unwrap_or_else(|| root.into())
}

fn digest_of(grants: &[String]) -> String {
    digest(grants.join("\n").as_bytes())
}

/// A workspace's own file of Pi logins needs trust, since it would send code to whoever owns those accounts.
fn auth_file_grant(root: &Path) -> Option<String> {
    let path = root.join("auth.json");
    path.metadata().ok().filter(|found| found.is_file() && found.len() < AUTH_FILE_LIMIT)?;
    let bytes = std::fs::read(path).ok()?;
    let entries: Map<String, Value> = serde_json::from_slice(&bytes).ok()?;
    // Other tools use the same file name, but their entries have no `type`.
    let providers: Vec<_> =
        entries.iter().filter(|(_, entry)| entry["type"].is_string()).map(|(name, _)| name).collect();
    (!providers.is_empty()).then(|| format!("auth.json signs in to {} (SHA-256 {})", json!(providers), digest(&bytes)))
}

/// Trust in a command covers the text of its script, so that a pull cannot change what runs. A larger file is taken to be a
/// compiled program, and is known by its size and its time of change.
fn script_grants(root: &Path, project: &ProjectConfig) -> Vec<String> {
    let of_hooks: BTreeSet<_> = project.hooks.values().flatten().flat_map(|hook| hook.scripts(root)).collect();
    let grant = |runner: &str, path: &Path, root: &Path| {
        let found = path.metadata().ok().filter(|found| found.is_file())?;
        let version = match found.len() <= SCRIPT_LIMIT {
            true => format!("SHA-256 {}", digest(&std::fs::read(path).ok()?)),
            false => format!("{} bytes, changed at {}", found.len(), Timestamp::try_from(found.modified().ok()?).ok()?),
        };
        Some(format!("{runner} runs {} ({version})", json!(path.strip_prefix(root).ok()?.to_string_lossy())))
    };
    let mut grants: Vec<_> = of_hooks.iter().filter_map(|path| grant("a hook", path, root)).collect();
    // The set-up command runs in a fresh copy of the user's files, and a worktree may lack a script that git ignores.
    let origin = settings_root(root);
    grants.extend(project.setup_scripts(&origin).iter().filter_map(|path| grant("`worktrees.setup`", path, &origin)));
    grants
}
