//! The providers and models that a user can pick from.

use std::collections::BTreeMap;

use futures::future::join_all;
use vantage_config::Settings;
use vantage_protocol::{
    Env, ErrorCode, Listing, ModelInfo, PresetInfo, Problem, ProviderInfo, format_dollars, format_tokens,
};

use crate::Models;
use crate::credentials::Origin;
use crate::endpoint::{Endpoint, provider_names};
use crate::facts::{Facts, Thinking};
use crate::providers::{Kind, Row};

impl Models {
    /// Describes every provider. It runs no command and uses no network.
    pub fn providers(&self, settings: &Settings, env: &Env) -> Vec<ProviderInfo> {
        provider_names(settings).into_iter().map(|name| self.describe_provider(name, settings, env)).collect()
    }

    /// Describes the provider with this name or alias. Fails if the provider is unknown or its settings are invalid.
    pub fn provider(&self, name: &str, settings: &Settings, env: &Env) -> Result<ProviderInfo, Problem> {
        Ok(self.describe_provider(&self.endpoint(name, settings, env)?.name, settings, env))
    }

    /// Says whether a provider's plans have a monthly quota, which `quota` can fetch.
    pub fn has_quota(provider: &str) -> bool {
        Row::named(provider).is_some_and(|row| row.kind == Kind::Copilot)
    }

    /// Lists the models of one provider. Without `provider`, it lists those of a running Ollama and of every provider
    /// that is configured or has a key.
    pub async fn list(&self, provider: Option<&str>, settings: &Settings, env: &Env) -> Listing {
        let names = match provider {
            Some(name) => vec![name.to_owned()],
            None => {
                let in_use =
                    |info: &ProviderInfo| info.credential.is_some() || settings.providers.contains_key(&info.name);
                self.providers(settings, env).into_iter().filter(in_use).map(|info| info.name).collect()
            }
        };
        // It is no problem if an Ollama that the user has not configured does not answer.
        let unconfigured_ollama = async {
            let wanted = provider.is_none() && !names.iter().any(|name| name == "ollama");
            if wanted { self.list_provider("ollama", settings, env).await.models } else { Vec::new() }
        };
        let requests = join_all(names.iter().map(|name| self.list_provider(name, settings, env)));
        let (listings, ollama_models) = futures::join!(requests, unconfigured_ollama);
        let presets = settings.agent.models.iter().filter(|preset| provider.is_none_or(|name| name == preset.provider));
        let presets = presets.map(|preset| PresetInfo {
            name: preset.name.clone(),
            summary: format!("{}/{}", preset.provider, preset.model),
        });
        let mut all = Listing { presets: presets.collect(), ..Listing::default() };
        for listing in listings {
            // The models of a provider with no key would hide the usable ones in a long list.
            if provider.is_some() || listing.problems.iter().all(|problem| problem.code != ErrorCode::MissingKey) {
                all.models.extend(listing.models);
            }
            all.problems.extend(listing.problems);
        }
        all.models.extend(ollama_models);
        all
    }

    fn describe_provider(&self, name: &str, settings: &Settings, env: &Env) -> ProviderInfo {
        let found = self.endpoint(name, settings, env).and_then(|endpoint| {
            let credential = self.keyring.credential(&endpoint, None, settings)?;
            Ok((credential.expiry_problem(&endpoint), credential.has_key().then_some(credential.origin)))
        });
        let (problem, origin) = found.unwrap_or_else(|problem| {
            // Azure has no address until the user gives one.
            let is_unused = problem.code == ErrorCode::InvalidSettings && !settings.providers.contains_key(name);
            ((problem.code != ErrorCode::MissingKey && !is_unused).then_some(problem), None)
        });
        let row = Row::named(name);
        ProviderInfo {
            name: name.into(),
            borrowed: matches!(origin, Some(Origin::Borrowed(_))),
            credential: origin.map(|origin| origin.to_string()),
            stored: self.keyring.has_login(name),
            device_login: row.is_some_and(Row::has_device_login),
            default_model: row.and_then(|row| row.default_model).map(|model| format!("{name}/{model}")),
            problem,
        }
    }

    async fn list_provider(&self, provider: &str, settings: &Settings, env: &Env) -> Listing {
        let endpoint = match self.endpoint(provider, settings, env) {
            Ok(endpoint) => endpoint,
            Err(problem) => return Listing { problems: vec![problem], ..Listing::default() },
        };
        let catalogs = self.catalog.catalogs().await;
        let catalogued = || catalogs.ids(&endpoint).into_iter().map(|id| (id, Facts::default())).collect();
        let (mut found, problems): (BTreeMap<_, _>, _) = match endpoint.row.kind {
            // ChatGPT lists its models only for OpenAI's own client.
            Kind::ChatGpt => (catalogued(), Vec::new()),
            _ => match self.offered_models(&endpoint, settings).await {
                Ok(found) => (found, Vec::new()),
                Err(problem) => (catalogued(), vec![problem]),
            },
        };
        // A server need not list its models, so the models that the settings name are added.
        let prefix = format!("{}/", endpoint.name);
        for id in settings.models.keys().chain(&settings.model).filter_map(|name| name.strip_prefix(&prefix)) {
            found.entry(id.into()).or_default();
        }
        let models = found.into_iter().map(|(id, listed)| {
            let name = format!("{prefix}{id}");
            let facts = catalogs.facts(&endpoint, &id, listed).with_settings(settings.models.get(&name));
            describe_model(name, &facts)
        });
        Listing { models: models.collect(), problems, presets: Vec::new() }
    }

    async fn offered_models(
        &self,
        endpoint: &Endpoint,
        settings: &Settings,
    ) -> Result<BTreeMap<String, Facts>, Problem> {
        let auth = self.keyring.credential(endpoint, None, settings)?.auth(endpoint).await?;
        let list = self.catalog.lists.fresh(endpoint, &auth).await?;
        let offered = list.iter().filter(|(_, model)| !model.is_hidden);
        Ok(offered.map(|(id, model)| (id.clone(), model.facts.clone())).collect())
    }
}

fn describe_model(name: String, facts: &Facts) -> ModelInfo {
    let &Facts { context_window, tools, images, pdf, price, .. } = facts;
    let reasoning = facts.thinking.as_ref().map(Thinking::is_supported);
    let price_estimated_from = facts.price_estimated_from().map(String::from);

    let mut parts = Vec::from_iter(context_window.map(|window| format!("{} context", format_tokens(window))));
    parts.push(match price {
        Some(price) => {
            let about = if price_estimated_from.is_some() { "about " } else { "" };
            format!("{about}{} in, {} out per 1M", format_dollars(price.input), format_dollars(price.output))
        }
        None => "price unknown".into(),
    });
    let abilities = [
        (reasoning == Some(true), "reasoning"),
        (images == Some(true), "images"),
        (pdf == Some(true), "PDFs"),
        (tools == Some(false), "no tools"),
    ];
    parts.extend(abilities.into_iter().filter(|(applies, _)| *applies).map(|(_, ability)| ability.to_owned()));
    let summary = parts.join(" · ");
    ModelInfo { name, context_window, tools, images, pdf, reasoning, price, price_estimated_from, summary }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_short_and_never_round_to_zero() {
        let counts = [999, 1000, 1250, 9999, 200_000, 999_999, 1_500_000].map(super::format_tokens);
        assert_eq!(counts, ["999", "1k", "1.2k", "10k", "200k", "1M", "1.5M"]);
        assert_eq!([0.0, 1e-6, 0.004, 12.0].map(super::format_dollars), ["$0.00", "<$0.0001", "$0.0040", "$12.00"]);
    }
}
