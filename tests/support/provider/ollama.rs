//! Ollama's own `/api/chat`.

use serde_json::{Value, json};

use super::Request;
use super::format::*;

pub struct Ollama;

impl Wire for Ollama {
    fn check(&self, Request { body, .. }: &Request) -> Verdict {
        let mut pairing = Pairing::default();
        for message in list(&body["messages"]) {
            require(message["content"].is_string(), "`content` is not a string")?;
            if message["role"] == "tool" {
                pairing.result(&message["tool_call_id"])?;
                continue;
            }
            pairing.settled()?;
            for call in list(&message["tool_calls"]) {
                require(call["function"]["arguments"].is_object(), "a call's arguments are not an object")?;
                pairing.call(&call["id"])?;
            }
        }
        pairing.settled()
    }

    fn refusal(&self, message: &str) -> Value {
        json!({"error": message})
    }

    fn content_type(&self) -> &'static str {
        "application/x-ndjson"
    }

    fn reasoning(&mut self, text: &str) -> String {
        line(json!({"role": "assistant", "content": "", "thinking": text}))
    }

    fn text(&mut self, text: &str) -> String {
        line(json!({"role": "assistant", "content": text}))
    }

    fn call(&mut self, Call { index, name, arguments, .. }: Call) -> String {
        let function =
            json!({"index": index, "name": name, "arguments": serde_json::from_str::<Value>(arguments).ok()});
        line(json!({"role": "assistant", "content": "", "tool_calls": [{"function": function}]}))
    }

    fn finish(&mut self, finish: Finish) -> String {
        let last = json!({
            "message": {"role": "assistant", "content": ""}, "done": true,
            "done_reason": if finish == Finish::Length { "length" } else { "stop" },
            "prompt_eval_count": 100, "eval_count": 10,
        });
        format!("{last}\n")
    }

    fn error(&mut self, message: &str) -> String {
        format!("{}\n", self.refusal(message))
    }
}

fn line(message: Value) -> String {
    format!("{}\n", json!({"message": message, "done": false}))
}
