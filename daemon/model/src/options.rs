//! The options that mean the same for every format, read out of the user's free-form table.

use std::time::Duration;

use rig_core::completion::{Effort, Reasoning};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use vantage_config::Options;
use vantage_protocol::{ErrorCode, Problem};

use crate::facts::Thinking;

/// Each level, and the tokens that stand for it where a model takes a budget.
const LEVELS: [(Effort, u32); 6] = [
    (Effort::Minimal, 1024),
    (Effort::Low, 2048),
    (Effort::Medium, 8192),
    (Effort::High, 16_384),
    (Effort::XHigh, 24_576),
    (Effort::Max, 30_000),
];

#[derive(Default)]
pub(crate) struct Tuning {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub reasoning: Option<Reasoning>,
    pub api_key: Option<SecretString>,
    pub idle_timeout: Option<Duration>,
    pub retries: Option<u32>,
    /// Goes into the request's body as it is.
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
        let invalid = |fault: String| ErrorCode::InvalidSettings.because(format!("the option {fault}"));
        let Written { temperature, max_tokens, api_key, timeout_ms, max_retries, mut rest } =
            vantage_protocol::parse(Value::Object(options)).map_err(invalid)?;
        // A table is the provider's own way to say it, and passes through.
        let own = rest.get("reasoning").is_some_and(Value::is_object);
        let reasoning = if own { None } else { rest.shift_remove("reasoning") };
        let reasoning = reasoning.as_ref().map(read_reasoning).transpose().map_err(invalid)?;
        let idle_timeout = timeout_ms.filter(|&ms| ms > 0).map(Duration::from_millis);
        Ok(Self { temperature, max_tokens, reasoning, api_key, idle_timeout, retries: max_retries, rest })
    }
}

/// Lays options over one another, the lowest first.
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

/// Lays `upper` over `fields`, table by table.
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
    let budget = || Some(Reasoning::Budget { tokens: value.as_u64()?.try_into().ok()? });
    level.or_else(budget).ok_or_else(|| {
        format!("`reasoning` is {value}. Use off, minimal, low, medium, high, xhigh, max or a number of tokens")
    })
}

/// The nearest thing to `wanted` that the model takes, so that one setting serves every model.
pub(crate) fn fit(wanted: Reasoning, support: Option<&Thinking>) -> Option<Reasoning> {
    let Some(support) = support else { return Some(wanted) };
    if !support.is_supported() {
        return None;
    }
    let tokens = match wanted {
        Reasoning::Off if support.off.is_some() => return Some(wanted),
        Reasoning::Effort(effort) => LEVELS.iter().find(|(level, _)| *level == effort)?.1,
        Reasoning::Budget { tokens } => tokens,
        _ => 0,
    };
    let budget = support.budget.as_ref().map(|range| tokens.max(*range.start()).min(*range.end()));
    let levels = LEVELS.iter().filter(|(level, _)| support.levels.iter().any(|it| it.as_str() == level.as_str()));
    let level = levels.min_by_key(|(_, worth)| worth.abs_diff(tokens)).map(|&(level, _)| Reasoning::Effort(level));
    level.or(budget.map(|tokens| Reasoning::Budget { tokens })).or(Some(wanted))
}
