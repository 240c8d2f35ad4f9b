//! The model's replies. The providers of the chat format each put reasoning in fields of their own, and Vantage must send
//! back only what that provider takes, so each gets a reply in its own form.

use serde_json::{Value, json};

use crate::support::provider::{Request, Turn};

const THOUGHT: &str = "A thought.";
const MODELS_THAT_DO_NOT_REASON: &[&str] = &["gpt-4.1", "codestral-latest"];

/// Returns a reply with reasoning, text and `call`, which is a tool's name and its arguments.
pub fn reply(request: &Request, call: Option<(&str, &Value)>) -> Turn {
    let text = if call.is_some() { "I will look." } else { "Done." };
    if !request.path.ends_with("/chat/completions") {
        let turn =
            call.into_iter().fold(Turn::text(text), |turn, (name, arguments)| turn.and_call(name, arguments.clone()));
        return if reasons(&request.body) { turn.reasoning(THOUGHT) } else { turn };
    }

    let mut deltas: Vec<_> = reasons(&request.body).then(|| reasoning_delta(request)).into_iter().collect();
    deltas.push(json!({"content": text}));
    deltas.extend(call.map(|(name, arguments)| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"tool_calls": [{"index": 0, "id": "a1b2c3d4e", "type": "function", "function": function}]})
    }));
    let mut choices: Vec<_> = deltas.into_iter().map(|delta| json!({"index": 0, "delta": delta})).collect();
    choices.push(json!({"index": 0, "delta": {}, "finish_reason": if call.is_some() { "tool_calls" } else { "stop" }}));
    let event =
        |choice| format!("data: {}\n\n", json!({"id": "1", "model": request.body["model"], "choices": [choice]}));
    Turn::raw(&(choices.into_iter().map(event).collect::<String>() + "data: [DONE]\n\n"))
}

fn reasons(body: &Value) -> bool {
    let is_off = body["thinking"]["type"] == "disabled"
        || body["reasoning"]["effort"] == "none"
        || body["reasoning"]["enabled"] == false
        || body["reasoning_effort"] == "none";
    !is_off && !MODELS_THAT_DO_NOT_REASON.iter().any(|model| body["model"] == *model)
}

fn reasoning_delta(request: &Request) -> Value {
    let is_for = |provider: &str| request.path.split('/').nth(1).unwrap().contains(provider);
    if is_for("openrouter") {
        let detail = json!({"type": "reasoning.text", "text": THOUGHT, "signature": "c2lnbg==", "index": 0});
        json!({"reasoning": THOUGHT, "reasoning_details": [detail]})
    } else if is_for("groq") {
        json!({"reasoning": THOUGHT})
    } else if is_for("mistral") {
        json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]})
    } else if is_for("copilot") {
        json!({"reasoning_text": THOUGHT, "reasoning_opaque": "c2lnbg=="})
    } else {
        json!({"reasoning_content": THOUGHT})
    }
}
