//! The catalogue that `vantage models --refresh` downloads, in the format of models.dev.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::model_id::without_date;
use super::prompt_limit;
use crate::facts::{Facts, Temperature, Thinking, ThinkingOff, ThinkingStyle};
use crate::price::{LongContext, PublishedPrice};
use crate::providers::ROWS;

#[derive(Default)]
pub(super) struct Downloaded {
    /// When the file was stored. `None` for a catalogue that has just been downloaded.
    pub stored_at: Option<Timestamp>,
    /// The models by provider and id. Only the providers that Vantage knows are kept.
    providers: HashMap<String, BTreeMap<String, DownloadedModel>>,
}

struct DownloadedModel {
    facts: Facts,
    is_deprecated: bool,
}

impl Downloaded {
    /// Returns an empty catalogue if the file is missing or damaged.
    pub fn read(file: &Path) -> Self {
        let catalog = std::fs::read(file).ok().and_then(|text| Self::parse(&text).ok()).unwrap_or_default();
        let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
        Self { stored_at: modified.and_then(|time| time.try_into().ok()), ..catalog }
    }

    /// Skips each provider and each model that cannot be read, so that one odd entry does not spoil the others.
    pub fn parse(text: &[u8]) -> serde_json::Result<Self> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut catalog = Self::default();
        for (key, section) in serde_json::from_slice::<HashMap<String, &RawValue>>(text)? {
            let provider = provider_key(&key);
            if !ROWS.iter().any(|row| row.models_dev == Some(provider)) {
                continue;
            }
            let Ok(section) = serde_json::from_str::<Section>(section.get()) else { continue };
            let models = section.models.into_iter().filter_map(|(id, entry)| {
                let entry: Entry = serde_json::from_str(entry.get()).ok()?;
                let is_deprecated = entry.status.as_deref() == Some("deprecated");
                let facts = entry.facts(provider, &id);
                Some((id, DownloadedModel { facts, is_deprecated }))
            });
            catalog.providers.entry(provider.into()).or_default().extend(models);
        }
        Ok(catalog)
    }

    pub fn model_count(&self) -> usize {
        self.providers.values().map(BTreeMap::len).sum()
    }

    pub fn find(&self, provider: &str, id: &str) -> Option<Facts> {
        let models = self.providers.get(provider)?;
        models.get(id).or_else(|| models.get(without_date(id))).map(|model| model.facts.clone())
    }

    /// Returns the ids of a provider's current models that take tools.
    pub fn current_ids(&self, provider: &str) -> Vec<String> {
        let models = self.providers.get(provider).into_iter().flatten();
        let usable = models.filter(|(_, model)| model.facts.tools == Some(true) && !model.is_deprecated);
        usable.map(|(id, _)| id.clone()).collect()
    }
}

/// Version 0.1 also accepted these names in a catalogue at `catalog_url`.
fn provider_key(key: &str) -> &str {
    match key {
        "gcp.gemini" => "google",
        "azure.openai" => "azure",
        "copilot" => "github-copilot",
        key => key,
    }
}

#[derive(Deserialize)]
struct Section<'a> {
    #[serde(borrow)]
    models: HashMap<String, &'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    status: Option<String>,
    tool_call: Option<bool>,
    temperature: Option<bool>,
    reasoning: Option<bool>,
    reasoning_options: Vec<ReasoningOption>,
    modalities: Option<Modalities>,
    limit: Limit,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ReasoningOption {
    Effort {
        values: Vec<Option<String>>,
    },
    BudgetTokens {
        min: Option<i64>,
        max: Option<i64>,
    },
    Toggle,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Modalities {
    input: Vec<String>,
}

/// A limit of 0 means that it is unknown.
#[derive(Default, Deserialize)]
struct Limit {
    context: Option<u64>,
    input: Option<u64>,
    output: Option<u64>,
}

#[derive(Deserialize)]
struct Cost {
    #[serde(flatten)]
    normal: Option<PublishedPrice>,
    #[serde(default)]
    tiers: Vec<Tier>,
    /// The older way to write a tier. It does not give the true threshold.
    context_over_200k: Option<PublishedPrice>,
}

#[derive(Deserialize)]
struct Tier {
    #[serde(flatten)]
    price: PublishedPrice,
    tier: Threshold,
}

#[derive(Deserialize)]
struct Threshold {
    size: u64,
}

impl Entry {
    fn facts(&self, provider: &str, id: &str) -> Facts {
        let known = |limit: Option<u64>| limit.filter(|&tokens| tokens > 0);
        let max_output = known(self.limit.output);
        let whole_window = known(self.limit.context).map(|window| prompt_limit(id, window, max_output));
        let reads = |kind: &str| self.modalities.as_ref().map(|all| all.input.iter().any(|input| input == kind));
        // models.dev leaves out that every OpenAI model that reads images also reads PDFs.
        let pdf = if matches!(provider, "openai" | "azure") { reads("pdf").max(reads("image")) } else { reads("pdf") };
        Facts {
            context_window: known(self.limit.input).or(whole_window),
            max_output,
            tools: self.tool_call,
            images: reads("image"),
            pdf,
            thinking: self.thinking(max_output),
            temperature: (self.temperature == Some(false)).then_some(Temperature::Never),
            price: self.cost.as_ref().and_then(|cost| cost.normal?.complete()),
            long_context: self.cost.as_ref().and_then(|cost| cost.long_context(id)),
            ..Facts::default()
        }
    }

    /// Returns `None` if the entry does not say how thinking is controlled.
    fn thinking(&self, max_output: Option<u64>) -> Option<Thinking> {
        if !self.reasoning? {
            return Some(Thinking::default());
        }
        let mut effort_names = Vec::new();
        let mut budget = None;
        for option in &self.reasoning_options {
            match option {
                ReasoningOption::Effort { values } => effort_names.extend(values.iter().flatten().map(String::as_str)),
                ReasoningOption::BudgetTokens { min, max } => {
                    let tokens = |limit: &Option<i64>| limit.and_then(|limit| u32::try_from(limit).ok());
                    let highest = tokens(max).or(max_output.and_then(|limit| limit.try_into().ok()));
                    budget = Some(tokens(min).unwrap_or(0)..=highest.unwrap_or(u32::MAX));
                }
                ReasoningOption::Toggle => effort_names.push("none"),
                ReasoningOption::Other => {}
            }
        }
        let thinking = Thinking::from_effort_names(ThinkingStyle::Levels, effort_names);
        match budget {
            Some(_) if thinking.levels.is_empty() => {
                Some(Thinking { style: ThinkingStyle::Budget, budget, ..thinking })
            }
            _ if thinking.levels.is_empty() && thinking.off != Some(ThinkingOff::Disabled) => None,
            _ => Some(thinking),
        }
    }
}

impl Cost {
    fn long_context(&self, id: &str) -> Option<LongContext> {
        if let Some(lowest) = self.tiers.iter().min_by_key(|tier| tier.tier.size) {
            return LongContext::between(self.normal?, lowest.price, lowest.tier.size);
        }
        let above = if id.contains("gpt-") { 272_000 } else { 200_000 };
        LongContext::between(self.normal?, self.context_over_200k?, above)
    }
}
