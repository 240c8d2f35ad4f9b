//! OpenAI Responses.

use serde_json::{Value, json};

use super::format::*;
use super::{Request, tools};

pub struct Responses {
    model: String,
    /// The names of the tools that take free text.
    custom_tools: Vec<Value>,
    output: Vec<Value>,
    /// The text of the message that is being written.
    open: Option<String>,
}

impl Responses {
    pub fn new(body: &Value) -> Self {
        let custom = list(&body["tools"]).iter().filter(|tool| tool["type"] == "custom");
        let custom_tools = custom.map(|tool| tool["name"].clone()).collect();
        Self { model: text(&body["model"]).into(), custom_tools, output: Vec::new(), open: None }
    }

    fn item_event(&self, kind: &str, key: &str, value: Value) -> String {
        let (kind, index) = (format!("response.{kind}"), self.output.len());
        event(json!({"type": kind, "output_index": index, "content_index": 0, "summary_index": 0, key: value}))
    }

    fn done(&mut self, item: Value) -> String {
        let done = self.item_event("output_item.done", "item", item.clone());
        self.output.push(item);
        done
    }

    fn close_message(&mut self) -> String {
        let Some(text) = self.open.take() else { return String::new() };
        self.done(message("completed", json!([{"type": "output_text", "text": text, "annotations": []}])))
    }
}

impl Wire for Responses {
    fn check(&self, Request { body, .. }: &Request) -> Verdict {
        tools::check_openai(&body["tools"])?;
        let is_off = body["reasoning"]["effort"] == "none";
        let always_reasons = ["gpt-6.2", "gpt-6.3"].iter().any(|family| self.model.starts_with(family));
        require(!(is_off && always_reasons), "the effort 'none' is not for this model")?;
        let reasons = !is_off && ["gpt-5.6", "gpt-6"].iter().any(|family| self.model.starts_with(family));
        require(!reasons || body["temperature"].is_null(), "sampling cannot be set for this model")?;
        let input = list(&body["input"]);
        let mut pairing = Pairing::default();
        for (index, item) in input.iter().enumerate() {
            match text(&item["type"]) {
                "function_call" | "custom_tool_call" => {
                    tools::check_name(&item["name"])?;
                    pairing.call(&item["call_id"])?;
                }
                "function_call_output" | "custom_tool_call_output" => pairing.result(&item["call_id"])?,
                "reasoning" => {
                    require(item["encrypted_content"] == signature(&self.model), "reasoning cannot be decrypted")?;
                    let next = input.get(index + 1).unwrap_or(&Value::Null);
                    let followed = text(&next["type"]).ends_with("_call") || next["role"] == "assistant";
                    require(followed, "a reasoning item lacks its required following item")?;
                }
                _ if item["role"] == "user" => pairing.settled()?,
                _ => {}
            }
        }
        pairing.settled()
    }

    fn refusal(&self, message: &str) -> Value {
        json!({"error": {"message": message, "type": "scripted", "param": null, "code": null}})
    }

    fn start(&mut self) -> String {
        event(json!({"type": "response.created", "response": {"id": "resp_1", "status": "in_progress", "output": []}}))
    }

    fn reasoning(&mut self, text: &str) -> String {
        let item = json!({
            "type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": signature(&self.model),
        });
        self.item_event("output_item.added", "item", json!({"type": "reasoning", "id": "rs_1", "summary": []}))
            + &self.item_event("reasoning_summary_text.delta", "delta", text.into())
            + &self.done(item)
    }

    fn text(&mut self, text: &str) -> String {
        let added = match self.open {
            Some(_) => String::new(),
            None => self.item_event("output_item.added", "item", message("in_progress", json!([]))),
        };
        self.open.get_or_insert_default().push_str(text);
        added + &self.item_event("output_text.delta", "delta", text.into())
    }

    fn call(&mut self, Call { id, name, arguments, .. }: Call) -> String {
        // The script gives the input of a free-text tool as the argument `input`.
        let parsed = serde_json::from_str::<Value>(arguments).unwrap_or_default();
        let (kind, prefix, field, arguments) = match self.custom_tools.iter().any(|custom| custom == name) {
            true => ("custom_tool_call", "ctc", "input", parsed["input"].as_str().unwrap_or(arguments)),
            false => ("function_call", "fc", "arguments", arguments),
        };
        let item = |arguments: &str| json!({"type": kind, "id": format!("{prefix}_{id}"), "call_id": id, "name": name, field: arguments});
        self.close_message()
            + &self.item_event("output_item.added", "item", item(""))
            + &halves(arguments)
                .map(|half| self.item_event(&format!("{kind}_{field}.delta"), "delta", half.into()))
                .concat()
            + &self.done(item(arguments))
    }

    fn finish(&mut self, finish: Finish) -> String {
        let (status, details) = match finish {
            Finish::Stop | Finish::Calls => ("completed", Value::Null),
            Finish::Length => ("incomplete", json!({"reason": "max_output_tokens"})),
            Finish::Filtered => ("incomplete", json!({"reason": "content_filter"})),
        };
        let closed = self.close_message();
        let response = json!({
            "id": "resp_1", "status": status, "incomplete_details": details, "output": self.output,
            "usage": {
                "input_tokens": 100, "output_tokens": 10, "total_tokens": 110,
                "input_tokens_details": {"cached_tokens": 40}, "output_tokens_details": {"reasoning_tokens": 4},
            },
        });
        closed + &event(json!({"type": format!("response.{status}"), "response": response}))
    }

    fn error(&mut self, message: &str) -> String {
        let response =
            json!({"id": "resp_1", "status": "failed", "error": {"code": "server_error", "message": message}});
        event(json!({"type": "response.failed", "response": response}))
    }
}

fn message(status: &str, content: Value) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": content})
}
