//! Anthropic Messages.

use serde_json::{Value, json};

use super::format::*;
use super::{Request, tools};

pub struct Anthropic {
    model: String,
    /// For a current model, the part of a signature that stands for the conversation so far.
    binding: String,
    hides_thinking: bool,
    index: usize,
    in_text: bool,
}

impl Anthropic {
    pub fn new(body: &Value) -> Self {
        let thinking = &body["thinking"];
        let hides_thinking = is_current(body) && thinking["display"].is_null() && thinking["type"] != "between_tools";
        let binding = binding(body, list(&body["messages"]).len());
        Self { model: text(&body["model"]).into(), binding, hides_thinking, index: 0, in_text: false }
    }

    fn open(&self, block: Value) -> String {
        event(json!({"type": "content_block_start", "index": self.index, "content_block": block}))
    }

    fn delta(&self, delta: Value) -> String {
        event(json!({"type": "content_block_delta", "index": self.index, "delta": delta}))
    }

    fn close(&mut self) -> String {
        self.index += 1;
        event(json!({"type": "content_block_stop", "index": self.index - 1}))
    }

    fn close_text(&mut self) -> String {
        if std::mem::take(&mut self.in_text) { self.close() } else { String::new() }
    }
}

impl Wire for Anthropic {
    fn check(&self, Request { headers, body, .. }: &Request) -> Verdict {
        require(headers.contains_key("anthropic-version"), "the version header is missing")?;
        require(body["max_tokens"].is_u64(), "`max_tokens` is required")?;
        require(body.to_string().matches("\"cache_control\":").count() <= 4, "more than four cache markers")?;
        require(body["messages"][0]["role"] == "user", "the first message is not the user's")?;
        tools::check_anthropic(&body["tools"])?;
        let thinking = &body["thinking"];
        let drops_blocks = thinking["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
        let has_beta =
            headers.get_all("anthropic-beta").iter().any(|it| it.to_str().unwrap().contains("thinking-binding"));
        let is_off = thinking["type"] == "disabled" || thinking["type"] == "between_tools";
        require(!drops_blocks || (has_beta && !is_off), "this request cannot set a binding")?;
        require(!is_current(body) || body["temperature"].is_null(), "sampling cannot be set for this model")?;
        let can_be_off = thinking["type"] == "between_tools" && self.model == "claude-sonnet-5-5";
        require(!(is_current(body) && is_off) || can_be_off, "this model always thinks")?;
        let mut pairing = Pairing::default();
        for (position, message) in list(&body["messages"]).iter().enumerate() {
            let content = &message["content"];
            require(text(content).len() + list(content).len() > 0, "a message is empty")?;
            for block in list(content) {
                if message["role"] == "user" && block["type"] != "tool_result" {
                    pairing.settled()?;
                }
                match text(&block["type"]) {
                    "text" => require(!text(&block["text"]).trim().is_empty(), "a text block is blank")?,
                    "thinking" => {
                        let expected = signature((&self.model, text(&block["thinking"])));
                        let bound_to = text(&block["signature"]).strip_prefix(&expected);
                        require(bound_to.is_some(), "the signature is forged")?;
                        let is_bound = drops_blocks || bound_to == Some(&binding(body, position));
                        require(
                            is_bound,
                            "Invalid `signature` in `thinking` block: it is bound to another conversation",
                        )?;
                    }
                    "tool_use" => {
                        let legal = text(&block["id"]).chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                        require(legal && block["input"].is_object(), "a tool_use block is malformed")?;
                        tools::check_name(&block["name"])?;
                        pairing.call(&block["id"])?;
                    }
                    "tool_result" => {
                        let parts = list(&block["content"]).iter().filter(|part| part["type"] == "text");
                        let blank = parts.map(|part| text(&part["text"])).any(|text| text.trim().is_empty());
                        require(!blank, "a text block is blank")?;
                        let is_text = list(&block["content"]).iter().all(|part| part["type"] == "text");
                        require(
                            is_text || block["is_error"] != true,
                            "all content must be text if `is_error` is true",
                        )?;
                        pairing.result(&block["tool_use_id"])?;
                    }
                    _ => {}
                }
            }
        }
        pairing.settled()
    }

    fn refusal(&self, message: &str) -> Value {
        json!({"type": "error", "error": {"type": "api_error", "message": message}})
    }

    fn start(&mut self) -> String {
        let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1});
        let message = json!({"id": "msg_1", "role": "assistant", "model": self.model, "content": [], "usage": usage});
        event(json!({"type": "message_start", "message": message})) + &event(json!({"type": "ping"}))
    }

    fn reasoning(&mut self, text: &str) -> String {
        let text = if self.hides_thinking { "" } else { text };
        let signature = signature((&self.model, text)) + &self.binding;
        self.open(json!({"type": "thinking", "thinking": "", "signature": ""}))
            + &self.delta(json!({"type": "thinking_delta", "thinking": text}))
            + &self.delta(json!({"type": "signature_delta", "signature": signature}))
            + &self.close()
    }

    fn text(&mut self, text: &str) -> String {
        let opened = if self.in_text { String::new() } else { self.open(json!({"type": "text", "text": ""})) };
        self.in_text = true;
        opened + &self.delta(json!({"type": "text_delta", "text": text}))
    }

    fn call(&mut self, Call { id, name, arguments, .. }: Call) -> String {
        self.close_text()
            + &self.open(json!({"type": "tool_use", "id": id, "name": name, "input": {}}))
            + &halves(arguments)
                .map(|half| self.delta(json!({"type": "input_json_delta", "partial_json": half})))
                .concat()
            + &self.close()
    }

    fn finish(&mut self, finish: Finish) -> String {
        let reason = match finish {
            Finish::Stop => "end_turn",
            Finish::Calls => "tool_use",
            Finish::Length => "max_tokens",
            Finish::Filtered => "refusal",
        };
        self.close_text()
            + &event(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}))
            + &event(json!({"type": "message_stop"}))
    }

    fn error(&mut self, message: &str) -> String {
        event(self.refusal(message))
    }
}

/// These models bind their thinking to the conversation, hide it by default, and take no temperature.
fn is_current(body: &Value) -> bool {
    ["claude-sonnet-5-", "claude-opus-5-"].iter().any(|family| text(&body["model"]).starts_with(family))
}

/// Returns a digest of the system prompt, the tools and the first `messages` messages. Thinking and markers are left out.
fn binding(body: &Value, messages: usize) -> String {
    if !is_current(body) {
        return String::new();
    }
    let earlier = list(&body["messages"])[..messages].iter().flat_map(|message| list(&message["content"]));
    let blocks = list(&body["system"]).iter().chain(list(&body["tools"])).chain(earlier);
    let fields = blocks.filter(|block| block["type"] != "thinking").filter_map(Value::as_object).flatten();
    signature(fields.filter(|(key, _)| *key != "cache_control").map(|(_, value)| value.to_string()).collect::<Vec<_>>())
}
