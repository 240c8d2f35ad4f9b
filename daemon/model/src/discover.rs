//! Chooses a model for a user who has set none.

use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::Models;
use crate::credentials::Origin;
use crate::endpoint::Endpoint;
use crate::facts::Facts;
use crate::providers::{Kind, ROWS, Row};

/// Version 0.1 chose this model for Copilot users, and remembered the choice. The model is retired.
const FORMER_COPILOT_DEFAULT: &str = "gpt-5-mini";

pub struct Discovered {
    /// `provider/model`.
    pub name: String,
    /// Why the model was chosen, such as "OPENAI_API_KEY is set".
    pub reason: String,
}

impl Models {
    /// Chooses the first provider that has a key or a login, or else a running Ollama. Another program's login is never
    /// chosen. The error tells the user how to choose it.
    pub async fn discover(&self, settings: &Settings, env: &Env) -> Result<Discovered, Problem> {
        let mut offers = Vec::new();
        for (row, model) in ROWS.iter().filter_map(|row| Some((row, row.default_model?))) {
            let endpoint = self.endpoint(row.name, settings, env)?;
            let credential = match self.keyring.credential(&endpoint, None, settings) {
                Err(problem) if problem.code == ErrorCode::MissingKey => continue,
                found => found?,
            };
            let name = format!("{}/{model}", row.name);
            let reason = match &credential.origin {
                Origin::Variable(variable) => format!("{variable} is set"),
                Origin::Borrowed(file) => {
                    let offer = format!(" To use the login in {}, run `vantage models --use {name}`.", file.display());
                    offers.extend(credential.expiry_problem(&endpoint).is_none().then_some(offer));
                    continue;
                }
                origin => format!("{origin} gives a key"),
            };
            let name = self.replacement_for_default(&name, settings, env).await.unwrap_or(name);
            return Ok(Discovered { name, reason });
        }

        let ollama = self.endpoint("ollama", settings, env)?;
        let host = ollama.base_url.origin().ascii_serialization();
        let local = match self.ollama_model(&ollama, settings).await {
            Ok(Some(model)) => {
                return Ok(Discovered { name: format!("ollama/{model}"), reason: format!("Ollama runs at {host}") });
            }
            Ok(None) => format!("fetch a model for the Ollama at {host} with `ollama pull`"),
            Err(_) => "start Ollama".into(),
        };
        Err(ErrorCode::NoModel.because(format!(
            "no model is set. Export a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, run \
             `vantage login`, {local}, or set model = \"provider/model\" in {}.{}",
            self.config_file.display(),
            offers.concat(),
        )))
    }

    /// Each Copilot plan has its own models. If `name` is Copilot's default model and the account lacks it, this
    /// returns a model that the account has. It returns `None` for every other name.
    pub async fn replacement_for_default(&self, name: &str, settings: &Settings, env: &Env) -> Option<String> {
        let (provider, id) = name.split_once('/')?;
        let row = Row::named(provider).filter(|row| row.kind == Kind::Copilot)?;
        let default = row.default_model.filter(|&default| id == default || id == FORMER_COPILOT_DEFAULT)?;
        let endpoint = self.endpoint(provider, settings, env).ok()?;
        let auth = self.keyring.credential(&endpoint, None, settings).ok()?.auth(&endpoint).await.ok()?;
        let list = self.catalog.lists.cached_or_first(&endpoint, &auth).await;
        if list.get(id).is_some_and(|model| !model.is_hidden && !model.needs_consent) {
            return None;
        }
        // A model at about the default's price is likely to be about as able, and is no surprise on the bill.
        let catalogs = self.catalog.catalogs().await;
        let price = |id: &str, listed: Facts| catalogs.facts(&endpoint, id, listed).price.map(|price| price.output);
        let default_price = price(default, Facts::default());
        let usable = list.iter().filter(|(_, model)| !model.is_hidden && model.facts.tools != Some(false));
        let (best, _) = usable.min_by_key(|&(id, model)| {
            let prices = price(id, model.facts.clone()).zip(default_price);
            let cents_apart = prices.map_or(u64::MAX, |(price, wanted)| ((price - wanted).abs() * 100.0) as u64);
            (model.needs_consent, id != default, !model.is_default, cents_apart)
        })?;
        (best != id).then(|| format!("{}/{best}", endpoint.name))
    }

    /// Returns the newest model on this machine that takes tools. If none takes tools, it returns the newest.
    async fn ollama_model(&self, ollama: &Endpoint, settings: &Settings) -> Result<Option<String>, Problem> {
        let auth = self.keyring.credential(ollama, None, settings)?.auth(ollama).await?;
        let tags = ollama.fetch(ollama.url("/api/tags", &auth), None, &auth).await?;
        let local = tags["models"].as_array().into_iter().flatten().filter(|model| model["remote_host"].is_null());
        let is_embedding_model = |model: &serde_json::Value| {
            [&model["name"], &model["details"]["family"]]
                .iter()
                .filter_map(|name| name.as_str())
                .any(|name| name.contains("embed") || name.contains("bert"))
        };
        let names: Vec<_> =
            local.filter(|model| !is_embedding_model(model)).filter_map(|model| model["name"].as_str()).collect();
        for &name in &names {
            if self.catalog.local_servers.facts(ollama, name, &auth).await.and_then(|facts| facts.tools) != Some(false)
            {
                return Ok(Some(name.into()));
            }
        }
        Ok(names.first().map(|&name| name.into()))
    }
}
