//! The tokens and the charge that a provider reports for one request.

use serde_json::Value;
use serde_json::value::RawValue;
use vantage_config::Api;
use vantage_protocol::Usage;

use crate::Model;
use crate::price::reported_charge;

/// Some servers report usage in every frame, so the reports stay unparsed until the response has ended.
#[derive(Default)]
pub(super) struct Reports {
    first: String,
    latest: String,
    copilot: String,
}

impl Reports {
    pub fn add(&mut self, usage: Option<&RawValue>) {
        if let Some(usage) = usage {
            self.add_json(usage.get());
        }
    }

    pub fn add_json(&mut self, usage: &str) {
        usage.clone_into(if self.first.is_empty() { &mut self.first } else { &mut self.latest });
    }

    pub fn add_copilot(&mut self, copilot_usage: Option<&RawValue>) {
        if let Some(usage) = copilot_usage {
            usage.get().clone_into(&mut self.copilot);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.latest.is_empty()
    }

    /// Returns the usage and its cost in US dollars.
    pub fn total(&self, model: &Model) -> (Option<Usage>, Option<f64>) {
        let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
        let mut report = parse(if self.latest.is_empty() { &self.first } else { &self.latest });
        if model.endpoint.api == Api::Anthropic {
            restore_input(&mut report, &parse(&self.first));
        }
        let usage = Some(tokens(model.endpoint.api, &report)).filter(|usage| usage.input > 0 || usage.output > 0);
        (usage, model.facts.cost(usage, reported_charge(&report, &parse(&self.copilot))))
    }
}

/// Anthropic reports the input at the start, and need not repeat it at the end. Some gateways repeat it as zeros.
fn restore_input(latest: &mut Value, first: &Value) {
    let Value::Object(latest) = latest else { return };
    let has_input = latest.get("input_tokens").and_then(Value::as_u64) > Some(0);
    for key in ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"] {
        let is_reported = latest.get(key).and_then(Value::as_u64).is_some_and(|tokens| has_input || tokens > 0);
        if !is_reported {
            latest.insert(key.into(), first[key].clone());
        }
    }
}

fn tokens(api: Api, report: &Value) -> Usage {
    // The limit keeps sums of absurd counts from overflowing.
    let count = |path: &str| report.pointer(path).and_then(Value::as_f64).unwrap_or(0.0).min(1e12) as u64;
    match api {
        Api::OpenaiChat => {
            let prompt = count("/prompt_tokens");
            let completion = count("/completion_tokens");
            // Some tokens are only in the total: Mistral's audio input, and the reasoning of xAI and Gemini.
            let uncounted = count("/total_tokens").saturating_sub(prompt + completion);
            let audio = count("/prompt_tokens_details/audio_tokens").min(uncounted);
            let reasoning = count("/completion_tokens_details/reasoning_tokens");
            let cached = ["/prompt_tokens_details/cached_tokens", "/num_cached_tokens", "/prompt_cache_hit_tokens"];
            Usage {
                input: prompt + audio,
                output: completion + uncounted - audio,
                cache_read: cached.into_iter().map(count).max().unwrap_or(0),
                cache_write: count("/prompt_tokens_details/cache_write_tokens"),
                reasoning,
            }
        }
        Api::OpenaiResponses => Usage {
            input: count("/input_tokens"),
            output: count("/output_tokens"),
            cache_read: count("/input_tokens_details/cached_tokens"),
            cache_write: count("/input_tokens_details/cache_write_tokens"),
            reasoning: count("/output_tokens_details/reasoning_tokens"),
        },
        Api::Anthropic => {
            let cache_read = count("/cache_read_input_tokens");
            let cache_write = count("/cache_creation_input_tokens");
            Usage {
                input: count("/input_tokens") + cache_read + cache_write,
                output: count("/output_tokens"),
                cache_read,
                cache_write,
                reasoning: count("/output_tokens_details/thinking_tokens"),
            }
        }
        Api::Gemini => Usage {
            input: count("/promptTokenCount") + count("/toolUsePromptTokenCount"),
            output: count("/candidatesTokenCount") + count("/thoughtsTokenCount"),
            cache_read: count("/cachedContentTokenCount"),
            cache_write: 0,
            reasoning: count("/thoughtsTokenCount"),
        },
        Api::Ollama => Usage {
            input: count("/prompt_eval_count"),
            output: count("/eval_count"),
            cache_read: count("/prompt_eval_cached_count"),
            ..Usage::default()
        },
    }
}
