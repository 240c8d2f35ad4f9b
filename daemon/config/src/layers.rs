//! Merges the layers of settings. Each layer is validated on its own first, so that an error can name its source.

use std::io::ErrorKind;
use std::path::Path;
use std::{fs, mem};

use serde_json::{Map, Value};
use vantage_protocol::{ErrorCode, Problem, parse};

use crate::{Hooks, RuleSet, Settings};

#[derive(Default)]
pub struct Layers {
    merged: Map<String, Value>,
    rules: Vec<RuleSet>,
    hooks: Hooks,
}

impl Layers {
    /// Loads the user's `config.toml`. A missing file gives the default settings.
    pub fn from_file(path: &Path) -> Result<Self, Problem> {
        let source = path.display().to_string();
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|error| invalid(&source, error))?,
        };
        // The TOML parser would keep each CR in a string of several lines.
        let text = text.replace("\r\n", "\n");
        // Do not display the error itself. It quotes the line, which may hold an API key.
        let layer = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            invalid(&format!("{source}, line {}", before.matches('\n').count() + 1), error.message())
        })?;
        Self::default().with(&source, layer)
    }

    /// Adds `layer` on top. Tables are merged, and any other value replaces the earlier value.
    pub fn with(mut self, source: &str, mut layer: Map<String, Value>) -> Result<Self, Problem> {
        if layer.is_empty() {
            return Ok(self);
        }
        let Settings { model, agent, providers, permission, risk, privacy, hooks, .. } =
            parse(&layer).map_err(|error| invalid(source, error))?;
        if let Some(model) = model.or(agent.default_model) {
            layer.insert("model".into(), model.into());
        }
        let providers = providers.into_keys().collect();
        self.rules.push(RuleSet { source: source.into(), permission, risk, privacy, providers });
        layer.remove("hooks");
        for (event, more) in hooks {
            self.hooks.entry(event).or_default().extend(more);
        }
        overlay(&mut self.merged, layer);
        Ok(self)
    }

    pub fn settings(self) -> Result<Settings, Problem> {
        let settings: Settings = parse(&self.merged).map_err(|error| invalid("the settings", error))?;
        Ok(Settings { rules: self.rules, hooks: self.hooks, ..settings })
    }
}

/// Merges `top` into `base`, table by table.
pub fn overlay(base: &mut Map<String, Value>, top: Map<String, Value>) {
    for (key, mut value) in top {
        match (base.get_mut(&key), &mut value) {
            (Some(Value::Object(below)), Value::Object(above)) => overlay(below, mem::take(above)),
            _ => drop(base.insert(key, value)),
        }
    }
}

pub(crate) fn invalid(source: &str, cause: impl std::fmt::Display) -> Problem {
    ErrorCode::InvalidSettings.because(format!("Bad setting in {source}: {cause}"))
}
