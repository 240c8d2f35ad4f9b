//! Gemini's `streamGenerateContent`.

use serde_json::{Value, json};

use super::format::*;
use super::{Request, tools};

/// What Google tells clients to send with a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Gemini {
    model: String,
}

impl Gemini {
    pub fn new(path: &str) -> Self {
        Self { model: path.rsplit('/').next().unwrap().split(':').next().unwrap().into() }
    }
}

impl Wire for Gemini {
    fn check(&self, Request { body, .. }: &Request) -> Verdict {
        for tool in list(&body["tools"][0]["functionDeclarations"]) {
            let schema = tool["parameters"].to_string();
            let unknown = ["$schema", "$ref", "additionalProperties"].iter().any(|keyword| schema.contains(keyword));
            require(!unknown, "`parameters` has a keyword outside the OpenAPI subset")?;
        }
        tools::check_gemini(&body["tools"][0]["functionDeclarations"])?;
        let mut calls = 0;
        for content in list(&body["contents"]) {
            let parts = list(&content["parts"]);
            let with = |key: &'static str| parts.iter().filter(move |part| part.get(key).is_some());
            require(!parts.is_empty(), "`parts` is empty")?;
            require(with("functionResponse").count() == calls, "function calls and responses differ in number")?;
            with("functionCall").try_for_each(|part| tools::check_name(&part["functionCall"]["name"]))?;
            let has_gif = with("inlineData").any(|part| part["inlineData"]["mimeType"] == "image/gif");
            require(!has_gif, "Unsupported MIME type: image/gif")?;
            calls = with("functionCall").count();
            let mut signatures = with("thoughtSignature").map(|part| &part["thoughtSignature"]);
            require(signatures.all(|it| *it == signature(&self.model) || it == UNSIGNED), "corrupted signature")?;
            let signed = with("functionCall").next().is_none_or(|call| call["thoughtSignature"].is_string());
            require(signed || !self.model.starts_with("gemini-3"), "a function call lacks its thought signature")?;
        }
        require(calls == 0, "a function call has no response")
    }

    fn refusal(&self, message: &str) -> Value {
        json!({"error": {"message": message, "status": "UNKNOWN"}})
    }

    fn reasoning(&mut self, text: &str) -> String {
        part(json!({"text": text, "thought": true}))
    }

    fn text(&mut self, text: &str) -> String {
        part(json!({"text": text}))
    }

    fn call(&mut self, Call { index, name, arguments, .. }: Call) -> String {
        let mut call = json!({"functionCall": {"name": name, "args": serde_json::from_str::<Value>(arguments).ok()}});
        if index == 0 {
            call["thoughtSignature"] = signature(&self.model).into();
        }
        part(call)
    }

    fn finish(&mut self, finish: Finish) -> String {
        let reason = match finish {
            Finish::Stop | Finish::Calls => "STOP",
            Finish::Length => "MAX_TOKENS",
            Finish::Filtered => "SAFETY",
        };
        data(json!({
            "candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": reason}],
            "usageMetadata": {
                "promptTokenCount": 100, "cachedContentTokenCount": 40,
                "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "totalTokenCount": 110,
            },
        }))
    }

    fn error(&mut self, message: &str) -> String {
        data(json!({"error": {"code": 500, "message": message, "status": "INTERNAL"}}))
    }
}

fn part(part: Value) -> String {
    data(json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
}
