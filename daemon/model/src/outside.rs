//! A `Model` that names an external agent. The agent makes its own requests, so this crate sends nothing for it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use vantage_config::ACP;

use crate::Model;
use crate::endpoint::Endpoint;
use crate::providers::CUSTOM;

impl Model {
    pub fn outside(provider: &str, id: &str) -> Self {
        Self {
            name: format!("{provider}/{id}"),
            id: id.into(),
            endpoint: Endpoint {
                name: provider.into(),
                row: &CUSTOM,
                api: CUSTOM.api,
                base_url: Url::parse("about:blank").expect("it is a URL"),
                settings: Default::default(),
                env: Arc::default(),
                clients: Arc::default(),
            },
            credential: Default::default(),
            facts: Default::default(),
            tuning: Default::default(),
            learned: Arc::default(),
            idle_timeout: Duration::ZERO,
            retries: 0,
        }
    }

    /// If this model is an ACP agent, returns the agent's name, and the agent's model if the user named one.
    pub fn agent(&self) -> Option<(&str, Option<&str>)> {
        let parts = self.id.split_once('/').map_or((&*self.id, None), |(agent, model)| (agent, Some(model)));
        (self.endpoint.name == ACP && self.endpoint.base_url.cannot_be_a_base()).then_some(parts)
    }
}
