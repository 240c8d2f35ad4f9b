//! Resolves `/server:prompt` at the start of a prompt, and `@server:uri` anywhere in a prompt. The server's text is
//! attached as context. Inside the prompt, it could be mistaken for an `/action` that the user typed.

use std::collections::BTreeSet;

use rmcp::model::JsonObject;
use vantage_agent::fenced;
use vantage_instructions::mentions;
use vantage_protocol::{Block, ErrorCode, Problem};

use crate::catalog::{Argument, PromptEntry};
use crate::report;
use crate::server::ServersByName;

const MAX_RESOURCES: usize = 20;
const RESOURCE_BYTES: usize = 1 << 20;

pub fn may_have_any(prompt: &str) -> bool {
    prompt.contains(':') && (prompt.contains('@') || start(prompt).starts_with('/'))
}

pub async fn resolve(prompt: &str, servers_by_name: &ServersByName) -> Result<Vec<Block>, Problem> {
    let mut blocks = Vec::new();
    for (name, declared) in servers_by_name {
        let uris = uris(prompt, name);
        if uris.len() > MAX_RESOURCES {
            return Err(ErrorCode::TooLarge
                .because(format!("A prompt can mention at most {MAX_RESOURCES} resources of {name}.")));
        }
        for uri in uris {
            let content = report::usable(name, declared)?.resource(uri).await?;
            if content.text.len() > RESOURCE_BYTES {
                return Err(
                    ErrorCode::TooLarge.because(format!("{uri} is over the limit of 1 MiB for a resource's text."))
                );
            }
            let frame = |text: &str| format!("Attached, @{name}:{uri}:\n{}", fenced("", text));
            blocks.extend(content.into_blocks(format!("{name}:{uri}"), frame));
        }
        if let Some(rest) = start(prompt).strip_prefix(&format!("/{name}:")) {
            let server = report::usable(name, declared)?;
            let catalog = server.live_catalog().await?;
            let (entry, arguments) =
                invocation(name, rest, &catalog.prompts).map_err(|error| ErrorCode::InvalidRequest.because(error))?;
            let label = format!("/{name}:{}", entry.name);
            let frame = |text: &str| format!("The user's {label} below stands for this prompt:\n\n{text}");
            blocks.extend(server.prompt(&entry.name, arguments).await?.into_blocks(label.clone(), frame));
        }
    }
    Ok(blocks)
}

fn start(prompt: &str) -> &str {
    prompt.trim_start_matches('\u{feff}').trim_start()
}

/// Returns the URIs of the server's resources that the prompt mentions outside code.
fn uris<'p>(prompt: &'p str, server: &str) -> BTreeSet<&'p str> {
    let uris = mentions::in_prose(prompt).filter_map(|mention| mention.word().strip_prefix(server)?.strip_prefix(':'));
    uris.filter(|uri| uri.contains(':')).collect()
}

fn invocation<'c>(
    server: &str,
    typed: &str,
    prompts: &'c [PromptEntry],
) -> Result<(&'c PromptEntry, JsonObject), String> {
    let after = |entry: &PromptEntry| {
        typed.strip_prefix(&entry.name).filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
    };
    // The prompts are sorted, so the last match is the longest.
    let Some((entry, rest)) = prompts.iter().rev().find_map(|entry| Some((entry, after(entry)?))) else {
        let known: Vec<_> = prompts.iter().map(|entry| &*entry.name).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        return Err(format!("The MCP server {server} has no prompt `{}`. It has: {known}.", word(typed).0));
    };
    let given = arguments(rest, &entry.arguments);
    match entry.arguments.iter().find(|argument| argument.is_required && !given.contains_key(&argument.name)) {
        Some(missing) => Err(format!("The prompt needs `{}`: /{server}:{}", missing.name, entry.usage())),
        None => Ok((entry, given)),
    }
}

/// Parses named (`name=value`) and positional arguments. The last argument takes the rest of the text, unless it is
/// quoted.
fn arguments(mut rest: &str, declared: &[Argument]) -> JsonObject {
    let mut given = JsonObject::new();
    loop {
        rest = rest.trim();
        let open: Vec<_> =
            declared.iter().map(|argument| &argument.name).filter(|name| !given.contains_key(*name)).collect();
        let named = open.iter().find_map(|name| Some((*name, rest.strip_prefix(*name)?.strip_prefix('=')?)));
        let Some((name, text)) = named.or(open.first().filter(|_| !rest.is_empty()).map(|name| (*name, rest))) else {
            return given;
        };
        let (value, after) = quoted(text).unwrap_or(if open.len() == 1 { (text, "") } else { word(text) });
        given.insert(name.clone(), value.into());
        rest = after;
    }
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote))
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> serde_json::Value {
        arguments(text, &["city", "note"].map(|name| Argument { name: name.into(), is_required: false })).into()
    }

    #[test]
    fn arguments_go_by_place_or_by_name() {
        for (text, expected) in [
            ("", json!({})),
            (" Oslo it's cold\n x=1 ", json!({ "city": "Oslo", "note": "it's cold\n x=1" })),
            ("\"New York\" 'a b' more", json!({ "city": "New York", "note": "a b" })),
            ("note='é 漢' San José", json!({ "city": "San José", "note": "é 漢" })),
            ("note=hi", json!({ "note": "hi" })),
        ] {
            assert_eq!(parsed(text), expected);
        }
    }

    #[test]
    fn only_a_uri_in_prose_is_a_mention() {
        let prompt = "See (@a:x://1), @a:x://2. me@a:x://3 @ab:x://4 @a:word `@a:x://5`\n```\n@a:x://6\n```\n@a:x://1";
        assert_eq!(uris(prompt, "a"), ["x://1", "x://2"].into());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_values_arrive_as_they_are(city in "[a=' é\n]{0,8}", note in "[a=' é\n]{0,8}") {
            let expected = json!({ "city": city, "note": note });
            prop_assert_eq!(&parsed(&format!("\"{city}\" \"{note}\"")), &expected);
            prop_assert_eq!(&parsed(&format!("note=\"{note}\" city=\"{city}\"")), &expected);
        }
    }
}
