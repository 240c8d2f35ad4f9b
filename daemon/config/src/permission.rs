//! Rules that deny, ask about or allow tool calls, as they are written.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Each map goes from a tool's name to its rule.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permission {
    pub deny: BTreeMap<String, Rule>,
    pub ask: BTreeMap<String, Rule>,
    pub allow: BTreeMap<String, Rule>,
}

/// Applies when every argument that it names matches one of its patterns.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub arguments: BTreeMap<String, Vec<String>>,
}

/// The rules of one layer.
#[derive(Debug)]
pub struct RuleSet {
    /// Where they are written, for messages.
    pub source: String,
    pub permission: Permission,
}
