//! Settings for prompt history.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// Record prompts, so that you can recall them.
    pub enabled: bool,
    /// How many prompts each workspace keeps.
    pub limit: u32,
    /// A prompt with more bytes than this is not recorded.
    pub max_entry_bytes: usize,
    /// The NDJSON file that an import reads.
    pub path: Option<PathBuf>,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { enabled: true, limit: 50, max_entry_bytes: 1 << 20, path: None }
    }
}

impl HistorySettings {
    pub fn should_record(&self, text: &str) -> bool {
        self.enabled && text.len() <= self.max_entry_bytes && !text.trim().is_empty()
    }

    /// Returns the file that an import reads by default. `editor_state` is Neovim's state folder.
    pub fn file_to_import(&self, editor_state: Option<&Path>) -> Option<PathBuf> {
        let Some(path) = &self.path else { return Some(editor_state?.join("vantage/prompt-history.ndjson")) };
        Some(crate::expand_home(path, std::env::home_dir()))
    }
}
