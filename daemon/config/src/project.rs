//! Loads a project's `.vantage/config.json`.
//!
//! A repository is untrusted, so its settings are split in two. Settings that only restrict apply at once. All other
//! settings apply only after the user trusts them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use vantage_protocol::{Problem, parse};

use crate::layers::invalid;
use crate::{Hooks, ModelSettings, Settings, overlay};

const SIZE_LIMIT: u64 = 1 << 20;
const MODEL_KEYS: [&str; 3] = ["model", "fast_model", "plan_model"];

type Layer = Map<String, Value>;

#[derive(Default)]
pub struct ProjectConfig {
    pub path: PathBuf,
    all: Layer,
    restrictions: Layer,
    /// Each setting that needs trust, as `key = value`.
    pub grants: Vec<String>,
    pub hooks: Hooks,
    worktree_setup: Option<String>,
}

impl ProjectConfig {
    pub fn load(root: &Path) -> Result<Self, Problem> {
        let path = root.join(".vantage/config.json");
        let mut all = read(&path).map_err(|cause| invalid(&path.display().to_string(), cause))?.unwrap_or_default();
        all.remove("$schema");
        expand_model_shorthand(&mut all);
        let mut hooks = Hooks::new();
        let mut worktree_setup = None;
        if !all.is_empty() {
            let settings: Settings = parse(&all).map_err(|cause| invalid(&path.display().to_string(), cause))?;
            hooks = settings.hooks;
            worktree_setup = settings.worktrees.setup;
        }
        let restrictions = restrictions(&all);
        let mut grants = Vec::new();
        list_difference("", &all, &restrictions, &mut grants);
        Ok(Self { path, all, restrictions, grants, hooks, worktree_setup })
    }

    /// Returns the paths under `root` that the command of `worktrees.setup` names as programs. They need not exist.
    pub fn setup_scripts(&self, root: &Path) -> Vec<PathBuf> {
        self.worktree_setup.iter().flat_map(|line| crate::hooks::scripts_in(line, root)).collect()
    }

    pub fn layer(self, trusted: bool) -> Layer {
        if trusted { self.all } else { self.restrictions }
    }

    /// Returns the file's JSON Schema.
    pub fn schema() -> Value {
        let mut schema = schemars::schema_for!(Settings).to_value();
        let named = json!({ "type": "object", "required": ["name"], "properties": { "name": { "type": "string" } } });
        for key in MODEL_KEYS {
            schema["properties"][key] = json!({ "anyOf": [schema["properties"][key], named] });
        }
        schema["properties"]["$schema"] = json!({ "type": "string" });
        schema["$defs"]["ModelSettings"]["additionalProperties"] = true.into();
        schema
    }
}

/// Reads JSON that may have comments and trailing commas.
fn read(path: &Path) -> Result<Option<Layer>, String> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    if text.len() as u64 > SIZE_LIMIT {
        return Err("the file is over 1 MiB".into());
    }
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
        .map_err(|error| error.to_string())
}

/// Expands two short forms that this file allows. A model can be written as `{ "name": ..., "temperature": ... }`, and
/// a model's options can be written directly in its entry of `models`.
fn expand_model_shorthand(layer: &mut Layer) {
    for key in MODEL_KEYS {
        let Some(Value::Object(mut rest)) = layer.get(key).cloned() else { continue };
        if let Some(Value::String(name)) = rest.remove("name") {
            overlay(layer, object(json!({ key: name, "models": { name: rest } })));
        }
    }
    let models = layer.get_mut("models").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
    for model in models.filter_map(Value::as_object_mut) {
        let schema = schemars::schema_for!(ModelSettings).to_value();
        let (known, options): (Layer, Layer) =
            std::mem::take(model).into_iter().partition(|(key, _)| schema["properties"].get(key).is_some());
        *model = known;
        if !options.is_empty() {
            overlay(model, object(json!({ "options": options })));
        }
    }
}

fn restrictions(all: &Layer) -> Layer {
    let mut kept: Layer = all
        .clone()
        .into_iter()
        .filter(|(key, _)| ["action", "permission", "privacy", "risk"].contains(&&**key))
        .collect();
    if let Some(Value::Object(permission)) = kept.get_mut("permission") {
        permission.remove("allow");
    }
    for rule in kept.get_mut("risk").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        for patterns in
            rule["arguments"].as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_array_mut)
        {
            patterns.retain(|pattern| pattern["level"] == "warn");
        }
    }
    kept
}

/// Lists the settings that are in `all` but not in `part`.
fn list_difference(prefix: &str, all: &Layer, part: &Layer, lines: &mut Vec<String>) {
    for (key, value) in all.iter().filter(|(key, value)| part.get(*key) != Some(value)) {
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                let part = part.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
                list_difference(&format!("{prefix}{}.", quote_key(key)), inner, &part, lines);
            }
            _ => lines.push(format!("{prefix}{} = {value}", quote_key(key))),
        }
    }
}

/// Quotes a key that has special characters, so that the key cannot be made to look like other settings.
fn quote_key(key: &str) -> String {
    if key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) { key.into() } else { json!(key).to_string() }
}

fn object(value: Value) -> Layer {
    serde_json::from_value(value).unwrap_or_default()
}
