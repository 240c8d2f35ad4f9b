//! Real model servers. `make test-real` starts them and says where they are.
//!
//! The model may be tiny, so these check the wire and nothing that it says.

use serde_json::json;

use crate::support::{Outcome, Sandbox, assert_has};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run `make test-real`"))
}

fn ollama(model: &str) -> String {
    format!("model = 'ollama/{model}'\n[providers.ollama]\nbase_url = '{}'", variable("VANTAGE_TEST_OLLAMA_URL"))
}

fn llama_cpp(api: &str) -> String {
    let url = variable("VANTAGE_TEST_LLAMACPP_URL");
    format!("model = 'llamacpp/any'\n[providers.llamacpp]\napi = '{api}'\nbase_url = '{url}/v1'")
}

async fn converse(config: &str, prompts: &[&str]) -> Vec<Outcome> {
    let sandbox = Sandbox::new().await;
    sandbox.configure(config);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut outcomes = Vec::new();
    for prompt in prompts {
        let settings = json!({"agent": {"options": {"temperature": 0, "maxTokens": 48}}});
        outcomes.push(api.run(&session, json!({"prompt": prompt, "settings": settings})).await.finish().await);
    }
    outcomes
}

/// Two turns, so that the server also accepts the history that its own answer becomes.
async fn holds_a_conversation(config: &str) {
    let mut sizes = Vec::new();
    for outcome in converse(config, &["Say hello.", "Now say goodbye."]).await {
        assert!(outcome.status == "completed" || outcome.error["code"] == "output_limit", "{}", outcome.error);
        assert!(!outcome.text.trim().is_empty(), "{outcome:#?}");
        let usage = &outcome.entries("assistant")[0]["usage"];
        assert!(usage["output"].as_u64().unwrap() > 0);
        sizes.push(usage["input"].as_u64().unwrap());
    }
    assert!(sizes[1] > sizes[0], "{sizes:?}");
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn ollama_answers_through_its_own_api() {
    holds_a_conversation(&ollama(&variable("VANTAGE_TEST_OLLAMA_MODEL"))).await;
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn ollama_says_how_to_get_a_model_that_it_lacks() {
    let outcome = converse(&ollama("no-such-model"), &["Hi"]).await.remove(0);
    assert_eq!(outcome.error["code"], "unknown_model", "{}", outcome.error);
    assert_has(outcome.error["detail"].as_str().unwrap(), "ollama pull");
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn llama_cpp_answers_through_chat_completions() {
    holds_a_conversation(&llama_cpp("openai-chat")).await;
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn llama_cpp_answers_through_responses() {
    holds_a_conversation(&llama_cpp("openai-responses")).await;
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn llama_cpp_answers_through_messages() {
    holds_a_conversation(&llama_cpp("anthropic")).await;
}

#[tokio::test]
#[ignore = "needs a real server"]
async fn a_prompt_past_the_real_window_is_an_error_and_not_cut_short() {
    let model = variable("VANTAGE_TEST_OLLAMA_MODEL");
    for (config, name) in
        [(ollama(&model), format!("ollama/{model}")), (llama_cpp("openai-chat"), "llamacpp/any".into())]
    {
        // The daemon is misled about the window, so that the server has to refuse.
        let config = format!("{config}\n[models.'{name}']\ncontext_window = 200000");
        let outcome = converse(&config, &[&"1 2 3 ".repeat(10_000)]).await.remove(0);
        assert_eq!(outcome.error["code"], "context_overflow", "{name}: {}", outcome.error);
        assert_has(outcome.error["detail"].as_str().unwrap(), "HTTP");
    }
}
