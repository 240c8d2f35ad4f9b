//! Configures a fork to use Pi's model. Credentials come from Vantage's settings and Pi's files, never from the bridge.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use vantage_agent::Agent;
use vantage_config::{Layers, Settings, overlay};
use vantage_protocol::{Env, ErrorCode, Problem};

use super::bridge::{Model, Report};

type Layer = Map<String, Value>;

/// Returns the settings that give a run Pi's model and thinking level.
pub async fn inherit(report: &Report, agent: &Agent, settings: &Settings, env: &Env) -> Result<Layer, Problem> {
    let model = report.model()?;
    let name = report.model_name()?;
    let mut layer = object(json!({ "model": name }));
    if let Some(level) = &report.thinking {
        overlay(&mut layer, object(json!({ "models": { &name: { "options": { "reasoning": level } } } })));
    }
    let keeps_provider = own_provider(settings) == Some(&model.provider);
    if !keeps_provider {
        // The configured API key belongs to another provider.
        overlay(&mut layer, object(json!({ "agent": { "options": { "apiKey": null } } })));
    }
    let unusable =
        |problem: Problem| Problem { detail: format!("A fork uses Pi's model, {name}: {problem}"), ..problem };
    let defined = if settings.providers.contains_key(&model.provider) { None } else { defined_by_pi(model, env)? };
    let resolved = match defined {
        Some(defined) => {
            overlay(&mut layer, defined);
            let settings = Layers::default().with("Pi's models.json", layer.clone())?.settings()?;
            agent.model_chooser.resolve(&name, Default::default(), &settings, env).await
        }
        None => {
            let general = if keeps_provider { settings.agent.options.clone() } else { Layer::new() };
            agent.model_chooser.resolve(&name, [general, Layer::new()], settings, env).await
        }
    };
    resolved.map(|_| layer).map_err(unusable)
}

fn own_provider(settings: &Settings) -> Option<&str> {
    let name = settings.model.as_deref()?;
    let preset = settings.agent.models.iter().find(|preset| preset.name == name);
    preset.map(|preset| &*preset.provider).or(name.split('/').next())
}

/// Returns the provider's settings from Pi's `models.json`, if that file gives a URL. The file may point a well-known
/// provider at a proxy, and the fork must use that proxy too.
fn defined_by_pi(Model { provider, id }: &Model, env: &Env) -> Result<Option<Layer>, Problem> {
    let Some(file) = models_file(env).filter(|file| file.exists()) else { return Ok(None) };
    let invalid = |reason: &str| {
        ErrorCode::InvalidSettings.because(format!(
            "A fork uses Pi's provider `{provider}`, but {} {reason}. Define `providers.{provider}` in Vantage's settings.",
            file.display()
        ))
    };
    let text = std::fs::read_to_string(&file).map_err(|error| invalid(&format!("cannot be read ({error})")))?;
    let all: Value = jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
        .map_err(|_| invalid("is not JSON"))?;
    let entry = &all["providers"][provider];
    let model = entry["models"].as_array().into_iter().flatten().find(|model| model["id"] == **id);
    let field = |key: &str| model.and_then(|model| model.get(key)).unwrap_or(&entry[key]);
    let Some(url) = field("baseUrl").as_str().map(|url| url.trim_end_matches('/')) else { return Ok(None) };
    let api = match field("api").as_str() {
        None => None,
        Some("openai-completions") => Some("openai-chat"),
        Some("openai-responses") => Some("openai-responses"),
        Some("anthropic-messages") => Some("anthropic"),
        Some("google-generative-ai") => Some("gemini"),
        Some(other) => return Err(invalid(&format!("gives it the API `{other}`, which Vantage does not speak"))),
    };
    // Pi's Anthropic client adds the version itself.
    let version = if api.unwrap_or(provider) == "anthropic" && !url.ends_with("/v1") { "/v1" } else { "" };
    let headers = [entry, model.unwrap_or(entry)].map(|owner| owner["headers"].as_object());
    let headers: Layer = (headers.into_iter().flatten().flatten())
        .filter_map(|(name, value)| Some((name.clone(), literal(value.as_str()?, env)?.into())))
        .collect();
    let key = entry["apiKey"].as_str();
    Ok(Some(object(json!({
        "providers": { provider: {
            "api": api,
            "base_url": format!("{url}{version}"),
            "api_key_command": key.and_then(|key| key.strip_prefix('!')),
            "context_window": field("contextWindow").as_u64(),
            "headers": headers,
        } },
        "models": { format!("{provider}/{id}"): { "options": { "apiKey": key.and_then(|key| literal(key, env)) } } },
    }))))
}

fn models_file(env: &Env) -> Option<PathBuf> {
    let folder = Path::new(env.get("PI_CODING_AGENT_DIR").unwrap_or("~/.pi/agent"));
    let folder = vantage_config::expand_home(folder, env.get("HOME"));
    Some(folder.join("models.json"))
}

/// Resolves a value in Pi's settings, which is a literal or a `$VARIABLE`. Returns `None` for a `!command`.
fn literal<'v>(value: &'v str, env: &'v Env) -> Option<&'v str> {
    match value.strip_prefix('$') {
        Some(variable) => env.get(variable.trim_matches(['{', '}'])),
        None => (!value.starts_with('!')).then_some(value),
    }
}

fn object(value: Value) -> Layer {
    serde_json::from_value(value).unwrap_or_default()
}
