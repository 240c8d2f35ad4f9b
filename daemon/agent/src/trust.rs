//! What the user has granted a project: trust in its exact settings, and the rules that "always" saved.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use vantage_config::{ProjectConfig, overlay};
use vantage_policy::SavedRule;
use vantage_protocol::{ErrorCode, Problem, Trust};
use vantage_store::Grant;
use vantage_workspace::{digest, project_of};

use crate::Agent;

/// A project's layer of settings.
pub(crate) struct ProjectLayer {
    pub source: String,
    pub settings: Map<String, Value>,
    /// What the user should know about the settings that are left out.
    pub remarks: Vec<String>,
}

impl Agent {
    pub async fn trust(&self, root: &Path) -> Result<Trust, Problem> {
        let (config_file, parts) = self.grants(root)?;
        let (grants, mut trusted) = (parts.concat(), !parts.is_empty());
        for part in &parts {
            trusted &= self.trusts(root, part).await?;
        }
        let saved_rules = self.saved_rules(root).await?.iter().map(SavedRule::to_string).collect();
        Ok(Trust {
            config_file,
            digest: (!grants.is_empty()).then(|| digest_of(&grants)),
            grants,
            trusted,
            saved_rules,
        })
    }

    pub async fn grant_trust(&self, root: &Path, shown: &str) -> Result<Trust, Problem> {
        let (_, parts) = self.grants(root)?;
        if parts.is_empty() || digest_of(&parts.concat()) != shown {
            return Err(
                ErrorCode::Conflict.because("The project's settings have changed since they were shown. Look again.")
            );
        }
        for part in &parts {
            self.store.grant(&project_of(root), Grant::Trust, &digest_of(part)).await?;
        }
        self.trust(root).await
    }

    /// Whether the user has trusted exactly these: the settings' grants, or all of one extension's. The caller makes them
    /// from the very bytes that it goes on to use.
    pub async fn trusts(&self, root: &Path, grants: &[String]) -> Result<bool, Problem> {
        Ok(!grants.is_empty() && self.store.grants(&project_of(root), Grant::Trust).await?.contains(&digest_of(grants)))
    }

    /// Forgets the saved rules too.
    pub async fn revoke_trust(&self, root: &Path) -> Result<Trust, Problem> {
        self.store.revoke_all(&project_of(root)).await?;
        self.trust(root).await
    }

    pub(crate) async fn project_layer(&self, root: &Path) -> Result<ProjectLayer, Problem> {
        let (project, logins) = (ProjectConfig::load(root)?, logins(root));
        let grants: Vec<String> = project.grants.iter().chain(&logins).cloned().collect();
        let trusted = self.trusts(root, &grants).await?;
        let source = project.path.display().to_string();
        let mut remarks = Vec::new();
        if !trusted && !project.grants.is_empty() {
            remarks
                .push(format!("Some settings in {source} wait for your trust: see :VantageTrust or `vantage trust`."));
        }
        let mut settings = Map::new();
        if trusted && logins.is_some() {
            settings.insert("agent".into(), json!({ "auth": { "path": root.join("auth.json") } }));
        }
        overlay(&mut settings, project.layer(trusted));
        Ok(ProjectLayer { source, settings, remarks })
    }

    pub(crate) async fn saved_rules(&self, root: &Path) -> Result<Vec<SavedRule>, Problem> {
        let saved = self.store.grants(&project_of(root), Grant::Rule).await?;
        Ok(saved.iter().filter_map(|rule| serde_json::from_str(rule).ok()).collect())
    }

    pub(crate) async fn save_rule(&self, root: &Path, rule: &SavedRule) -> Result<(), Problem> {
        Ok(self.store.grant(&project_of(root), Grant::Rule, &json!(rule).to_string()).await?)
    }

    /// The project's file of settings, and its grants in the parts that are trusted apart.
    fn grants(&self, root: &Path) -> Result<(PathBuf, Vec<Vec<String>>), Problem> {
        let ProjectConfig { path, mut grants, .. } = ProjectConfig::load(root)?;
        grants.extend(logins(root));
        let parts = [grants].into_iter().chain(self.extensions.iter().map(|extension| extension.grants(root)));
        Ok((path, parts.filter(|part| !part.is_empty()).collect()))
    }
}

fn digest_of(grants: &[String]) -> String {
    digest(grants.join("\n").as_bytes())
}

/// The grant for a workspace's own file of Pi logins, which would send code to whoever owns those accounts.
fn logins(root: &Path) -> Option<String> {
    let path = root.join("auth.json");
    let bytes = path
        .metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() < 1 << 20)
        .and_then(|_| std::fs::read(path).ok())?;
    let entries: Map<String, Value> = serde_json::from_slice(&bytes).ok()?;
    // Other tools use the same file name.
    let providers: Vec<_> =
        entries.iter().filter(|(_, entry)| entry["type"].is_string()).map(|(name, _)| name).collect();
    (!providers.is_empty()).then(|| format!("auth.json signs in to {} (SHA-256 {})", json!(providers), digest(&bytes)))
}
