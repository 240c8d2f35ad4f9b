//! A daemon whose built-in providers all point at the scripted one.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::replies::reply;
use crate::support::provider::Request;
use crate::support::{Api, Sandbox};

pub const KEY: &str = "sk-scripted-0123456789";
const FAR_FUTURE: u64 = 4_000_000_000;

struct BuiltIn {
    name: &'static str,
    /// The path of its real address.
    path: &'static str,
    /// The models that are checked beside its default. The first one stands in for a missing default.
    other_models: &'static [&'static str],
}

const fn built_in(name: &'static str, path: &'static str, other_models: &'static [&'static str]) -> BuiltIn {
    BuiltIn { name, path, other_models }
}

const BUILT_IN: &[BuiltIn] = &[
    built_in("anthropic", "/v1", &["claude-opus-5-6", "claude-haiku-5-5", "claude-sonnet-4-6", "claude-haiku-4-5"]),
    built_in("openai", "/v1", &["gpt-6.3-astra", "gpt-5.6-terra", "gpt-5.3-codex", "gpt-4.1"]),
    built_in("gemini", "/v1beta", &["gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-2.5-flash"]),
    built_in("openrouter", "/api/v1", &["openai/gpt-6.2-sol", "google/gemini-4-hydrogen"]),
    built_in("deepseek", "", &["deepseek-flash"]),
    built_in("zai", "/api/paas/v4", &[]),
    built_in("xai", "/v1", &["grok-4.3"]),
    built_in("mistral", "/v1", &["codestral-latest"]),
    built_in("groq", "/openai/v1", &["qwen/qwen3.8-27b"]),
    built_in("azure", "/openai/v1", &["gpt-6.2-sol"]),
    built_in("copilot", "", &["gpt-6.2-sol", "claude-sonnet-5.5", "gemini-4-hydrogen"]),
    built_in("openai-codex", "/backend-api/codex", &["gpt-5.6-terra"]),
    built_in("ollama", "", &["qwen3.5:4b"]),
    built_in("llamacpp", "/v1", &["local"]),
    built_in("lmstudio", "/v1", &["local"]),
];

pub struct Providers {
    pub sandbox: Sandbox,
    pub api: Api,
    /// One `provider/model` for each provider: its default.
    pub defaults: Vec<String>,
    /// The defaults, and a model of each other main family.
    pub models: Vec<String>,
}

impl Providers {
    /// The first segment of each request's path is the provider's name.
    pub async fn start() -> Self {
        let sandbox = Sandbox::new().await;
        let url = sandbox.provider.url();
        let table = |BuiltIn { name, path, .. }: &BuiltIn| {
            let login = match *name {
                "copilot" | "openai-codex" => format!("auth_url = '{url}'"),
                _ => "api_key_env = 'SCRIPTED_KEY'".into(),
            };
            format!("[providers.{name}]\nbase_url = '{url}/{name}{path}'\nretries = 0\n{login}\n")
        };
        sandbox
            .configure(&format!("catalog_url = '{url}/catalog'\n{}", BUILT_IN.iter().map(table).collect::<String>()));
        serve_copilot_account(&sandbox);
        store_chatgpt_login(&sandbox);
        sandbox.write("a.py", "def one():\n    return 0\n");
        sandbox.git(&["add", "."]).await;
        sandbox.git(&["commit", "-qm", "Start"]).await;

        let mut providers = Self { api: sandbox.daemon().await, sandbox, defaults: Vec::new(), models: Vec::new() };
        let listed = providers.api.post("/v1/providers", json!({"env": providers.env()})).await.json;
        for provider in listed["items"].as_array().unwrap() {
            let name = provider["name"].as_str().unwrap();
            let row = BUILT_IN.iter().find(|row| row.name == name).unwrap_or_else(|| panic!("add {name} to BUILT_IN"));
            let others: Vec<_> = row.other_models.iter().map(|model| format!("{name}/{model}")).collect();
            let default = provider["default_model"].as_str().map_or_else(|| others[0].clone(), Into::into);
            providers.models.push(default.clone());
            providers.models.extend(others.into_iter().filter(|other| *other != default));
            providers.defaults.push(default);
        }
        assert_eq!(providers.defaults.len(), BUILT_IN.len(), "{listed}");
        providers
    }

    pub fn env(&self) -> Value {
        let path = std::env::var("PATH").unwrap();
        json!({"HOME": self.sandbox.home, "PATH": path, "SCRIPTED_KEY": KEY, "COPILOT_GITHUB_TOKEN": KEY})
    }

    /// Makes the next reply call `tool`, if its request offers tools. Every other reply is text.
    pub fn play_model(&self, tool: &'static str, arguments: Value) {
        let mut is_first = true;
        self.sandbox.provider.improvise(move |request| {
            let calls = std::mem::take(&mut is_first) && !tools_of(&request.body).is_empty();
            Some(reply(request, calls.then_some((tool, &arguments))))
        });
    }

    /// Runs `run` in the session, and returns its requests. It panics if the scripted provider refuses a request.
    pub async fn requests_of(&self, session: &str, model: &str, mut run: Value) -> Vec<Request> {
        // A command may have edited the file, and the review commands need a change.
        self.sandbox.write("a.py", "def one():\n    return 1\n");
        run["settings"]["model"] = model.into();
        let case = run.to_string();
        run["env"] = self.env();
        let before = self.sandbox.provider.requests().len();
        let outcome = self.api.run(session, run.clone()).await.finish().await;
        // The scripted model submits no result, which some commands need.
        let has_ended_well = outcome.status == "completed" || outcome.error["code"] == "unusable_answer";
        assert!(has_ended_well, "{}, in {case}", outcome.error);
        let requests = self.sandbox.provider.requests().split_off(before);
        let fewest = if requests.first().is_some_and(|first| !tools_of(&first.body).is_empty()) { 2 } else { 1 };
        assert!(requests.len() >= fewest || run["command"] == "compact", "{case} made {} requests", requests.len());
        requests
    }

    /// The two requests of a new chat in which the model reads a file.
    pub async fn chat(&self, model: &str, options: Value) -> Vec<Request> {
        self.play_model("read", json!({"path": "a.py"}));
        let run = json!({"prompt": "Read a.py", "settings": {"agent": {"options": options}}});
        self.requests_of(&self.api.session().await, model, run).await
    }
}

/// Each tool of a request in any wire format, as the object that has its name.
pub fn tools_of(body: &Value) -> Vec<&Map<String, Value>> {
    let lists = [body].into_iter().chain(body["input"].as_array().into_iter().flatten());
    let tools = lists.filter_map(|holder| holder["tools"].as_array()).flatten();
    let unwrapped = tools.flat_map(|tool| match tool["functionDeclarations"].as_array() {
        Some(declarations) => &declarations[..],
        None => std::slice::from_ref(tool.get("function").unwrap_or(tool)),
    });
    unwrapped.filter_map(Value::as_object).collect()
}

/// A token in the form that ChatGPT gives, which names the account.
pub fn chatgpt_token() -> String {
    let claims = json!({"exp": FAR_FUTURE, "https://api.openai.com/auth": {"chatgpt_account_id": "account"}});
    format!("head.{}.signature", BASE64_STANDARD.encode(claims.to_string()).trim_end_matches('='))
}

fn store_chatgpt_login(sandbox: &Sandbox) {
    let login = json!({
        "type": "oauth", "access": chatgpt_token(), "refresh": "r", "expires": FAR_FUTURE * 1000, "accountId": "account",
    });
    fs::create_dir_all(sandbox.home.join(".pi/agent")).unwrap();
    fs::write(sandbox.home.join(".pi/agent/auth.json"), json!({"openai-codex": login}).to_string()).unwrap();
}

fn serve_copilot_account(sandbox: &Sandbox) {
    let endpoints = json!({"api": format!("{}/copilot", sandbox.provider.url())});
    let token = json!({"token": KEY, "expires_at": FAR_FUTURE, "endpoints": endpoints});
    sandbox.provider.reply("/api/v3/copilot_internal/v2/token", 200, token);
    let model = |id: &str, routes: &[&str], efforts: &[&str]| {
        let supports = json!({"tool_calls": true, "vision": true, "reasoning_effort": efforts});
        let limits = json!({"max_prompt_tokens": 200_000, "max_output_tokens": 64_000});
        let capabilities = json!({"type": "chat", "limits": limits, "supports": supports});
        json!({"id": id, "model_picker_enabled": true, "supported_endpoints": routes, "capabilities": capabilities})
    };
    let models = [
        model("gpt-6.2-sol", &["/responses"], &["low", "medium", "high", "xhigh", "max"]),
        model("claude-sonnet-5.5", &["/v1/messages", "/chat/completions"], &["low", "medium", "high", "xhigh", "max"]),
        model("gemini-4-hydrogen", &["/chat/completions"], &["low", "medium", "high"]),
    ];
    sandbox.provider.reply("/copilot/models", 200, json!({"data": models}));
}
