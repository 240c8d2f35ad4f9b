//! The cost of a call to a model.

use serde::Deserialize;
use serde_json::Value;
use vantage_config::ModelSettings;
use vantage_protocol::{Price, Usage};

use crate::Model;
use crate::facts::Facts;

const XAI_TICKS_PER_DOLLAR: f64 = 1e10;
const COPILOT_NANO_CREDITS_PER_DOLLAR: f64 = 1e11;

/// The higher price of a long request. It applies to all tokens of that request and of its answer.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LongContext {
    /// A request with more input tokens than this is long.
    pub above: u64,
    /// Multiplies the price of input tokens, cached ones included.
    pub input_factor: f64,
    pub output_factor: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum PriceSource {
    /// A catalogue or the provider's model list.
    #[default]
    Published,
    /// The user's `pricing` setting.
    Settings,
    /// The price of the named model of the same family.
    Estimate(String),
}

impl Model {
    /// Returns the number of input tokens that a request should stay below, because a longer request costs more for
    /// each token. Returns `None` if the user has set the model's `context_window`.
    pub fn long_context_threshold(&self) -> Option<u64> {
        self.facts.long_context.filter(|_| !self.facts.has_configured_window).map(|tier| tier.above)
    }

    /// If this model's own price is unknown, names the related model whose price is used instead.
    pub fn price_estimated_from(&self) -> Option<&str> {
        self.facts.price_estimated_from()
    }
}

/// Returns the US dollars that a provider says it charged, given an answer's `usage` and `copilot_usage` objects.
/// Pass `Value::Null` for an object that the answer lacks.
pub(crate) fn reported_charge(usage: &Value, copilot_usage: &Value) -> Option<f64> {
    let copilot = amount(&copilot_usage["total_nano_aiu"]).or(amount(&usage["copilot_usage"]["total_nano_aiu"]));
    let copilot = copilot.map(|nano_credits| nano_credits / COPILOT_NANO_CREDITS_PER_DOLLAR);
    let xai = amount(&usage["cost_in_usd_ticks"]).map(|ticks| ticks / XAI_TICKS_PER_DOLLAR);
    copilot.or(xai).or_else(|| openrouter_charge(usage))
}

impl Facts {
    /// Returns a call's cost in US dollars. The user's `pricing` comes first, then the `charge` that the provider
    /// reported, then the model's price.
    pub fn cost(&self, usage: Option<Usage>, charge: Option<f64>) -> Option<f64> {
        let calculated = usage.and_then(|usage| self.cost_of_tokens(usage));
        if self.price_source == PriceSource::Settings { calculated.or(charge) } else { charge.or(calculated) }
    }

    pub fn price_estimated_from(&self) -> Option<&str> {
        match &self.price_source {
            PriceSource::Estimate(model) if self.price.is_some() => Some(model),
            _ => None,
        }
    }

    /// Applies the settings `pricing` and `cache_multiplier`.
    pub fn with_configured_price(mut self, settings: &ModelSettings) -> Self {
        let (input, output) = match (settings.pricing, self.price) {
            (Some(configured), _) => (configured.input, configured.output),
            (None, Some(published)) => (published.input, published.output),
            (None, None) => return self,
        };
        // Where the user gives no multiplier, cached tokens keep their published share of the input price.
        let published = self.price.filter(|price| price.input > 0.0);
        let read = settings.cache_multiplier.read.or(published.map(|price| price.cache_read / price.input));
        let write = settings.cache_multiplier.write.or(published.map(|price| price.cache_write / price.input));
        let cache_read = input * read.unwrap_or(1.0);
        let cache_write = input * write.unwrap_or(1.0);
        self.price = Some(Price { input, output, cache_read, cache_write });
        if settings.pricing.is_some() {
            self.price_source = PriceSource::Settings;
            self.long_context = None;
        }
        self
    }

    fn cost_of_tokens(&self, usage: Usage) -> Option<f64> {
        let price = self.price?;
        let uncached = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        let mut input = uncached as f64 * price.input
            + usage.cache_read as f64 * price.cache_read
            + usage.cache_write as f64 * price.cache_write;
        let mut output = usage.output as f64 * price.output;
        if let Some(tier) = self.long_context.filter(|tier| usage.input > tier.above) {
            input *= tier.input_factor;
            output *= tier.output_factor;
        }
        Some((input + output) / 1e6)
    }
}

/// A price as the catalogues write it. Cached tokens with no price of their own cost as much as other input.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct PublishedPrice {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl PublishedPrice {
    /// Returns `None` for a negative price, which OpenRouter gives for a model that routes to other models.
    pub fn complete(self) -> Option<Price> {
        let or_input = |rate: Option<f64>| rate.filter(|&rate| rate > 0.0).unwrap_or(self.input);
        (self.input >= 0.0 && self.output >= 0.0).then(|| Price {
            input: self.input,
            output: self.output,
            cache_read: or_input(self.cache_read),
            cache_write: or_input(self.cache_write),
        })
    }
}

impl LongContext {
    /// Describes the price `long` as multiples of the price `normal`.
    pub fn between(normal: PublishedPrice, long: PublishedPrice, above: u64) -> Option<Self> {
        (normal.input > 0.0 && normal.output > 0.0 && long.input > normal.input).then(|| Self {
            above,
            input_factor: long.input / normal.input,
            output_factor: long.output / normal.output,
        })
    }
}

/// When the user has given OpenRouter their own key, `cost` is only OpenRouter's fee, and the maker bills the rest.
/// Otherwise the upstream cost is already part of `cost`.
fn openrouter_charge(usage: &Value) -> Option<f64> {
    let cost = amount(&usage["cost"])?;
    let details = &usage["cost_details"];
    let upstream = amount(&details["upstream_inference_cost"]).or_else(|| {
        let prompt = amount(&details["upstream_inference_prompt_cost"])?;
        Some(prompt + amount(&details["upstream_inference_completions_cost"])?)
    });
    let uses_own_key = usage["is_byok"].as_bool().unwrap_or(upstream > Some(cost));
    if uses_own_key { Some(cost + upstream?) } else { Some(cost) }
}

fn amount(value: &Value) -> Option<f64> {
    value.as_f64().filter(|&amount| amount >= 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_providers_charge_is_read_in_dollars() {
        let upstream = json!({"upstream_inference_cost": 2.0});
        let parts = json!({"upstream_inference_prompt_cost": 1.0, "upstream_inference_completions_cost": 0.5});
        for (usage, expected) in [
            (json!({"cost_in_usd_ticks": 5_000_000_000_u64}), Some(0.5)),
            (json!({"copilot_usage": {"total_nano_aiu": 25_000_000_000_u64}}), Some(0.25)),
            (json!({"cost": 2.0, "is_byok": false, "cost_details": upstream}), Some(2.0)),
            (json!({"cost": 0.25, "is_byok": true, "cost_details": upstream}), Some(2.25)),
            (json!({"cost": 0, "cost_details": upstream}), Some(2.0)),
            (json!({"cost": 0, "is_byok": true, "cost_details": parts}), Some(1.5)),
            (json!({"cost": 0, "is_byok": true}), None),
            (json!({"cost": -1}), None),
            (json!({"cost": {"total_cost": 1}}), None),
            (Value::Null, None),
        ] {
            assert_eq!(reported_charge(&usage, &Value::Null), expected, "{usage}");
        }
        assert_eq!(reported_charge(&Value::Null, &json!({"total_nano_aiu": 0})), Some(0.0));
    }
}
