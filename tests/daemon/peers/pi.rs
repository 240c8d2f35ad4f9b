//! Compares the follow-up after a tool call with what Pi sends for the same model and options.
//!
//! Each request is reduced to an outline: its path, headers, parameters, and the fields that its history and tools use.
//! Every line that only one side has must be listed with its reason in `pi_differences.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use globset::Glob;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::providers::{KEY, Providers, chatgpt_token};
use super::{FOLDER, place_script};
use crate::support::provider::Request;
use crate::support::within;

/// Pi has no built-in models for these providers.
const LOCAL: &[&str] = &["ollama/", "llamacpp/", "lmstudio/"];
/// These headers describe the client or the connection.
const IGNORED_HEADERS: &[&str] =
    &["accept", "connection", "content-", "host", "sec-fetch", "user-agent", "x-stainless"];
const HEADERS_WITH_FIXED_VALUES: &[&str] = &["anthropic-beta", "anthropic-version", "openai-beta", "x-initiator"];
/// These fields hold the conversation and the tools. Their texts differ by design, so only their structure is compared.
const CONTENT: &[&str] = &["messages", "input", "contents", "system", "systemInstruction", "instructions", "tools"];
/// Fields of the conversation that hold a schema or a call's data.
const OPAQUE: &[&str] = &["parameters", "input_schema", "parametersJsonSchema", "input", "args", "format"];
const SESSION_FIELDS: &[&str] = &["prompt_cache_key", "session_id"];

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn requests_differ_from_pis_only_where_a_reason_is_listed() {
    let providers = Providers::start().await;
    let mut pi = Pi::start(&providers);
    let mut found = Vec::new();
    for model in providers.models.iter().filter(|model| !LOCAL.iter().any(|local| model.starts_with(local))) {
        for options in [
            json!({"reasoning": "off", "temperature": 0.5}),
            json!({"reasoning": "minimal"}),
            json!({"reasoning": "high", "temperature": 0.5}),
            json!({"reasoning": "max"}),
        ] {
            let case = format!("{model} {}", options["reasoning"].as_str().unwrap());
            let theirs = pi.follow_up(&providers, model, options.clone()).await;
            let ours = providers.chat(model, options).await.pop().unwrap();
            found.extend(differences(&ours, &theirs).into_iter().map(|line| (case.clone(), line)));
        }
    }
    let (unexplained, unused) = explain(&found);
    let describe = |(line, cases): (&str, Vec<&str>)| format!("{line}\n    {}\n", cases.join(", "));
    let unexplained: String = unexplained.into_iter().map(describe).collect();
    assert!(
        unexplained.is_empty() && unused.is_empty(),
        "Only Vantage (+) or only Pi (-) sends these, and no reason is listed:\n{unexplained}\n\
         These are listed, but no longer differ: {unused:#?}"
    );
}

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn the_comparison_finds_a_new_parameter_and_a_changed_value() {
    let providers = Providers::start().await;
    let model = "openai/gpt-5.6-terra";
    let theirs = Pi::start(&providers).follow_up(&providers, model, json!({"reasoning": "high"})).await;
    let ours = providers.chat(model, json!({"reasoning": "low", "top_logprobs": 7})).await.pop().unwrap();
    let found: Vec<_> = differences(&ours, &theirs).into_iter().map(|line| (format!("{model} high"), line)).collect();
    let unexplained: Vec<_> = explain(&found).0.into_keys().collect();
    assert_eq!(unexplained, ["+ reasoning.effort = low", "+ top_logprobs = 7", "- reasoning.effort = high"]);
}

struct Pi {
    process: Child,
    outcomes: Lines<BufReader<ChildStdout>>,
}

impl Pi {
    fn start(providers: &Providers) -> Self {
        let mut node = providers.sandbox.command("node");
        node.arg(place_script(&providers.sandbox, "pi_chat.mjs")).stdin(Stdio::piped()).stderr(Stdio::inherit());
        let mut process = node.spawn().unwrap();
        Self { outcomes: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    async fn follow_up(&mut self, providers: &Providers, model: &str, mut order: Value) -> Request {
        let (provider, id) = model.split_once('/').unwrap();
        order["url"] = providers.sandbox.provider.url().into();
        order["provider"] = provider.into();
        order["id"] = id.into();
        order["apiKey"] = if provider == "openai-codex" { chatgpt_token() } else { KEY.into() }.into();
        providers.play_model("read", json!({"path": "a.py"}));
        self.process.stdin.as_mut().unwrap().write_all(format!("{order}\n").as_bytes()).await.unwrap();
        let outcome = within("Pi's chat", self.outcomes.next_line()).await.unwrap();
        assert_eq!(outcome.as_deref(), Some("ok"), "{model}");
        providers.sandbox.provider.requests().pop().unwrap()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Intended {
    /// A glob for `provider/model reasoning`.
    cases: String,
    /// Globs for the lines that differ.
    lines: Vec<String>,
    reason: String,
}

/// Returns the lines that no entry explains, with their cases, and the listed lines that explain nothing.
fn explain(found: &[(String, String)]) -> (BTreeMap<&str, Vec<&str>>, Vec<String>) {
    let file = std::fs::read_to_string(format!("{FOLDER}/pi_differences.toml")).unwrap();
    let listed: BTreeMap<String, Vec<Intended>> = toml::from_str(&file).unwrap();
    let glob = |pattern: &str| Glob::new(pattern).unwrap().compile_matcher();
    let mut explained = BTreeSet::new();
    let mut unused = Vec::new();
    for intended in listed.values().flatten() {
        let cases = glob(&intended.cases);
        for pattern in &intended.lines {
            let lines = glob(pattern);
            let matches: Vec<_> =
                found.iter().filter(|(case, line)| cases.is_match(case) && lines.is_match(line)).collect();
            unused.extend(matches.is_empty().then(|| format!("{pattern} ({})", intended.reason)));
            explained.extend(matches);
        }
    }
    let mut unexplained = BTreeMap::<_, Vec<_>>::new();
    for (case, line) in found.iter().filter(|difference| !explained.contains(difference)) {
        unexplained.entry(&**line).or_default().push(&**case);
    }
    (unexplained, unused)
}

/// Marks a line that only Vantage has with `+`, and a line that only Pi has with `-`.
fn differences(ours: &Request, theirs: &Request) -> Vec<String> {
    let ours = outline(ours);
    let theirs = outline(theirs);
    let added = ours.difference(&theirs).map(|line| format!("+ {line}"));
    added.chain(theirs.difference(&ours).map(|line| format!("- {line}"))).collect()
}

fn outline(request: &Request) -> BTreeSet<String> {
    // The first segment stands for the host.
    let (_, route) = request.path[1..].split_once('/').unwrap();
    let (path, query) = route.split_once('?').unwrap_or((route, ""));
    let mut lines = BTreeSet::from([format!("path /{path}")]);
    lines.extend(query.split_terminator('&').map(|pair| format!("query {pair}")));
    for (name, value) in &request.headers {
        if HEADERS_WITH_FIXED_VALUES.contains(&name.as_str()) {
            lines.extend(value.to_str().unwrap().split(',').map(|value| format!("header {name}: {}", value.trim())));
        } else if !IGNORED_HEADERS.iter().any(|ignored| name.as_str().starts_with(ignored)) {
            lines.insert(format!("header {name}"));
        }
    }
    for (key, value) in request.body.as_object().unwrap() {
        if CONTENT.contains(&&**key) || SESSION_FIELDS.contains(&&**key) {
            add_structure(key, value, &mut lines);
        } else {
            add_parameter(key, value, &mut lines);
        }
    }
    lines
}

fn add_parameter(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| add_parameter(&format!("{path}.{key}"), value, lines))
        }
        Value::Array(items) => items.iter().for_each(|item| add_parameter(path, item, lines)),
        Value::String(text) => drop(lines.insert(format!("{path} = {text}"))),
        other => drop(lines.insert(format!("{path} = {other}"))),
    }
}

/// Adds a line for each field in use, such as `messages(assistant).content(thinking).signature`.
fn add_structure(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                let kind = item["type"].as_str().filter(|kind| *kind != "message").or(item["role"].as_str());
                // A list of one text part means the same as a plain string.
                let is_text = matches!(kind, Some("text" | "input_text" | "output_text"));
                match kind {
                    _ if is_text => {
                        lines.insert(path.into());
                        lines.extend(item.get("cache_control").map(|_| format!("{path}.cache_control")));
                    }
                    // Pi puts the tools in the history, so that it can add more later.
                    Some("additional_tools") => add_structure("tools", &item["tools"], lines),
                    Some(kind) => add_structure(&format!("{path}({kind})"), item, lines),
                    None => add_structure(path, item, lines),
                }
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(key, _)| !["type", "role"].contains(&key.as_str())) {
                let path = format!("{path}.{key}");
                if OPAQUE.contains(&&**key) || key == "cache_control" {
                    lines.insert(path);
                } else {
                    add_structure(&path, value, lines);
                }
            }
        }
        Value::Bool(_) | Value::Null => drop(lines.insert(format!("{path} = {value}"))),
        Value::String(_) | Value::Number(_) => drop(lines.insert(path.into())),
    }
}
