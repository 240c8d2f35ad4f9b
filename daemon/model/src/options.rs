//! The options that mean the same for every format, read out of the user's free-form table.

use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use vantage_config::Options;
use vantage_protocol::{ErrorCode, Problem};

use crate::facts::{Effort, Thinking, ThinkingStyle};

/// Each level, and the tokens that stand for it where a model takes a budget.
const LEVELS: [(Effort, u32); 6] = [
    (Effort::Minimal, 1024),
    (Effort::Low, 2048),
    (Effort::Medium, 8192),
    (Effort::High, 16_384),
    (Effort::XHigh, 24_576),
    (Effort::Max, 30_000),
];

/// How much a model should think.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reasoning {
    Off,
    /// For a model whose thinking is only on or off.
    On,
    Effort(Effort),
    /// A number of tokens.
    Budget(u32),
}

#[derive(Default)]
pub(crate) struct Tuning {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub reasoning: Option<Reasoning>,
    pub api_key: Option<SecretString>,
    pub idle_timeout: Option<Duration>,
    pub retries: Option<u32>,
    /// The other options, which go into the request's body as they are.
    pub rest: Options,
}

/// The camel-case names are Pi's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    temperature: Option<f64>,
    max_tokens: Option<u64>,
    api_key: Option<SecretString>,
    timeout_ms: Option<u64>,
    max_retries: Option<u32>,
    #[serde(flatten)]
    rest: Options,
}

impl Tuning {
    pub fn read(options: Options) -> Result<Self, Problem> {
        let invalid = |error: String| ErrorCode::InvalidSettings.because(format!("the option {error}"));
        let Written { temperature, max_tokens, api_key, timeout_ms, max_retries, mut rest } =
            vantage_protocol::parse(Value::Object(options)).map_err(invalid)?;
        // A table is in the provider's own form, and is sent as it is.
        let own = rest.get("reasoning").is_some_and(Value::is_object);
        let reasoning = if own { None } else { rest.shift_remove("reasoning") };
        let reasoning = reasoning.as_ref().map(read_reasoning).transpose().map_err(invalid)?;
        let idle_timeout = timeout_ms.filter(|&ms| ms > 0).map(Duration::from_millis);
        Ok(Self { temperature, max_tokens, reasoning, api_key, idle_timeout, retries: max_retries, rest })
    }
}

/// Merges layers of options. A later layer overrides an earlier one.
pub(crate) fn layered(layers: impl IntoIterator<Item = Options>) -> Options {
    let mut options = Options::new();
    for mut layer in layers {
        if let Some(limit) = layer.shift_remove("max_tokens") {
            layer.insert("maxTokens".into(), limit);
        }
        merge(&mut options, layer);
    }
    options
}

/// Merges `upper` into `fields`. Tables are merged key by key, and any other value is replaced.
pub(crate) fn merge(fields: &mut Options, upper: Options) {
    for (key, value) in upper {
        match (fields.get_mut(&key), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => merge(lower, upper),
            (_, value) => drop(fields.insert(key, value)),
        }
    }
}

fn read_reasoning(value: &Value) -> Result<Reasoning, String> {
    if *value == "off" || *value == "none" || *value == false {
        return Ok(Reasoning::Off);
    }
    let level = LEVELS.iter().find(|(level, _)| value == level.as_str()).map(|&(level, _)| Reasoning::Effort(level));
    let budget = || Some(Reasoning::Budget(value.as_u64()?.try_into().ok()?));
    level.or_else(budget).ok_or_else(|| {
        format!("`reasoning` is {value}. Use off, minimal, low, medium, high, xhigh, max or a number of tokens")
    })
}

impl Reasoning {
    /// Returns the nearest value that a thinking model takes, so that one setting serves every model. `takes_budget`
    /// says whether the wire format has a field for a number of tokens.
    pub fn nearest(self, thinking: &Thinking, takes_budget: bool) -> Option<Self> {
        let tokens = match self {
            Self::Off if thinking.off.is_some() => return Some(self),
            Self::Off => 0,
            Self::On => return Some(self),
            Self::Effort(effort) => LEVELS.iter().find(|(level, _)| *level == effort)?.1,
            Self::Budget(tokens) => tokens,
        };
        let has_budget = thinking.style == ThinkingStyle::Budget;
        if has_budget && takes_budget {
            let budget = thinking.budget.as_ref().map_or(tokens, |range| tokens.max(*range.start()).min(*range.end()));
            return Some(Self::Budget(budget));
        }
        // A gateway turns these levels into a budget itself.
        let levels: &[_] = if has_budget { &[Effort::Low, Effort::Medium, Effort::High] } else { &thinking.levels };
        let nearest =
            LEVELS.iter().filter(|(level, _)| levels.contains(level)).min_by_key(|(_, worth)| worth.abs_diff(tokens));
        nearest.map(|&(level, _)| Self::Effort(level)).or((self != Self::Off).then_some(Self::On))
    }

    /// Returns the name of this effort in the OpenAI formats.
    pub fn effort_name(self) -> Option<&'static str> {
        match self {
            Self::Off => Some("none"),
            Self::Effort(effort) => Some(effort.as_str()),
            Self::On | Self::Budget(_) => None,
        }
    }
}
