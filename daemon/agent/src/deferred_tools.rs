//! Tools that the model loads on demand, because there are too many to send with every request.
//!
//! Two small tools take their place. One finds tools and returns their schemas as its result, and the other calls a tool
//! by name. The list of tools in a request therefore never changes, and the provider's prompt cache stays valid.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use vantage_policy::{Effect, mcp_server_of};
use vantage_protocol::{AssistantMessage, Block};

use crate::request::size;
use crate::{Instruction, Plan, RunContext, Tool, ToolError};

const SEARCH: &str = "tool_search";
const CALL: &str = "tool_call";
/// MCP tools are deferred when they take more than this share of the context window.
const WINDOW_SHARE: f64 = 0.1;
/// The context window, in tokens, that is assumed when the model's window is unknown.
const ASSUMED_WINDOW: u64 = 128_000;
/// The two replacement tools and their instructions take about this many bytes, so deferring less gains nothing.
const LEAST_WORTH_DEFERRING: usize = 1500;
/// The list of names may take this share of the context window.
const LISTING_SHARE: f64 = 0.02;
const MATCH_LIMIT: usize = 5;
/// A word of the query counts this many times as much in a tool's name as in its description.
const NAME_WEIGHT: f64 = 3.0;

#[derive(Clone, Default)]
pub struct DeferredTools(Arc<[Arc<Tool>]>);

#[derive(Deserialize, JsonSchema)]
struct SearchArguments {
    /// Exact tool names, or words for what you need to do
    query: String,
}

impl DeferredTools {
    /// Takes the tools that must be deferred out of `tools`, and puts the two replacement tools in.
    pub fn take_from(tools: &mut Vec<Arc<Tool>>, run_context: &RunContext) -> Self {
        // An outside agent connects to the MCP servers itself.
        let Some(model) = run_context.model.as_model() else { return Self::default() };
        let is_mcp = |tool: &Arc<Tool>| mcp_server_of(tool.name()).is_some();
        let mcp_size: usize = tools.iter().filter(|tool| is_mcp(tool)).map(|tool| tool.size).sum();
        let tool_limit = model.tool_limit().unwrap_or(usize::MAX);
        let size_limit = size::share(window(run_context), WINDOW_SHARE).max(LEAST_WORTH_DEFERRING);
        if mcp_size <= size_limit && tools.len() <= tool_limit {
            return Self::default();
        }
        let is_replaced = |tool: &mut Arc<Tool>| is_mcp(tool) || [SEARCH, CALL].contains(&tool.name());
        let mut deferred: Vec<_> = tools.extract_if(.., is_replaced).collect();
        // The user's tools come last, and they alone may exceed the provider's limit.
        deferred.extend(tools.drain(tools.len().min(tool_limit - 2)..));
        let deferred = Self(deferred.into());
        tools.extend([deferred.search_tool(), deferred.call_tool()].map(Arc::new));
        deferred
    }

    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.0
    }

    fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.0.iter().find(|tool| tool.name() == name)
    }

    /// Tells the model which tools there are. It names as many as there is room for.
    pub fn listing(&self, run_context: &RunContext) -> Option<Instruction> {
        if self.0.is_empty() {
            return None;
        }
        let same_server = |one: &Arc<Tool>, next: &Arc<Tool>| mcp_server_of(one.name()) == mcp_server_of(next.name());
        let servers: Vec<_> = self.0.chunk_by(same_server).collect();
        let room = size::share(window(run_context), LISTING_SHARE) / servers.len();
        let lines: Vec<_> = servers.iter().map(|tools| names_within(tools, room)).collect();
        let text = format!("Load one with `{SEARCH}`, and then call it with `{CALL}`.\n{}", lines.join("\n"));
        Some(Instruction { heading: "More tools".into(), text, needs: Some(SEARCH) })
    }

    /// Replaces each call of `tool_call` with the call that it stands for, so that rules and approvals see the real tool.
    pub fn unwrap_calls(&self, mut message: AssistantMessage) -> AssistantMessage {
        for block in &mut message.content {
            if let Block::ToolCall(call) = block
                && call.name == CALL
                && let Ok(inner) = self.inner_call(&call.arguments)
            {
                (call.name, call.arguments) = inner;
            }
        }
        message
    }

    fn inner_call(&self, outer: &Map<String, Value>) -> Result<(String, Map<String, Value>), ToolError> {
        let name = outer.get("name").and_then(Value::as_str).unwrap_or_default();
        if self.get(name).is_none() {
            return Err(ToolError(format!(
                "`{name}` is not a tool to load. Give as `name` one that `{SEARCH}` returned. Call any other tool directly."
            )));
        }
        if let Some(stray) = outer.keys().find(|key| !["name", "arguments"].contains(&key.as_str())) {
            return Err(ToolError(format!("Put `{stray}` and the tool's other arguments inside `arguments`.")));
        }
        let arguments = match outer.get("arguments") {
            None | Some(Value::Null) => Some(Map::new()),
            Some(Value::String(json)) => serde_json::from_str(json).ok(),
            Some(other) => other.as_object().cloned(),
        };
        let arguments = arguments.ok_or_else(|| ToolError("`arguments` must be a JSON object.".into()))?;
        Ok((name.into(), arguments))
    }

    /// Only a call that `unwrap_calls` cannot unwrap reaches this tool, so all that it does is explain why.
    fn call_tool(&self) -> Tool {
        // Some providers force an object with no listed properties to be empty, so the arguments travel as a string.
        let parameters = json!({
            "type": "object",
            "properties": {
                "name": { "type": "string" },
                "arguments": { "type": "string", "description": "A JSON object that follows the tool's schema" },
            },
            "required": ["name", "arguments"],
        });
        let deferred = self.clone();
        Tool::with_schema(CALL, "Call a tool that you loaded with `tool_search`.", parameters, move |outer, _| {
            let (name, _) = deferred.inner_call(outer)?;
            Err(ToolError(format!("Call `{name}` directly.")))
        })
    }

    fn search_tool(&self) -> Tool {
        let deferred = self.clone();
        let description = "Find more tools, such as those of MCP servers, and load their schemas.";
        Tool::new(SEARCH, description, move |SearchArguments { query }, context| {
            let deferred = deferred.clone();
            Ok(Plan::new(format!("{SEARCH} {query}"), Effect::Read, async move {
                Ok(vantage_workspace::blocking(move || deferred.describe_matches(&query, context.output_limit)).await)
            }))
        })
    }

    fn describe_matches(&self, query: &str, limit: usize) -> String {
        let mut text = String::new();
        let mut left_out = Vec::new();
        for tool in self.matches(query) {
            let spec = tool.spec();
            if text.is_empty() || text.len() + tool.size <= limit {
                text += &format!("{}: {}\nSchema: {}\n\n", spec.name, spec.description, spec.parameters);
            } else {
                left_out.push(tool.name());
            }
        }
        if text.is_empty() {
            return format!(
                "No tool matches. Try other words, or a name from this list: {}",
                names_within(&self.0, limit / 4)
            );
        }
        if text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            text += "\n[The rest of this schema is too long for your context window.]\n";
        }
        if !left_out.is_empty() {
            text += &format!("These match too, and can be loaded by name: {}\n", left_out.join(", "));
        }
        text + &format!("To use one, call `{CALL}` with its name and arguments.")
    }

    /// Returns the tools that the query names, or else the best matches for its words. A rare word counts for more.
    fn matches(&self, query: &str) -> Vec<&Arc<Tool>> {
        let names = query.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let named: Vec<_> = names.filter_map(|name| self.get(name)).collect();
        if !named.is_empty() {
            return named;
        }
        let lowercase = |tool: &Arc<Tool>| (tool.name().to_lowercase(), tool.spec().description.to_lowercase());
        let texts: Vec<_> = self.0.iter().map(lowercase).collect();
        let mut scores = vec![0.0; texts.len()];
        for word in query.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1) {
            let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
            let weight = |(name, description): &(String, String)| {
                NAME_WEIGHT * f64::from(name.contains(stem)) + f64::from(description.contains(stem))
            };
            let weights: Vec<_> = texts.iter().map(weight).collect();
            let found_in = weights.iter().filter(|weight| **weight > 0.0).count().max(1);
            let rarity = (1.0 + texts.len() as f64 / found_in as f64).ln();
            scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
        }
        let mut ranked: Vec<_> = self.0.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
        ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        ranked.into_iter().take(MATCH_LIMIT).map(|(tool, _)| tool).collect()
    }
}

/// Returns the size of the context window in bytes.
fn window(run_context: &RunContext) -> usize {
    size::bytes(run_context.model.context_window().unwrap_or(ASSUMED_WINDOW))
}

/// Lists the first name, and as many more as fit in `room` bytes.
fn names_within(tools: &[Arc<Tool>], room: usize) -> String {
    let mut text = String::new();
    for (index, tool) in tools.iter().enumerate() {
        if index > 0 && text.len() + tool.name().len() > room {
            return format!("{text} and {} more", tools.len() - index);
        }
        text.extend([if index > 0 { ", " } else { "" }, tool.name()]);
    }
    text
}
