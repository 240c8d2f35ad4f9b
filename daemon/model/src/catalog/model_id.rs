//! Reads a model's family, version and variant from its id.

use vantage_config::EditTool;

/// Words in an id that say nothing about which model it is.
const FILLER_WORDS: &[&str] = &["latest", "preview", "v"];

/// One model has the same `ModelId` however a provider spells it. For example, `claude-haiku-4-5-20251001`,
/// `anthropic/claude-haiku-4.5` and `us.anthropic.claude-haiku-4-5-20251001-v1:0` are equal.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ModelId {
    /// The first word of the id, such as `claude`, `gpt` or `gpt-oss`.
    pub family: String,
    /// The major and the minor version.
    pub version: Option<(u32, u32)>,
    /// The other words, such as `sonnet` or `mini`.
    pub variant: Vec<String>,
}

impl ModelId {
    pub fn parse(id: &str) -> Self {
        let name = bare_name(id);
        let mut parts = name.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(split_at_digits).peekable();
        let mut parsed = Self { family: parts.next().unwrap_or_default().into(), ..Self::default() };
        if parsed.family == "gpt" && parts.next_if_eq(&"oss").is_some() {
            parsed.family = "gpt-oss".into();
        }
        while let Some(part) = parts.next() {
            match version_number(part) {
                Some(major) if parsed.version.is_none() => {
                    let minor = parts.next_if(|part| version_number(part).is_some()).and_then(version_number);
                    parsed.version = Some((major, minor.unwrap_or(0)));
                }
                _ if FILLER_WORDS.contains(&part) => {}
                _ => parsed.variant.push(part.into()),
            }
        }
        parsed
    }

    /// OpenAI's GPT, Codex and o-series models are trained on `apply_patch`. The open `gpt-oss` models get `edit`,
    /// because their servers take only JSON tools and often fail to parse a patch inside a JSON string.
    pub fn default_edit_tool(&self) -> EditTool {
        match &*self.family {
            "gpt" | "chatgpt" | "codex" => EditTool::ApplyPatch,
            "o" if self.version.is_some() => EditTool::ApplyPatch,
            _ => EditTool::Edit,
        }
    }

    pub fn shared_words(&self, other: &Self) -> usize {
        self.variant.iter().filter(|word| other.variant.contains(word)).count()
    }
}

/// Removes the date of a snapshot, such as `-20251001` or `-2024-08-06`, and all that follows the date.
pub(super) fn without_date(id: &str) -> &str {
    let starts_with_year = |rest: &str| matches!(rest.bytes().take_while(u8::is_ascii_digit).count(), 4 | 8);
    let date = id.match_indices("-20").find(|&(dash, _)| starts_with_year(&id[dash + 1..]));
    date.map_or(id, |(dash, _)| &id[..dash])
}

/// Removes what gateways and cloud platforms put around the maker's own id.
fn bare_name(id: &str) -> String {
    let id = id.to_lowercase();
    // The id of a fine-tuned OpenAI model starts with its base model.
    let id = id.strip_prefix("ft:").unwrap_or(&id);
    let mut name = id.rsplit('/').next().unwrap_or(id);
    name = name.split([':', '@']).next().unwrap_or(name);
    // Bedrock adds a region and the maker in front, and a revision behind.
    for maker in ["anthropic.", "openai."] {
        name = name.rsplit(maker).next().unwrap_or(name);
    }
    name = name.strip_suffix("-v1").unwrap_or(name);
    // Some gateways put their own name in front, as in `databricks-gpt-5`.
    if let Some((gateway, rest)) = name.split_once('-')
        && gateway.chars().all(|c| c.is_ascii_alphabetic())
        && (rest.starts_with("gpt-") || rest.starts_with("claude-"))
    {
        name = rest;
    }
    // Older Azure deployment names have no dots.
    without_date(name).replace("gpt-35", "gpt-3.5").replace("gpt-41", "gpt-4.1")
}

/// Splits `o3` and `4o` in two. A size such as `27b` stays whole.
fn split_at_digits(word: &str) -> impl Iterator<Item = &str> {
    let starts_with_digit = word.starts_with(|c: char| c.is_ascii_digit());
    let boundary = word.find(|c: char| c.is_ascii_digit() != starts_with_digit).filter(|&at| &word[at..] != "b");
    let (first, second) = word.split_at(boundary.unwrap_or(word.len()));
    [first, second].into_iter().filter(|part| !part.is_empty())
}

/// A longer number is a date or a serial number.
fn version_number(part: &str) -> Option<u32> {
    part.parse().ok().filter(|_| part.len() <= 2)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_spelling_of_a_model_is_the_same_id() {
        for (spelling, plain) in [
            ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
            ("anthropic/Claude-Haiku-4.5:batch", "claude-haiku-4-5"),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
            ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
            ("claude-sonnet-4-0", "claude-sonnet-4"),
            ("gpt-4o-2024-08-06", "gpt-4o"),
            ("databricks-gpt-5-4", "gpt-5.4"),
            ("gpt-35-turbo", "gpt-3.5-turbo"),
        ] {
            assert_eq!(ModelId::parse(spelling), ModelId::parse(plain));
        }
        assert_ne!(ModelId::parse("gpt-oss-20b"), ModelId::parse("gpt-oss-120b"));
        assert_ne!(ModelId::parse("gpt-4o"), ModelId::parse("gpt-4"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_gateways_prefix_changes_no_id(id in "[a-eé0-9.:@/-]{0,24}") {
            prop_assert_eq!(ModelId::parse(&format!("gateway/{id}")), ModelId::parse(&id));
        }
    }
}
