//! The parts that all runs share, and how they are opened and closed. Each part owns its own state.

use std::sync::Arc;

use futures::future::join_all;
use vantage_changes::Changes;
use vantage_config::Paths;
use vantage_index::Indexes;
use vantage_model::Models;
use vantage_protocol::{ErrorCode, Problem, SessionId};
use vantage_secrets::Filter;
use vantage_store::Store;
use vantage_workspace::Editors;

use crate::{
    Approvals, Features, Lifecycle, ModelChooser, ProjectTrust, Secrets, Sessions, SettingsLoader, run, worktrees,
};

pub struct Agent {
    pub(crate) paths: Paths,
    pub(crate) store: Arc<Store>,
    pub(crate) models: Arc<Models>,
    pub(crate) editors: Arc<Editors>,
    pub(crate) changes: Arc<Changes>,
    pub(crate) indexes: Arc<Indexes>,
    pub(crate) projects: worktrees::Projects,
    pub features: Arc<Features>,
    pub lifecycle: Arc<Lifecycle>,
    pub sessions: Arc<Sessions>,
    pub approvals: Approvals,
    pub secrets: Arc<Secrets>,
    pub trust: Arc<ProjectTrust>,
    pub settings: SettingsLoader,
    pub model_chooser: ModelChooser,
}

impl Agent {
    /// Opens the store, and ends the runs that a crash left open.
    pub async fn open(paths: Paths, features: Features, filter: Arc<Filter>) -> Result<Arc<Self>, Problem> {
        let features = Arc::new(features);
        let models = Arc::new(Models::new(&paths));
        let database = paths.database();
        let store = Arc::new(Store::open(&database).await.map_err(|error| {
            ErrorCode::Storage.because(format!("Cannot open the history database {}: {error}", database.display()))
        })?);
        let editors = Arc::<Editors>::default();
        let changes = Arc::new(Changes::load(store.clone(), editors.clone(), paths.trash(), paths.trees()).await?);
        let lifecycle = Arc::<Lifecycle>::default();
        let trust = Arc::new(ProjectTrust::new(store.clone(), features.clone()));
        let agent = Arc::new(Self {
            sessions: Arc::new(Sessions::new(
                store.clone(),
                changes.clone(),
                lifecycle.clone(),
                filter.clone(),
                features.clone(),
            )),
            secrets: Arc::new(Secrets::load(filter, store.clone(), paths.clone()).await?),
            indexes: Arc::new(Indexes::new(paths.index(), vantage_policy::is_secret)),
            approvals: Approvals::default(),
            projects: Default::default(),
            settings: SettingsLoader::new(paths.config_file(), trust.clone(), features.clone()),
            model_chooser: ModelChooser::new(paths.config_file(), models.clone(), store.clone()),
            paths,
            store,
            models,
            editors,
            changes,
            features,
            lifecycle,
            trust,
        });
        agent.sessions.finish_head_moves().await?;
        let mut interrupted = Vec::new();
        for unfinished in agent.store.unfinished_runs().await? {
            let conversation = agent.sessions.conversation(&unfinished.session).await?;
            run::recover(&conversation, agent.store.draft(&unfinished.id).await?, unfinished).await?;
            interrupted.push(conversation.root().to_owned());
        }
        worktrees::recover(&agent, interrupted).await?;
        tokio::spawn(agent.store.clone().resume_scrub());
        Ok(agent)
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub fn models(&self) -> &Models {
        &self.models
    }

    pub fn editors(&self) -> &Editors {
        &self.editors
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.changes
    }

    /// Erases a session and the sessions of its sub-agents. Its forks and its edits stay. Fails if its worktree has work
    /// that would be lost.
    pub async fn delete_session(self: &Arc<Self>, id: SessionId) -> Result<(), Problem> {
        let agent = self.clone();
        let delete = async move {
            let own_worktrees = worktrees::prepare_deletion(&agent, &id).await?;
            let deleted = agent.sessions.delete(&id).await;
            for session in deleted.iter().flatten() {
                join_all(agent.features.extensions.iter().map(|extension| extension.session_deleted(session))).await;
            }
            worktrees::erase_unowned(&agent, &own_worktrees).await;
            // The database is scrubbed even if the session was gone, so that a delete that failed here can be repeated.
            agent.store.scrub().await?;
            deleted.map(drop)
        };
        self.lifecycle.spawn_uncancellable(delete).await
    }

    /// Refuses new runs and interrupts the active ones. With `if_idle`, it fails instead if any run is active.
    pub async fn stop(&self, if_idle: bool) -> Result<(), Problem> {
        let _no_new_runs = self.lifecycle.admission.write().await;
        let active = self.sessions.active_runs();
        if if_idle && active > 0 {
            return Err(ErrorCode::Busy.because(format!("The daemon has {active} active run(s).")));
        }
        self.lifecycle.stopping.cancel();
        Ok(())
    }

    pub async fn close(&self) -> Result<(), Problem> {
        join_all(self.features.extensions.iter().map(|extension| extension.close())).await;
        self.changes.close();
        self.store.delete_unused_contents().await?;
        Ok(self.store.close().await?)
    }
}
