//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::format::*;
use super::{Request, tools};

pub struct Chat;

impl Wire for Chat {
    fn check(&self, Request { body, .. }: &Request) -> Verdict {
        require(body["tools"] != json!([]), "`tools` is an empty array")?;
        tools::check_openai(&body["tools"])?;
        let mut pairs = list(&body["messages"]).windows(2);
        let abrupt = pairs.any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user");
        require(!(abrupt && text(&body["model"]).starts_with("mistral")), "unexpected role 'user' after role 'tool'")?;
        let mut pairing = Pairing::default();
        for message in list(&body["messages"]) {
            if message["role"] == "tool" {
                pairing.result(&message["tool_call_id"])?;
                continue;
            }
            pairing.settled()?;
            let (content, calls) = (&message["content"], list(&message["tool_calls"]));
            require(text(content).len() + list(content).len() + calls.len() > 0, "a message is empty")?;
            for call in calls {
                pairing.call(&call["id"])?;
                tools::check_name(&call["function"]["name"])?;
                let arguments = serde_json::from_str::<Value>(text(&call["function"]["arguments"]));
                require(arguments.is_ok_and(|value| value.is_object()), "a call's arguments are not an object")?;
            }
        }
        pairing.settled()
    }

    fn refusal(&self, message: &str) -> Value {
        json!({"error": {"message": message, "type": "scripted", "param": null, "code": null}})
    }

    fn start(&mut self) -> String {
        delta(json!({"role": "assistant", "content": ""}))
    }

    fn reasoning(&mut self, text: &str) -> String {
        delta(json!({"reasoning_content": text}))
    }

    fn text(&mut self, text: &str) -> String {
        delta(json!({"content": text}))
    }

    fn call(&mut self, Call { index, id, name, arguments }: Call) -> String {
        let [head, tail] = halves(arguments);
        let first =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": head}});
        let second = json!({"index": index, "function": {"arguments": tail}});
        [first, second].map(|call| delta(json!({"tool_calls": [call]}))).concat()
    }

    fn finish(&mut self, finish: Finish) -> String {
        let reason = match finish {
            Finish::Stop => "stop",
            Finish::Calls => "tool_calls",
            Finish::Length => "length",
            Finish::Filtered => "content_filter",
        };
        let usage = json!({
            "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110,
            "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 4},
        });
        let last = chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null);
        last + &chunk(json!([]), usage) + "data: [DONE]\n\n"
    }

    fn error(&mut self, message: &str) -> String {
        data(self.refusal(message))
    }
}

fn delta(delta: Value) -> String {
    chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null)
}

fn chunk(choices: Value, usage: Value) -> String {
    data(json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": choices, "usage": usage}))
}
