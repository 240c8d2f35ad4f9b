use std::time::SystemTime;

use serde_json::{Value, json};
use vantage_config::EditTool;

use super::library::Library;
use super::{Conversation, assert_answers, read};
use crate::support::assert_has;
use crate::support::provider::Turn;

async fn library() -> Library {
    let mut library = Library::new(|url| {
        let providers = json!({
            "anthropic": {"base_url": format!("{url}/v1"), "context_window": 1000},
            "gateway": {"api": "openai-chat", "base_url": url},
            "gemini": {"base_url": format!("{url}/v1beta")},
        });
        let models = json!({"anthropic/claude-opus-4-5": {"context_window": 5000}});
        json!({"providers": providers, "models": models, "catalog_url": format!("{url}/api.json")})
    })
    .await;
    library.env.0.extend(["ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name.into(), "a-key".into())));
    library
}

async fn window(library: &Library, model: &str) -> Option<u64> {
    library.resolve(model).await.unwrap().context_window()
}

#[tokio::test]
async fn a_window_comes_from_the_model_the_catalogue_or_the_provider() {
    let library = library().await;
    assert_eq!(window(&library, "anthropic/claude-opus-4-5").await, Some(5000));
    assert_eq!(window(&library, "anthropic/claude-haiku-4-5").await, Some(200_000));
    assert_eq!(window(&library, "anthropic/new").await, Some(1000));
    assert_eq!(window(&library, "gemini/new").await, None);
    assert_eq!(window(&library, "gateway/gpt-5").await, Some(272_000));
}

#[tokio::test]
async fn a_refresh_lasts_and_a_bad_one_changes_nothing() {
    let mut library = library().await;
    let new = json!({"tool_call": true, "limit": {"context": 777}, "cost": {"input": 1, "output": 1}});
    library.provider.reply("/api.json", 200, json!({"google": {"models": {"new": new}}}));
    library.provider.reply("/api.json", 200, json!({}));
    assert_eq!(library.models.refresh(&library.settings, &library.env).await, Ok(1));
    assert_has(library.models.refresh(&library.settings, &library.env).await.unwrap_err().detail, "no models");
    library.restart();
    assert_eq!(window(&library, "gemini/new").await, Some(777));
    assert_eq!(window(&library, "anthropic/claude-haiku-4-5").await, Some(200_000));
    assert!(library.ask("gemini/new").await.unwrap().cost.is_some());
}

#[tokio::test]
async fn lists_are_read_to_their_last_page() {
    let library = library().await;
    let reply = |path, page| library.provider.reply(path, 200, page);
    reply("/v1/models", json!({"data": [{"id": "a"}], "has_more": true, "last_id": "a"}));
    reply("/v1/models", json!({"data": [{"id": "claude-haiku-4-5"}], "has_more": false, "last_id": "z"}));
    let model =
        |name: &str, method: &str| json!({"name": name, "supportedGenerationMethods": [method], "inputTokenLimit": 9});
    reply("/v1beta/models", json!({"models": [model("models/c", "generateContent")], "nextPageToken": "t"}));
    reply("/v1beta/models", json!({"models": [model("models/d", "predict")], "nextPageToken": "t"}));
    reply("/api/tags", json!({"models": [{"name": "e:1b"}]}));

    reply("/models", json!({"data": [{"id": "text-embedding-3-small"}]}));

    let listing = library.models.list(None, &library.settings, &library.env).await;
    let found: Vec<_> = listing.models.iter().map(|model| (&*model.name, model.context_window)).collect();
    let haiku = ("anthropic/claude-haiku-4-5", Some(200_000));
    let configured = ("anthropic/claude-opus-4-5", Some(5000));
    assert_eq!(found, [("anthropic/a", Some(1000)), haiku, configured, ("gemini/c", Some(9)), ("ollama/e:1b", None)]);
    assert_eq!(listing.problems, []);
    assert_eq!(library.provider.requests_to("/v1/models")[1].path, "/v1/models?after_id=a");
    assert_eq!(library.provider.requests_to("/v1beta/models")[1].path, "/v1beta/models?pageToken=t");
}

#[tokio::test]
async fn the_catalogue_stands_in_for_a_list_that_fails() {
    let library = library().await;
    library.provider.reply("/v1/models", 401, json!({"error": {"message": "No"}}));
    let listing = library.models.list(Some("anthropic"), &library.settings, &library.env).await;
    assert!(listing.models.iter().any(|model| model.name == "anthropic/claude-haiku-4-5" && model.price.is_some()));
    assert_has(&listing.problems[0].detail, "ANTHROPIC_API_KEY");
}

/// A daemon whose built-in providers are the scripted one. `more` is appended to its settings.
async fn built_in_providers(more: &str) -> Conversation {
    let table = |name, url| format!("[providers.{name}]\nbase_url = '{url}/v1'\napi_key_env = 'SCRIPTED_KEY'\n");
    let names = ["anthropic", "openai", "gemini", "xai", "openrouter"];
    Conversation::configured(|url| names.map(|name| table(name, url.to_owned())).concat() + more).await
}

/// An answer in the chat completions format that reports `usage`.
fn answer_with(usage: Value) -> Turn {
    let choice = json!({"index": 0, "delta": {"content": "Yes."}, "finish_reason": "stop"});
    Turn::raw(&format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice], "usage": usage})))
}

#[tokio::test]
async fn a_calls_cost_follows_price_tiers_and_reported_charges() {
    let chat = built_in_providers("").await;
    let tokens = |input: u64| json!({"prompt_tokens": input, "completion_tokens": 100_000});
    let charged = |mut usage: Value| {
        usage["prompt_tokens"] = json!(1);
        usage["completion_tokens"] = json!(1);
        usage
    };
    let own_key = json!({"cost": 0.1, "is_byok": true, "cost_details": {"upstream_inference_cost": 2.0}});
    for (model, usage, dollars) in [
        ("openai/gpt-6.2-sol", tokens(272_000), 0.544 + 1.0),
        ("openai/gpt-6.2-sol", tokens(300_000), 1.2 + 1.5),
        ("xai/grok-4.7", tokens(250_000), 1.0 + 1.2),
        ("gemini/gemini-3.8-flash", tokens(1_000_000), 1.5 + 0.75),
        ("xai/grok-4.7", charged(json!({"cost_in_usd_ticks": 7_000_000_000_u64})), 0.7),
        ("openrouter/other/model", charged(own_key), 2.1),
    ] {
        let settings = json!({"model": model, "models": {model: {"api": "openai-chat"}}});
        chat.sandbox.provider.script([answer_with(usage)]);
        let outcome = chat.api.run(&chat.api.session().await, chat.prompt(settings)).await.finish().await;
        let cost = outcome.entries("assistant")[0]["cost"].as_f64().unwrap();
        assert!((cost - dollars).abs() < 1e-9, "{model} cost {cost}");
    }
}

#[tokio::test]
async fn an_unknown_model_gets_its_familys_limits_and_counts_towards_the_cap() {
    let chat = built_in_providers("[spending]\nper_run = 0.0001").await;
    let outcome = chat.ask_with(json!({"model": "anthropic/claude-sonnet-9"}), [read("a.txt")]).await;
    assert_eq!(outcome.error["code"], "spending_cap");
    assert_eq!(chat.last().body["max_tokens"], 128_000);
    assert!(outcome.entries("notice").iter().any(|notice| notice.to_string().contains("price of claude-sonnet-5-6")));
}

#[tokio::test]
async fn old_results_are_pruned_before_the_price_rises_unless_the_window_is_set() {
    let model = "anthropic/claude-haiku-5-5";
    for (own, is_pruned) in [(json!({}), true), (json!({"context_window": 1_000_000}), false)] {
        let chat = built_in_providers("").await;
        let files = Vec::from_iter((0..12).map(|number| format!("{number}.txt")));
        for file in &files {
            chat.sandbox.write(file, format!("{}\n", "word ".repeat(20)).repeat(350));
        }
        let turns = files.iter().map(|file| read(file)).chain([Turn::text("Done.")]);
        let outcome = chat.ask_with(json!({"model": model, "models": {model: own}}), turns).await;
        assert_answers(&outcome, "Done.");
        // The price rises at 100,000 tokens, which is about 400 kB.
        let largest = chat.requests().iter().map(|request| request.body.to_string().len()).max().unwrap();
        assert_eq!(largest < 400_000, is_pruned, "{largest}");
    }
}

#[tokio::test]
async fn a_providers_list_describes_a_new_model_and_is_fetched_once() {
    let library = library().await;
    let capabilities = json!({"image_input": {"supported": false}});
    let item =
        json!({"id": "claude-sonnet-9", "max_input_tokens": 5_000, "max_tokens": 77, "capabilities": capabilities});
    library.provider.reply("/v1/models", 200, json!({"data": [item]}));
    assert_eq!(window(&library, "anthropic/claude-sonnet-9").await, Some(5_000));
    library.ask("anthropic/claude-sonnet-9").await.unwrap();
    assert_eq!(library.provider.requests()[0].body["max_tokens"], 77);
    assert_eq!(library.provider.requests_to("/v1/models").len(), 1);

    let listing = library.models.list(Some("anthropic"), &library.settings, &library.env).await;
    let listed = listing.models.iter().find(|model| model.name == "anthropic/claude-sonnet-9").unwrap();
    assert_eq!(listed.summary, "5k context · about $2.00 in, $10.00 out per 1M · reasoning · PDFs");
}

#[tokio::test]
async fn a_list_that_fails_fails_no_prompt_and_is_not_fetched_for_each() {
    let library = library().await;
    library.provider.reply("/v1beta/models", 500, json!({}));
    for _ in 0..2 {
        assert_eq!(window(&library, "gemini/gemini-9-neon").await, Some(1_048_576));
    }
    assert_eq!(library.provider.requests_to("/v1beta/models").len(), 1);
}

#[tokio::test]
async fn openrouters_list_gives_the_facts_of_any_model() {
    let mut library = Library::new(|url| json!({"providers": {"openrouter": {"base_url": url}}})).await;
    library.env.0.insert("OPENROUTER_API_KEY".into(), "a-key".into());
    let item = |id: &str, price: &str| {
        json!({
            "id": id, "context_length": 64_000, "pricing": {"prompt": price, "completion": price},
            "architecture": {"input_modalities": ["text"]}, "supported_parameters": ["temperature"],
        })
    };
    library.provider.reply("/models", 200, json!({"data": [item("a/priced", "0.0000003"), item("a/router", "-1")]}));
    let listing = library.models.list(Some("openrouter"), &library.settings, &library.env).await;
    assert_eq!(
        Vec::from_iter(listing.models.iter().map(|model| &*model.summary)),
        ["64k context · $0.30 in, $0.30 out per 1M · PDFs · no tools", "64k context · price unknown · PDFs · no tools"]
    );
}

#[tokio::test]
async fn a_stored_catalogue_is_read_around_odd_entries_and_an_old_one_only_fills_gaps() {
    let mut library = library().await;
    let tier = json!({"input": 2, "output": 2, "tier": {"type": "context", "size": 500}});
    let models = json!({
        "new": {"limit": {"context": 777}, "cost": {"input": 1, "output": 1, "tiers": [tier]}},
        "gemini-3.8-flash": {"limit": {"context": 888}},
        "odd": {"limit": "none"},
    });
    library.write("models.json", &json!({"google": {"models": models}, "openai": 7}));
    library.restart();
    assert_eq!(window(&library, "gemini/gemini-3.8-flash").await, Some(888));
    assert_eq!(library.resolve("gemini/new").await.unwrap().long_context_threshold(), Some(500));

    let file = std::fs::File::open(library.home.path().join("models.json")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    library.restart();
    assert_eq!(window(&library, "gemini/gemini-3.8-flash").await, Some(1_048_576));
    assert_eq!(window(&library, "gemini/new").await, Some(777));
}

#[tokio::test]
async fn the_edit_tool_follows_the_family_unless_it_is_set() {
    let library = Library::new(|url| {
        let models = json!({"gateway/test": {"edit_tool": "apply_patch"}, "gateway/gpt-5.4": {"edit_tool": "edit"}});
        json!({"providers": {"gateway": {"api": "openai-chat", "base_url": url}}, "models": models})
    })
    .await;
    for (model, expected) in [
        ("gpt-9-sol", EditTool::ApplyPatch),
        ("openai/GPT-5.3-Codex", EditTool::ApplyPatch),
        ("codex-mini-latest", EditTool::ApplyPatch),
        ("o3", EditTool::ApplyPatch),
        ("test", EditTool::ApplyPatch),
        ("gpt-5.4", EditTool::Edit),
        ("openai/gpt-oss-120b", EditTool::Edit),
        ("gpt-oss:20b", EditTool::Edit),
        ("claude-sonnet-5-6", EditTool::Edit),
    ] {
        assert_eq!(library.resolve(&format!("gateway/{model}")).await.unwrap().edit_tool(), expected, "{model}");
    }
}

#[tokio::test]
async fn deepseek_flash_accepts_images_and_deepseek_pro_refuses_them() {
    let mut library = Library::new(|url| json!({"providers": {"deepseek": {"base_url": url}}})).await;
    library.env.0.insert("DEEPSEEK_API_KEY".into(), "a-key".into());
    let image = serde_json::from_value(json!({"name": "a.png", "media_type": "image/png", "data": "AAAA"})).unwrap();
    assert_eq!(library.resolve("deepseek/deepseek-flash").await.unwrap().accepts(&image), Ok(()));
    let refusal = library.resolve("deepseek/deepseek-v4-pro").await.unwrap().accepts(&image).unwrap_err();
    assert_has(refusal.detail, "does not read images");
}
