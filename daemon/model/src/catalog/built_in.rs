//! The catalogue in `models.toml`, and the choice of a known model to stand in for an unknown one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::Deserialize;

use super::model_id::ModelId;
use crate::facts::Facts;
use crate::price::{PriceSource, PublishedPrice};

pub(super) static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(BuiltIn::parse);

pub(super) struct BuiltIn {
    /// The day from which its prices hold.
    pub date: Timestamp,
    /// The ids of the models that a ChatGPT subscription offers.
    pub chatgpt: Vec<String>,
    models: Vec<KnownModel>,
}

struct KnownModel {
    maker: String,
    name: String,
    id: ModelId,
    status: Status,
    facts: Facts,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    #[default]
    Current,
    Retired,
    Embedding,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    date: Timestamp,
    chatgpt: Vec<String>,
    makers: BTreeMap<String, Maker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Maker {
    facts: Facts,
    groups: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Group {
    status: Status,
    facts: Facts,
    models: BTreeMap<String, PublishedPrice>,
}

impl BuiltIn {
    /// Returns the facts of this very model.
    pub fn find(&self, makers: &[&str], id: &ModelId) -> Option<Facts> {
        self.made_by(makers).find(|known| known.id == *id).map(|known| known.facts.clone())
    }

    /// Guesses the facts of an unknown model from its family.
    ///
    /// The limits and the request options are those of the family's newest model. A model with a higher version than
    /// the unknown one is never used, because an old model would refuse a new one's options. The price is that of the
    /// newest model of the same variant, such as `haiku`. For a new variant it is the highest price of the newest
    /// version, so that a spending cap stops a run early rather than late.
    pub fn guess(&self, makers: &[&str], id: &ModelId) -> Option<Facts> {
        if id.variant.iter().any(|word| word.starts_with("embed")) {
            return None;
        }
        let is_not_newer =
            |known: &KnownModel| id.version.is_none() || known.id.version.is_some() && known.id.version <= id.version;
        let family = self.made_by(makers).filter(|known| known.id.family == id.family);
        let relatives: Vec<_> =
            family.filter(|known| known.status != Status::Embedding && is_not_newer(known)).collect();
        let shared = |known: &KnownModel| id.shared_words(&known.id);
        let tie_break = |known: &KnownModel| {
            let cents = known.facts.price.map(|price| (price.output * 100.0) as u64);
            (Reverse(known.id.variant.len()), cents)
        };
        let newest = relatives.iter().max_by_key(|known| (known.id.version, shared(known), tie_break(known)))?;
        let closest = relatives.iter().max_by_key(|known| (shared(known), known.id.version, tie_break(known)))?;
        // An id with no version, such as `mistral-medium-2604`, may be an alias of any age. Only its variant is known.
        let base = if id.version.is_some() { newest } else { closest };
        Some(Facts {
            price: closest.facts.price,
            long_context: closest.facts.long_context,
            price_source: PriceSource::Estimate(closest.name.clone()),
            // A guess must not keep the user from attaching a file.
            images: base.facts.images.filter(|&reads| reads),
            pdf: base.facts.pdf.filter(|&reads| reads),
            ..base.facts.clone()
        })
    }

    /// Returns the ids of the makers' current chat models.
    pub fn current_ids(&self, makers: &[&str]) -> Vec<String> {
        self.made_by(makers).filter(|known| known.status == Status::Current).map(|known| known.name.clone()).collect()
    }

    fn made_by(&self, makers: &[&str]) -> impl Iterator<Item = &KnownModel> {
        self.models.iter().filter(|known| makers.contains(&&*known.maker))
    }

    fn parse() -> Self {
        let file: File = toml::from_str(include_str!("models.toml")).expect("the tests parse models.toml");
        let mut models = Vec::new();
        for (maker_name, maker) in file.makers {
            for group in maker.groups {
                let facts = group.facts.or(maker.facts.clone());
                models.extend(group.models.into_iter().map(|(name, price)| KnownModel {
                    maker: maker_name.clone(),
                    id: ModelId::parse(&name),
                    name,
                    status: group.status,
                    facts: Facts { price: price.complete(), ..facts.clone() },
                }));
            }
        }
        Self { date: file.date, chatgpt: file.chatgpt, models }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::ROWS;

    #[test]
    fn every_default_model_is_current_and_takes_tools() {
        for (row, model) in ROWS.iter().filter_map(|row| Some((row, row.default_model?))) {
            let known = BUILT_IN.made_by(row.makers).find(|known| known.id == ModelId::parse(model));
            let is_usable = |known: &KnownModel| known.status == Status::Current && known.facts.tools == Some(true);
            assert!(known.is_some_and(is_usable), "{}/{model}", row.name);
        }
    }

    #[test]
    fn no_two_models_have_the_same_id() {
        for known in &BUILT_IN.models {
            assert_eq!(BUILT_IN.models.iter().filter(|other| other.id == known.id).count(), 1, "{}", known.name);
        }
    }

    #[test]
    fn an_unknown_model_is_priced_like_its_closest_relative() {
        for (unknown, expected) in [
            ("claude-sonnet-7", Some("claude-sonnet-5-6")),
            ("claude-haiku-6-1", Some("claude-haiku-5-5")),
            ("claude-ballad-6", Some("claude-opus-5-6")),
            ("gpt-7-luna", Some("gpt-6-luna")),
            ("gpt-7", Some("gpt-6.3-astra")),
            ("gpt-5.1-codex", Some("gpt-5.1")),
            ("gemini-5-neon-preview", Some("gemini-4-neon")),
            ("claude-3-5-sonnet-20241022", None),
            ("gemini-embedding-9", None),
            ("gpt-oss-120b", None),
        ] {
            let facts = BUILT_IN.guess(&["anthropic", "openai", "google"], &ModelId::parse(unknown));
            assert_eq!(facts.as_ref().and_then(Facts::price_estimated_from), expected, "{unknown}");
        }
    }
}
