//! Permission, risk and privacy rules as the user writes them. The policy crate compiles them.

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

/// A rule applies when every argument that it names matches one of that argument's patterns.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Perl-style patterns, by argument. The rule applies when every argument that it names matches one of its
    /// patterns.
    pub arguments: BTreeMap<String, Vec<String>>,
}

/// Sets the risk level of a tool's calls. If several patterns match, the highest level counts.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RiskRule {
    pub arguments: BTreeMap<String, Vec<RiskPattern>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RiskPattern {
    /// A Perl-style pattern for the argument.
    pub pattern: String,
    /// The risk level of a matching call. If several patterns match, the highest level counts. `warn` always asks.
    pub level: Risk,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    /// The folder that the rule covers: absolute, starting with `~`, or relative to the workspace. The workspace by
    /// default.
    pub folder: Option<PathBuf>,
    /// The only providers that may get text from the folder.
    pub providers: Option<Vec<String>>,
    /// Files in the folder that no provider may get, in `.gitignore` syntax.
    pub exclude: Vec<String>,
}

/// The rules of one layer.
#[derive(Debug, Default)]
pub struct RuleSet {
    /// Where the rules are written, for use in messages.
    pub source: String,
    pub permission: Permission,
    pub risk: BTreeMap<String, RiskRule>,
    pub privacy: Vec<Privacy>,
    /// The providers that this layer defines or changes.
    pub providers: Vec<String>,
}
