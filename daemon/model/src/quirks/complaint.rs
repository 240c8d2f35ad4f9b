//! Finds out which part of a request a server refused. Servers share no error codes for this, so their words decide.

use std::sync::Arc;

use serde_json::Value;
use vantage_config::Options;

use super::{ReasoningEcho, RefusedParameter};
use crate::failure::RawError;
use crate::wire::{Parameters, Tool};

/// Phrases that say that a parameter is unknown or unsupported. A value that is merely out of range is the user's to correct.
const REFUSAL_PHRASES: &[&str] = &[
    "unsupported",
    "not support",
    "nt support",
    "not be supported",
    "no longer supported",
    "only supported",
    "unknown",
    "unrecognized",
    "unrecognised",
    "unexpected",
    "not permitted",
    "not allowed",
    "not available",
    "not enabled",
    "extra input",
    "extra_forbidden",
    "deprecated",
    "invalid parameter",
    "invalid argument:",
    "must be verified",
    "may only be set",
    "is allowed for this model",
    "cannot both be",
];
/// A path that starts with one of these points into the conversation or the tools, not at a parameter.
const CONTENT_FIELDS: &[&str] = &["messages", "input", "contents", "tools"];
/// Keys that are never left out as a whole. A table needs its `type`, and the other keys only group parameters.
const STRUCTURAL_KEYS: &[&str] = &["type", "tools", "options", "generationConfig"];
/// Words that servers use for a parameter, and the parameter's name, both simplified.
const SYNONYMS: &[(&str, &str)] = &[("thinking", "think"), ("anthropicbeta", "blockbinding"), ("summaries", "summary")];

/// A server's error message about the form of a request.
pub(crate) struct Complaint {
    /// The message in lower case, without quotation marks.
    text: String,
    /// The status blames the request. A temporary server error must not remove a parameter permanently.
    blames_request: bool,
}

impl Complaint {
    pub fn of(error: &RawError) -> Option<Self> {
        let RawError::Refusal { status: Some(status @ (400 | 404 | 415 | 422 | 500)), body, .. } = error else {
            return None;
        };
        let document = serde_json::from_str::<Value>(body).unwrap_or_default();
        // OpenAI names the parameter in a field of its own. It goes first, since the first name counts.
        let parameter = document["error"]["param"].as_str().unwrap_or_default();
        let text = format!("{parameter} {body}").to_lowercase().replace("\\n", " ").replace(['`', '\'', '"', '\\'], "");
        // llama.cpp refuses a parameter with status 500.
        let blames_request = matches!(status, 400 | 422) || text.contains("unsupported param");
        Some(Self { text, blames_request })
    }

    pub fn refuses_all_tools(&self) -> bool {
        self.says(&[
            "not support tool",
            "not support function",
            "support tool use",
            "tools are not supported",
            "tools is not supported",
            "tool use is not supported",
            "tool calling is not supported",
            "function calling is not",
            "requires --jinja",
            "--enable-auto-tool-choice",
        ])
    }

    pub fn refuses_media(&self) -> bool {
        const MEDIA: &[&str] = &["image", "images", "vision", "multimodal", "media", "pdf", "file", "document"];
        self.text.split(|c: char| !c.is_alphanumeric()).any(|word| MEDIA.contains(&word))
    }

    /// A signature stops being valid when the history before it changes, or when the user changes accounts.
    pub fn refuses_earlier_reasoning(&self) -> bool {
        let is_about_a_block = self.says(&["thinking block", "redacted_thinking"])
            && self.says(&["signature", "bound", "modified", "conversation", "invalid data"]);
        is_about_a_block
            || self.says(&["invalid_encrypted_content", "corrupted thought signature", "signature is not valid"])
    }

    /// Returns how reasoning should be sent back instead of as `current`, if the complaint is about that.
    pub fn reasoning_echo(&self, current: ReasoningEcho) -> Option<ReasoningEcho> {
        let is_about_echo = self.says(&["reasoning_content", "reasoning is unsupported", "].reasoning"]);
        let is_demanded = self.says(&["missing", "passed back", "required"]);
        let wanted = if is_demanded { ReasoningEcho::Always } else { ReasoningEcho::Never };
        (is_about_echo && wanted != current).then_some(wanted)
    }

    /// Returns the field inside messages or tools that the complaint names.
    pub fn nested_field(&self, parameters: &Parameters) -> Option<RefusedParameter> {
        let is_refused = self.says(REFUSAL_PHRASES) || self.says(&["invalid value", "input should be"]);
        let name = parameters.nested.iter().find(|name| self.blames_request && is_refused && self.has_word(name))?;
        Some(RefusedParameter { path: vec![(*name).into()], value: None })
    }

    /// Returns the tool that the complaint names by its index or by its name.
    pub fn tool<'a>(&self, tools: &'a [Arc<Tool>]) -> Option<&'a Arc<Tool>> {
        if !self.blames_request {
            return None;
        }
        let index_after = |list: &str| {
            self.text.match_indices(list).find_map(|(at, _)| {
                let rest = self.text[at + list.len()..].strip_prefix(['[', '.', '/', ','])?;
                rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
            })
        };
        let by_name = tools.iter().find(|tool| {
            let name = tool.name.to_lowercase();
            let is_named = |noun: &&str| self.has_word(&format!("{noun} {name}"));
            self.says(&["schema", "parameters"]) && ["function", "function:", "tool", "tool:"].iter().any(is_named)
        });
        by_name.or_else(|| tools.get(index_after("declarations").or_else(|| index_after("tools"))?))
    }

    /// Returns the optional parameter that the complaint names first.
    pub fn parameter(&self, parameters: &Parameters) -> Option<RefusedParameter> {
        if !self.blames_request || !self.says(REFUSAL_PHRASES) {
            return None;
        }
        let mut sent = Vec::new();
        list_parameters(&parameters.fields, &[], &mut sent);
        let find = |name: &str| {
            let synonym = SYNONYMS.iter().find(|(word, _)| *word == name).map_or(name, |(_, own)| own);
            let names = |path: &[String]| path.last().is_some_and(|key| [name, synonym].contains(&&*simplify(key)));
            sent.iter().find(|(path, _)| names(path))
        };
        let words = self.text.split(|c: char| !c.is_alphanumeric() && !"_-.[]".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        for (position, word) in words.iter().enumerate() {
            let keys: Vec<_> = word.split(['.', '[', ']']).map(simplify).filter(|key| !key.is_empty()).collect();
            if keys.len() > 1 && CONTENT_FIELDS.contains(&&*keys[0]) {
                return None;
            }
            // A name may be written as two words, such as "thinking level". Of a path, the innermost key counts.
            let two_words = words.get(position + 1).map(|next| simplify(word) + &simplify(next));
            if let Some((path, value)) = two_words.iter().chain(keys.iter().rev()).find_map(|name| find(name)) {
                let differs_by_session = *path == ["prompt_cache_key"];
                return Some(RefusedParameter {
                    path: path.clone(),
                    value: (!differs_by_session).then(|| (*value).clone()),
                });
            }
        }
        None
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    fn has_word(&self, word: &str) -> bool {
        let is_inside = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
        let stands_alone =
            |at: usize| !self.text[..at].ends_with(is_inside) && !self.text[at + word.len()..].starts_with(is_inside);
        self.text.match_indices(word).any(|(at, _)| stands_alone(at))
    }
}

/// Adds the path and the value of every parameter in `fields` to `all`, each table before its own keys.
fn list_parameters<'a>(fields: &'a Options, prefix: &[String], all: &mut Vec<(Vec<String>, &'a Value)>) {
    for (key, value) in fields {
        let path = [prefix, std::slice::from_ref(key)].concat();
        if !STRUCTURAL_KEYS.contains(&&**key) {
            all.push((path.clone(), value));
        }
        if let Value::Object(inner) = value {
            list_parameters(inner, &path, all);
        }
    }
}

/// Makes `topP`, `top_p` and `top-p` equal.
fn simplify(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_refused_parameter_is_found_by_its_name() {
        let fields = json!({
            "temperature": 0.5, "think": true, "max_tokens": 9, "reasoning": {"effort": "low", "summary": "auto"},
            "thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}},
            "generationConfig": {"topK": 1, "thinkingConfig": {"thinkingLevel": "LOW"}},
        });
        let parameters = Parameters { fields: serde_json::from_value(fields).unwrap(), ..Parameters::default() };
        for (body, expected) in [
            ("Unsupported parameter: 'temperature' is not supported with this model.", "temperature"),
            ("`temperature` may only be set to 1 when thinking is enabled", "temperature"),
            ("thinking.adaptive.block_binding: Extra inputs are not permitted", "thinking.block_binding"),
            (
                "Unexpected value(s) `thinking-binding-controls` for the `anthropic-beta` header",
                "thinking.block_binding",
            ),
            (
                r#"{"error":{"message":"You must be verified to see reasoning","param":"reasoning.summary"}}"#,
                "reasoning.summary",
            ),
            (r#"{"detail":[{"type":"extra_forbidden","loc":["body","max_tokens"]}]}"#, "max_tokens"),
            ("Unknown name \"top_k\" at 'generation_config': Cannot find field.", "generationConfig.topK"),
            ("Thinking level is not supported for this model.", "generationConfig.thinkingConfig.thinkingLevel"),
            ("\"gemma\" does not support thinking", "think"),
            ("invalid temperature: only 1 is allowed for this model", "temperature"),
            ("temperature must be at most 2", ""),
            ("max_tokens is too large: 9", ""),
            ("messages.1.content.0: unexpected thinking", ""),
            ("Unrecognized argument: foo", ""),
        ] {
            let error = RawError::Refusal { status: Some(400), body: body.into(), wait: None, is_permanent: false };
            let found = Complaint::of(&error).unwrap().parameter(&parameters);
            assert_eq!(found.map(|refused| refused.path.join(".")).unwrap_or_default(), expected, "{body}");
        }
    }
}
