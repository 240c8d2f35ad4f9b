//! Rules about tool calls and about where code may go, as they are written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_protocol::Risk;

/// Each map goes from a tool's name to its rule.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permission {
    pub deny: BTreeMap<String, Rule>,
    pub ask: BTreeMap<String, Rule>,
    pub allow: BTreeMap<String, Rule>,
}

/// Applies when every argument that it names matches one of its Perl-style patterns.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// By argument: Perl-style patterns. The rule applies when every argument that it names matches one.
    pub arguments: BTreeMap<String, Vec<String>>,
}

/// Of the patterns that match, the highest level counts.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RiskRule {
    pub arguments: BTreeMap<String, Vec<RiskPattern>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RiskPattern {
    /// A Perl-style pattern for that argument.
    pub pattern: String,
    /// Of the patterns that match, the highest level counts. `warn` always asks.
    pub level: Risk,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    /// Absolute, from `~`, or relative to the workspace, which is also the default.
    pub folder: Option<PathBuf>,
    /// The only providers that may get text from the folder.
    pub providers: Option<Vec<String>>,
    /// Files in it that no provider may get, written as in `.gitignore`.
    pub exclude: Vec<String>,
}

/// The rules of one layer.
#[derive(Debug, Default)]
pub struct RuleSet {
    /// Where they are written, for messages.
    pub source: String,
    pub permission: Permission,
    pub risk: BTreeMap<String, RiskRule>,
    pub privacy: Vec<Privacy>,
    /// The providers that this layer defines or changes.
    pub providers: Vec<String>,
}
