//! Logins, model lists, attachments and cost, as a user meets them.

mod attachments;
mod images;
mod lists;
mod logins;
mod usage;

use std::fs;

use serde_json::json;

use crate::support::{Output, Sandbox};

pub const KEY: &str = "sk-pasted-0123456789";
/// An image of one pixel.
pub const PNG: &[u8] =
    b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\x0d\
    IDATx\xdacd\xf8\xcfP\x0f\0\x03\x86\x01\x80Z\x34\x7dk\0\0\0\0IEND\xaeB\x60\x82";

/// `local/test` costs $0.12 a call and has a window of 20,000 tokens. `other/free` has no known price or window.
pub fn two_providers(sandbox: &Sandbox) {
    let url = sandbox.provider.url();
    sandbox.configure_more(&format!(
        "[providers.other]\napi = 'anthropic'\nbase_url = '{url}/other/v1'
        [models.'local/test']\ncontext_window = 20000\npricing = {{ input = 1000.0, output = 2000.0 }}
        [[agent.models]]\nname = 'cheap'\nprovider = 'other'\nmodel = 'free'"
    ));
    sandbox.provider.reply("/v1/models", 200, json!({"data": [{"id": "test"}]}));
    sandbox.provider.reply("/other/v1/models", 200, json!({"data": [{"id": "free"}]}));
}

/// No model is set, and Groq is the scripted provider.
pub fn first_run(sandbox: &Sandbox) {
    sandbox.configure(&format!("[providers.groq]\nbase_url = '{}/v1'", sandbox.provider.url()));
}

pub fn pi_login(sandbox: &Sandbox) {
    fs::create_dir_all(sandbox.home.join(".pi/agent")).unwrap();
    let logins = json!({
        "groq": {"type": "api_key", "key": KEY},
        "openai-codex": {"type": "oauth", "access": "old", "refresh": "r", "expires": 1000},
    });
    fs::write(sandbox.home.join(".pi/agent/auth.json"), logins.to_string()).unwrap();
}

/// The login stays pending until `approve_copilot`.
pub fn copilot(sandbox: &Sandbox) {
    let (url, reply) = (sandbox.provider.url(), |path, body| sandbox.provider.reply(path, 200, body));
    sandbox.configure(&format!("model = 'copilot/old'\n[providers.copilot]\nauth_url = '{url}'"));
    let code =
        json!({"device_code": "d", "user_code": "AB-12", "verification_uri": "https://x.invalid", "interval": 0});
    reply("/login/device/code", code);
    reply("/login/oauth/access_token", json!({"error": "authorization_pending"}));
    let token = json!({"token": "session", "expires_at": 4_000_000_000_i64, "endpoints": {"api": url}});
    reply("/api/v3/copilot_internal/v2/token", token);
    let snapshots = json!({"premium_interactions": {"percent_remaining": 4.0, "entitlement": 300}});
    reply("/api/v3/copilot_internal/user", json!({"quota_snapshots": snapshots}));
}

pub fn approve_copilot(sandbox: &Sandbox) {
    sandbox.provider.reply("/login/oauth/access_token", 200, json!({"access_token": "lasting"}));
}

pub fn last_key(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().headers["authorization"].to_str().unwrap().replace("Bearer ", "")
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}

#[track_caller]
pub fn failed(output: Output) -> String {
    assert_eq!(output.code, Some(1), "{output:?}");
    output.stderr
}
