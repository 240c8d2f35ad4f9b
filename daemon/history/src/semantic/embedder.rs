//! Calls the embedding model within the daily spending cap, and records what each call costs.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use vantage_agent::Agent;
use vantage_config::Settings;
use vantage_protocol::{Env, Problem};
use vantage_secrets::Check;

pub struct Embedder {
    model: vantage_model::Embedder,
    /// The workspace that the calls are recorded under.
    workspace: Option<PathBuf>,
    daily_cap: Option<f64>,
    env: Env,
    spent: Mutex<f64>,
}

impl Embedder {
    /// Returns `None` if the settings name no embedding model.
    pub fn new(
        agent: &Agent,
        settings: &Settings,
        env: &Env,
        workspace: Option<&Path>,
    ) -> Result<Option<Self>, Problem> {
        Ok(agent.models().embedder(settings, env)?.map(|model| Self {
            model,
            workspace: workspace.map(Path::to_owned),
            daily_cap: settings.spending.per_day,
            env: env.clone(),
            spent: Mutex::default(),
        }))
    }

    /// Returns the model's name, as `provider/model`.
    pub fn name(&self) -> &str {
        self.model.name()
    }

    pub fn provider(&self) -> &str {
        self.model.provider()
    }

    /// Returns what this embedder's calls have cost, in US dollars.
    pub fn spent(&self) -> f64 {
        *self.spent.lock()
    }

    /// Returns one vector for each text, in the order of the texts.
    pub async fn embed(&self, agent: &Agent, texts: &[&str]) -> Result<Vec<Vec<f32>>, Problem> {
        agent.check_daily_cap(self.daily_cap, &self.env).await?;
        agent.secrets.refresh(self.workspace.as_deref(), &self.env, Check::Quick).await;
        let masked: Vec<_> = texts.iter().map(|text| agent.secrets.filter.mask(text)).collect();
        let answer = self.model.embed(&masked.iter().map(|text| &**text).collect::<Vec<_>>()).await?;
        *self.spent.lock() += answer.cost.unwrap_or(0.0);
        agent.store().record_usage(None, self.workspace.as_deref(), self.name(), answer.usage, answer.cost).await?;
        Ok(answer.vectors)
    }
}
