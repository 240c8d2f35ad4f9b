//! Chooses a model for a user who has set none.

use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::Models;
use crate::credentials::Origin;
use crate::endpoint::Endpoint;
use crate::providers::ROWS;

pub struct Discovered {
    /// `provider/model`.
    pub name: String,
    /// Such as "OPENAI_API_KEY is set".
    pub reason: String,
}

impl Models {
    /// The first provider with a key or a login, else a running Ollama. Another program's login is offered, not taken.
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
                    offers.extend(credential.lapse(&endpoint).is_none().then_some(offer));
                    continue;
                }
                origin => format!("{origin} gives a key"),
            };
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

    /// The newest model on this machine that takes tools, else the newest.
    async fn ollama_model(&self, ollama: &Endpoint, settings: &Settings) -> Result<Option<String>, Problem> {
        let grant = self.keyring.credential(ollama, None, settings)?.grant(ollama).await?;
        let tags = ollama.fetch(ollama.url("/api/tags", &grant), None, &grant).await?;
        let local = tags["models"].as_array().into_iter().flatten().filter(|model| model["remote_host"].is_null());
        let embeds = |model: &serde_json::Value| {
            [&model["name"], &model["details"]["family"]]
                .iter()
                .filter_map(|it| it.as_str())
                .any(|it| it.contains("embed") || it.contains("bert"))
        };
        let names: Vec<_> = local.filter(|model| !embeds(model)).filter_map(|model| model["name"].as_str()).collect();
        for &name in &names {
            if self.probes.facts(ollama, name, &grant).await.tools != Some(false) {
                return Ok(Some(name.into()));
            }
        }
        Ok(names.first().map(|&name| name.into()))
    }
}
