use serde_json::{Value, json};

use super::{failed, succeeded, two_providers};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn presets_and_models_are_listed_with_what_is_known_of_them() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    let expected = "cheap       other/free
local/test  20k context · $1000.00 in, $2000.00 out per 1M
other/free  price unknown
";
    assert_eq!(succeeded(sandbox.vantage(&["models"]).await), expected);
    let listing: Value =
        serde_json::from_str(&succeeded(sandbox.vantage(&["models", "other", "--json"]).await)).unwrap();
    assert_eq!((&listing["models"][0]["name"], &listing["models"][0]["price"]), (&json!("other/free"), &Value::Null));
    assert_has(failed(sandbox.vantage(&["models", "nobody"]).await), "no provider `nobody`");
    assert_has(failed(sandbox.vantage(&["models", "--use", "cheap"]).await), "The settings choose local/test");
    sandbox.configure("");
    assert_has(failed(sandbox.vantage(&["models"]).await), "vantage login");
    sandbox.configure("[providers.groq]");
    assert_has(failed(sandbox.vantage(&["models"]).await), "GROQ_API_KEY");
}

#[tokio::test]
async fn a_refresh_brings_new_models_and_prices() {
    let sandbox = Sandbox::new().await;
    sandbox.configure(&format!("catalog_url = '{}/api.json'", sandbox.provider.url()));
    let new = json!({"tool_call": true, "limit": {"context": 777}, "cost": {"input": 1, "output": 2}});
    sandbox.provider.reply("/api.json", 500, json!({}));
    sandbox.provider.reply("/api.json", 200, json!({"google": {"models": {"new": new}}}));
    assert_lacks(succeeded(sandbox.vantage(&["models", "gemini"]).await), "gemini/new");
    assert_has(failed(sandbox.vantage(&["models", "--refresh"]).await), "HTTP 500");
    assert_has(
        succeeded(sandbox.vantage(&["models", "gemini", "--refresh"]).await),
        "777 context · $1.00 in, $2.00 out",
    );
}

#[tokio::test]
async fn a_model_that_is_chosen_serves_from_then_on() {
    let sandbox = Sandbox::new().await;
    sandbox.configure(&format!("[providers.own]\napi = 'openai-chat'\nbase_url = '{}/v1'", sandbox.provider.url()));
    assert_has(failed(sandbox.vantage(&["models", "--use", "groq/x"]).await), "GROQ_API_KEY");
    succeeded(sandbox.vantage(&["models", "--use", "own/x"]).await);
    sandbox.provider.script([Turn::text("One.")]);
    succeeded(sandbox.vantage(&["ask", "Hi"]).await);
    assert_eq!(sandbox.provider.requests()[0].body["model"], "x");
}
