use serde_json::json;

use super::library::Library;
use crate::support::assert_has;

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
