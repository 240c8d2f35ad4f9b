//! Decides which stored conversations the `privacy` rules allow a provider to receive.

use std::path::{Path, PathBuf};

use vantage_config::RuleSet;
use vantage_policy::Privacy;
use vantage_protocol::{Env, Problem, SessionId};
use vantage_store::Store;

/// The privacy rules for one provider and the conversations of one workspace.
pub struct PrivacyCheck {
    root: PathBuf,
    privacy: Privacy,
}

impl PrivacyCheck {
    pub fn new(rules: &[RuleSet], provider: &str, root: &Path, env: &Env) -> Result<Self, Problem> {
        let home = env.get("HOME").map(PathBuf::from);
        let home = home.or_else(std::env::home_dir);
        let privacy = vantage_agent::privacy_in(root, rules, Some(provider), home.as_ref())?;
        Ok(Self { root: root.into(), privacy })
    }

    /// Returns a reason if the provider may not receive any conversation from this workspace.
    pub fn denial(&self) -> Option<String> {
        // If the folder was deleted, its rules are unknown, so deny access.
        if self.root.is_dir() {
            self.privacy.denial(&self.root)
        } else {
            Some(format!("{} is gone", self.root.display()))
        }
    }

    /// Returns whether the provider may receive the session. The answer is no if the session or a sub-agent has read a
    /// forbidden file, or has used a provider that is allowed to see more files.
    pub async fn allows(&self, store: &Store, session: &SessionId) -> Result<bool, Problem> {
        if self.denial().is_some() {
            return Ok(false);
        }
        if self.privacy.is_empty() {
            return Ok(true);
        }
        let sees_more = |model: &String| {
            model.split_once('/').is_some_and(|(provider, _)| self.privacy.is_stricter_than(provider, &self.root))
        };
        for member in store.with_descendants(session).await? {
            if store.seen_or_quoted_files(&member).await?.iter().any(|path| self.privacy.denial(path).is_some())
                || store.models_used(&member).await?.iter().any(sees_more)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
