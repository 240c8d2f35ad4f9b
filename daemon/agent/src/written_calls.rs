//! Finds tool calls that a model wrote into its answer's text, as it does when its server has no parser for them.

use serde_json::{Map, Value};

use crate::tool::names_tool;

/// Tells the model how to make the call. The second form works on any server.
pub const REMINDER: &str = "Your answer has a tool call written as text, so nothing was run. Make the call with the \
    tool-calling interface. If you cannot, answer with only <tool_call>{\"name\": \"TOOL\", \"arguments\": {}}</tool_call>. \
    If the call was only an example, say so in one sentence.";

/// What the chat templates of common models put around a call.
const MARKERS: [&str; 14] = [
    "<tool_call",
    "<toolcall",
    "<tool_use",
    "<tools>",
    "<function=",
    "<function_call",
    "<function name=",
    "invoke name=",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "to=functions.",
];
/// A longer answer is not searched for calls, so that the search takes no noticeable time.
const ANSWER_LIMIT: usize = 1 << 20;

pub type Call = (String, Map<String, Value>);

#[derive(Debug, PartialEq)]
pub enum Written {
    None,
    /// The answer clearly means these calls.
    Calls(Vec<Call>),
    /// The answer ends in something like a call. It may be an example, or its arguments cannot be read exactly.
    Doubtful,
}

/// Looks for calls in `answer`. `tools` has the names of the model's tools.
pub fn find(answer: &str, tools: &[&str]) -> Written {
    let answer = answer.trim();
    if tools.is_empty() || answer.len() > ANSWER_LIMIT {
        return Written::None;
    }
    let ending = code_at_end(answer);
    if let Some((before, code)) = ending
        && let Some(calls) = parse_calls(code, tools)
    {
        return if before.trim().is_empty() { Written::Calls(calls) } else { Written::Doubtful };
    }
    let start = first_marker(answer, tools);
    if let Some(calls) = start.and_then(|start| parse_tagged(&answer[start..], tools)) {
        return Written::Calls(calls);
    }
    let in_last_fence = || ending.map(|(_, code)| code.trim()).filter(|code| first_marker(code, tools) == Some(0));
    match start.map(|start| &answer[start..]).or_else(in_last_fence) {
        Some(call) if call.ends_with(['>', '}', ']']) && names_a_tool(call, tools) => Written::Doubtful,
        _ if ends_in_python_call(answer, tools) => Written::Doubtful,
        _ => Written::None,
    }
}

/// Splits the answer before the fenced block or the JSON that it ends in.
fn code_at_end(answer: &str) -> Option<(&str, &str)> {
    if let Some(unclosed) = answer.strip_suffix("\n```") {
        let (start, _) = lines(unclosed).filter(|(_, line)| line.starts_with("```")).last()?;
        return Some((&answer[..start], unclosed[start..].split_once('\n')?.1));
    }
    if !answer.ends_with(['}', ']']) {
        return None;
    }
    let (start, _) = prose_lines(answer).find(|(_, line)| line.starts_with(['{', '[']))?;
    Some(answer.split_at(start))
}

/// Returns where the first marker is that is not quoted as code. A tag that has a tool's name is a marker too.
fn first_marker(answer: &str, tools: &[&str]) -> Option<usize> {
    prose_lines(answer).find_map(|(start, line)| {
        let tag = line.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
        if tag.is_some_and(|name| tools.contains(&name)) {
            return Some(start);
        }
        let position = MARKERS.iter().filter_map(|marker| line.find(marker)).min()?;
        let is_quoted = line[..position].matches('`').count() % 2 == 1;
        (!is_quoted).then_some(start + position)
    })
}

/// Reads `<tool_call>JSON</tool_call>`, any number of times, with nothing after it. Servers may drop the last closing tag.
fn parse_tagged(mut text: &str, tools: &[&str]) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    while !text.is_empty() {
        let json = text.strip_prefix("<tool_call>")?;
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
        calls.push(parse_call(&values.next()?.ok()?, tools)?);
        text = json[values.byte_offset()..].trim_start().trim_start_matches("</tool_call>").trim_start();
    }
    Some(calls)
}

/// Reads one call, several in a row, or a list of them.
fn parse_calls(json: &str, tools: &[&str]) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    for value in serde_json::Deserializer::from_str(json).into_iter::<Value>() {
        let value = value.ok()?;
        let list = value.get("tool_calls").unwrap_or(&value).as_array();
        for item in list.map_or(std::slice::from_ref(&value), Vec::as_slice) {
            calls.push(parse_call(item, tools)?);
        }
    }
    (!calls.is_empty()).then_some(calls)
}

fn parse_call(value: &Value, tools: &[&str]) -> Option<Call> {
    let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
    // A tool's definition has a name and parameters too.
    if value.get("description").is_some() {
        return None;
    }
    let name = ["name", "tool", "tool_name", "function"].iter().find_map(|key| value.get(key)?.as_str())?;
    let arguments = match ["arguments", "parameters", "input", "args"].iter().find_map(|key| value.get(key))? {
        Value::String(json) => serde_json::from_str(json).ok()?,
        other => other.as_object()?.clone(),
    };
    is_tool(name, tools).then(|| (name.into(), arguments))
}

fn names_a_tool(text: &str, tools: &[&str]) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).any(|word| is_tool(word, tools))
}

/// Another agent's name for a tool counts too, as it does in a real call.
fn is_tool(name: &str, tools: &[&str]) -> bool {
    tools.iter().any(|tool| names_tool(name, tool))
}

/// Whether the answer ends in a call in Python's syntax. Llama puts such calls in a list, and Gemma in a `tool_code` fence.
fn ends_in_python_call(answer: &str, tools: &[&str]) -> bool {
    let call = match code_at_end(answer) {
        Some((before, code)) if answer[before.len()..].starts_with("```tool_code") => Some(code.trim()),
        _ => answer.strip_prefix('[').filter(|_| answer.ends_with(")]")),
    };
    let mut names = call.unwrap_or_default().split('(').take(2);
    call.is_some() && names.any(|name| is_tool(name.trim_start_matches("default_api."), tools))
}

/// Returns the lines that are outside fenced blocks, each with its offset.
fn prose_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut is_fenced = false;
    lines(text).filter(move |(_, line)| {
        is_fenced ^= line.trim_start().starts_with("```");
        !is_fenced
    })
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn another_agents_name_for_a_tool_counts() {
        let call = r#"{"name": "read_file", "arguments": {}}"#;
        for answer in [call.to_owned(), format!("<tool_call>{call}</tool_call>")] {
            assert_eq!(find(&answer, &["read"]), Written::Calls(vec![("read_file".into(), Map::new())]));
            assert_eq!(find(&answer, &["grep"]), Written::None);
        }
        assert_eq!(find("<function=Read>\n</function>", &["read"]), Written::Doubtful);
    }

    #[test]
    fn a_call_in_pythons_syntax_is_doubtful() {
        for (answer, expected) in [
            ("[read(path='a')]", Written::Doubtful),
            ("I will look.\n```tool_code\nprint(default_api.read(path='a'))\n```", Written::Doubtful),
            ("```python\nread(path='a')\n```", Written::None),
            ("[parse(path)]", Written::None),
        ] {
            assert_eq!(find(answer, &["read"]), expected, "{answer}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_tagged_call_keeps_its_arguments_exactly(
            before in "[a-z 漢.\n]{0,30}",
            content in "(</?tool_call>|```|[a{}\"\n漢]){0,12}",
        ) {
            let call = json!({ "name": "write", "arguments": { "content": content } });
            let expected = ("write".to_owned(), call["arguments"].as_object().unwrap().clone());
            let answer = format!("{before}<tool_call>\n{call}\n</tool_call>");
            prop_assert_eq!(find(&answer, &["write"]), Written::Calls(vec![expected]));
        }

        #[test]
        fn text_that_names_no_tool_has_no_call(answer in "(</?tool_call>|```|\"name\"|[a{}\\[\\]:`\n漢]){0,30}") {
            prop_assert_eq!(find(&answer, &["write"]), Written::None);
        }
    }
}
