//! The allow rules that the answer "always" saves.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Access, Effect, Request};

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedRule {
    pub tool: String,
    pub arguments: BTreeMap<String, Vec<String>>,
    /// A rule that has commands covers these in place of `arguments`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) commands: Vec<SavedCommand>,
    /// The commands may run outside the sandbox.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unconfined: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SavedCommand {
    Exactly(String),
    Prefix(String),
}

impl SavedRule {
    pub(crate) fn for_commands(request: &Request<'_>, commands: Vec<SavedCommand>) -> Self {
        let unconfined = request.leaves_sandbox();
        Self { tool: request.tool.into(), arguments: BTreeMap::new(), commands, unconfined }
    }

    /// Makes a rule for exactly the paths or the host of this request.
    pub(crate) fn for_arguments(request: &Request<'_>, root: &Path) -> Option<Self> {
        let path = |access: &Access| {
            let path = access.real.strip_prefix(root).unwrap_or(&access.real).to_str()?;
            Some((access.argument.into(), vec![format!("^{}$", fancy_regex::escape(path))]))
        };
        let arguments = match request.effect {
            Effect::Fetch(_) => {
                let origin = url::Url::parse(&request.argument("url")).ok()?.origin().ascii_serialization();
                [("url".into(), vec![format!("^{}/", fancy_regex::escape(&origin))])].into()
            }
            _ => request.accesses.iter().map(path).collect::<Option<_>>()?,
        };
        Some(Self { tool: request.tool.into(), arguments, commands: Vec::new(), unconfined: false })
    }

    /// Says what the rule allows. The words complete the phrase "always allow".
    pub fn in_words(&self) -> String {
        let commands = self.commands.iter().map(|command| match command {
            SavedCommand::Exactly(text) => format!("`{text}`"),
            SavedCommand::Prefix(prefix) => format!("`{prefix} …`"),
        });
        if let Some(commands) = join(commands) {
            return commands + if self.unconfined { " outside the sandbox" } else { "" };
        }
        match join(self.arguments.values().flatten().map(|pattern| matched_text(pattern))) {
            Some(subjects) => format!("`{}` on {subjects}", self.tool),
            None => format!("every call of `{}`", self.tool),
        }
    }
}

/// Formats the rule as it would be written in `.vantage/config.json`. The settings have no form for a prefix, so a rule
/// on commands is given in words.
impl fmt::Display for SavedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.commands.is_empty() {
            return f.write_str(&self.in_words());
        }
        write!(f, "permission.allow.{}.arguments = {}", self.tool, serde_json::json!(self.arguments))
    }
}

fn join(parts: impl Iterator<Item = String>) -> Option<String> {
    parts.reduce(|all, next| format!("{all} and {next}"))
}

/// Returns the text from which `for_arguments` made the pattern.
fn matched_text(pattern: &str) -> String {
    let mut text = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend(characters.next()),
            '^' | '$' => {}
            other => text.push(other),
        }
    }
    text
}
