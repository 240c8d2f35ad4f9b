//! Which stored conversations `privacy` lets a provider have.

use std::path::{Path, PathBuf};

use vantage_config::RuleSet;
use vantage_policy::Privacy;
use vantage_protocol::{Env, Problem, SessionId};
use vantage_store::Store;
use vantage_workspace::Workspace;

/// For the conversations of one workspace.
pub struct Clearance {
    root: PathBuf,
    privacy: Privacy,
}

impl Clearance {
    pub fn new(rules: &[RuleSet], provider: &str, root: &Path, env: &Env) -> Result<Self, Problem> {
        let (workspace, home) = (Workspace::new(root.into(), None), env.get("HOME").map(PathBuf::from));
        let home = home.or_else(std::env::home_dir);
        let privacy = Privacy::compile(rules, provider, |folder| {
            workspace.place(vantage_config::expand_home(folder, home.as_ref())).real
        })?;
        Ok(Self { root: root.into(), privacy })
    }

    /// Why it may have none at all.
    pub fn bar(&self) -> Option<String> {
        // A folder that is gone has taken its rules along.
        if self.root.is_dir() {
            self.privacy.denial(&self.root)
        } else {
            Some(format!("{} is gone", self.root.display()))
        }
    }

    /// Not if it, or a sub-agent, has read a file that is barred, or has talked to a provider that may see more.
    pub async fn admits(&self, store: &Store, session: &SessionId) -> Result<bool, Problem> {
        if self.bar().is_some() || self.privacy.is_empty() {
            return Ok(self.bar().is_none());
        }
        let sees_more = |model: &String| {
            model.split_once('/').is_some_and(|(provider, _)| self.privacy.is_stricter_than(provider, &self.root))
        };
        for member in store.with_descendants(session).await? {
            if store.seen_files(&member).await?.iter().any(|(path, _)| self.privacy.denial(path).is_some())
                || store.models_used(&member).await?.iter().any(sees_more)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
