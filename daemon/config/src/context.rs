//! Settings for long conversations.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::tool_name;

/// When old history is pruned or summarised, and which parts are kept.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContextSettings {
    /// Old tool results are replaced with placeholders once the history fills this share of the context window. From
    /// 0.1 to 1, and 0.65 by default.
    pub prune_at: Share,
    /// Older history is replaced with a summary once the history fills this share of the context window. 0.85 by
    /// default.
    pub compact_at: Share,
    /// Also prune when the history has more unpruned tool results than this.
    pub max_tool: Option<usize>,
    /// How many of the latest tool exchanges are never pruned.
    pub keep: usize,
    /// Tools whose results are never pruned.
    #[serde(deserialize_with = "tool_names")]
    pub exclude: Vec<String>,
    /// Prune the calls' arguments too.
    pub clear_input: bool,
}

impl Default for ContextSettings {
    fn default() -> Self {
        let prune_at = Share(0.65);
        let compact_at = Share(0.85);
        Self { prune_at, compact_at, max_tool: None, keep: 3, exclude: Vec::new(), clear_input: false }
    }
}

fn tool_names<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<String>::deserialize(source)?.iter().map(|name| tool_name(name).into()).collect())
}

/// A fraction from 0.1 to 1.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        (0.1..=1.0).contains(&share).then_some(Self(share)).ok_or_else(|| format!("{share} is not from 0.1 to 1"))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    /// How many of a conversation's sub-agents can work at the same time. The others wait.
    pub parallel: std::num::NonZeroU8,
}

impl Default for TaskSettings {
    fn default() -> Self {
        Self { parallel: const { std::num::NonZeroU8::new(4).unwrap() } }
    }
}
