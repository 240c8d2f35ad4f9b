use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{configure, delete, found, ids, search, talk, talk_in};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks, until};

const TOPICS: [&[&str]; 3] = [&["cat", "kitten"], &["car", "engine"], &["soup", "broth"]];

/// An embedding model that knows three topics, in each provider's format. Gives its address, and all that it is sent.
async fn embedder() -> (String, Arc<Mutex<String>>) {
    let (listener, heard) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<String>>::default());
    let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), heard.clone());
    let serve = async move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| {
        log.lock().push_str(&format!("{headers:?} {body}\n"));
        let inputs = body["input"].as_array().or(body["requests"].as_array()).unwrap().iter();
        let vectors = inputs.map(|input| {
            let text = input.as_str().or(input["content"]["parts"][0]["text"].as_str()).unwrap();
            TOPICS.map(|words| words.iter().filter(|word| text.contains(**word)).count() as f32)
        });
        Ok(Json(match uri.path() {
            "/embeddings" => {
                json!({ "data": Value::from_iter(vectors.enumerate().rev().map(|(n, v)| json!({ "index": n, "embedding": v }))) })
            }
            "/api/embed" => json!({ "embeddings": Value::from_iter(vectors) }),
            "/models/e:batchEmbedContents" => {
                json!({ "embeddings": Value::from_iter(vectors.map(|v| json!({ "values": v }))) })
            }
            _ => return Err(StatusCode::NOT_FOUND),
        }))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
    (url, heard)
}

fn use_embedder(sandbox: &Sandbox, api: &str, url: &str, more: &str) {
    let provider = format!("[providers.{api}x]\napi = '{api}'\nbase_url = '{url}'\n{more}");
    configure(sandbox, &format!("embedding_model = '{api}x/e'"), &provider);
}

#[tokio::test]
async fn meaning_is_merged_with_text_in_every_format() {
    let (sandbox, (url, _)) = (Sandbox::new().await, embedder().await);
    let api = sandbox.daemon().await;
    let both = talk(&sandbox, &api, "my cat", "Ok").await;
    let meant = talk(&sandbox, &api, "Hm", &format!("{} a kitten", "word ".repeat(400))).await;
    talk(&sandbox, &api, "the engine", "Ok").await;
    let written = talk(&sandbox, &api, "CAT file", "Ok").await;
    for format in ["openai-chat", "ollama", "gemini"] {
        use_embedder(&sandbox, format, &url, "");
        let (mut hits, mut query) = (Vec::new(), json!({ "q": "cat", "limit": 1 }));
        while hits.is_empty() || !query["before"].is_null() {
            let page = api.post("/v1/search", query.clone()).await.json;
            hits.push(json!([page["items"][0]["id"], page["items"][0]["found_by"]]));
            query["before"] = page["next"].clone();
        }
        assert_eq!(json!(hits), json!([[both, "both"], [written, "text"], [meant, "meaning"]]), "{format}");
    }
    delete(&api, &meant).await;
    let left = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM vectors WHERE session = ?").bind(meant);
    assert_eq!(left.fetch_one(&mut sandbox.database().await).await.unwrap(), 0);
}

#[tokio::test]
async fn text_is_embedded_once_after_its_run_with_the_clients_key() {
    let (sandbox, (url, heard)) = (Sandbox::new().await, embedder().await);
    use_embedder(&sandbox, "openai-chat", &url, "api_key_env = 'EMBED_KEY'");
    let api = sandbox.daemon().await;
    sandbox.write("a.txt", "file text");
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.txt" })), Turn::text("More broth.")]);
    let with_key =
        async |arguments: &[&str]| Output::of(sandbox.command(BINARY).args(arguments).env("EMBED_KEY", "sesame")).await;
    with_key(&["ask", "too thick"]).await;
    until("the answer to be embedded", async || heard.lock().contains("More broth.")).await;
    assert_has(with_key(&["sessions", "search", "soup"]).await.stdout, "~ More broth.");
    let heard = heard.lock().clone();
    assert_eq!(heard.matches("More broth.").count(), 1);
    assert_has(&heard, "Bearer sesame");
    assert_lacks(heard, "file text");

    let keyless = search(&api, &[("q", "thick")]).await.json;
    assert_eq!(ids(&keyless).len(), 1);
    assert_has(keyless["warning"].as_str().unwrap(), "EMBED_KEY");
    assert_lacks(sandbox.written(), "sesame");
}

#[tokio::test]
async fn a_confined_workspace_is_never_embedded() {
    let (sandbox, (url, heard)) = (Sandbox::new().await, embedder().await);
    use_embedder(&sandbox, "ollama", &url, "");
    let api = sandbox.daemon().await;
    sandbox.write("../home/closed/.vantage/config.json", r#"{ "privacy": [{ "providers": ["local"] }] }"#);
    sandbox.write("../home/part/.vantage/config.json", r#"{ "privacy": [{ "folder": "x", "providers": ["local"] }] }"#);
    let closed = talk_in(&sandbox, &api, "closed", "private kitten").await;
    talk_in(&sandbox, &api, "part", "partly private kitten").await;
    let open = talk(&sandbox, &api, "public kitten", "Ok").await;
    assert_eq!(found(&api, "cat").await, [open]);
    let inside = api.post("/v1/search", json!({ "q": "private", "workspace": sandbox.home.join("closed") })).await.json;
    assert_eq!(ids(&inside), [closed]);
    assert_has(inside["warning"].as_str().unwrap(), "confines");
    assert_lacks(&*heard.lock(), "private");
}

#[tokio::test]
async fn a_failing_model_leaves_the_search_by_text() {
    let (sandbox, (url, _)) = (Sandbox::new().await, embedder().await);
    let api = sandbox.daemon().await;
    let session = talk(&sandbox, &api, "my cat", "Ok").await;
    for (format, path, cause) in [("ollama", "/wrong", "404"), ("anthropic", "", "no embeddings")] {
        use_embedder(&sandbox, format, &format!("{url}{path}"), "");
        let page = search(&api, &[("q", "cat")]).await.json;
        assert_eq!(ids(&page), [&*session]);
        assert_has(page["warning"].as_str().unwrap(), cause);
    }
}

/// No query has a word of the conversation that it should find.
#[tokio::test]
#[ignore = "needs a real server"]
async fn a_real_embedding_model_finds_conversations_by_their_subject() {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run `make test-real`"));
    let (url, model) = (variable("VANTAGE_TEST_OLLAMA_URL"), variable("VANTAGE_TEST_EMBEDDING_MODEL"));
    let cases = [
        ("Why is this SELECT so slow?", "The table has no index on that column.", "database performance"),
        (
            "Users get logged out after an hour",
            "The access token expires and is never refreshed.",
            "authentication timeout",
        ),
        ("Centre this div", "Use flexbox with justify-content.", "css layout"),
        ("The process keeps growing until it is killed", "The buffers are allocated and never freed.", "memory leak"),
        ("Undo my last commit", "Run git reset --soft HEAD~1.", "revert version control change"),
        ("Two threads hang forever", "Each waits for the mutex that the other holds.", "deadlock"),
    ];
    let sandbox = Sandbox::new().await;
    let (api, mut sessions) = (sandbox.daemon().await, Vec::new());
    for (prompt, answer, _) in cases {
        sessions.push(talk(&sandbox, &api, prompt, answer).await);
    }
    for (format, path) in [("ollama", ""), ("openai-chat", "/v1")] {
        let provider = format!("[providers.{format}x]\napi = '{format}'\nbase_url = '{url}{path}'");
        configure(&sandbox, &format!("embedding_model = '{format}x/{model}'"), &provider);
        until("the backlog", async || search(&api, &[("q", "anything")]).await.json["warning"].is_null()).await;
        for ((_, _, query), session) in cases.iter().zip(&sessions) {
            assert_eq!(found(&api, query).await.first(), Some(session), "{query}");
        }
        assert!(found(&api, "banana bread recipe").await.is_empty());
    }
}

#[tokio::test]
async fn embeddings_are_recorded_in_usage_and_stop_at_the_daily_cap() {
    let sandbox = Sandbox::new().await;
    let answer = json!({"data": [{"embedding": [1.0]}], "usage": {"prompt_tokens": 3}});
    sandbox.provider.reply("/embeddings", 200, answer);
    let priced = "[models.'openai-chatx/e']\npricing = { input = 1000000, output = 0 }\n[spending]\nper_day = 2";
    use_embedder(&sandbox, "openai-chat", &sandbox.provider.url(), priced);
    let api = sandbox.daemon().await;
    assert_eq!(api.post("/v1/search", json!({ "q": "cat" })).await.json["warning"], Value::Null);
    let used = &api.get("/v1/usage").await.json["by_model"][0];
    assert_eq!(json!([used["name"], used["tokens"]["input"], used["cost"]]), json!(["openai-chatx/e", 3, 3.0]));

    assert_has(api.post("/v1/search", json!({ "q": "cat" })).await.json["warning"].to_string(), "spending.per_day");
    assert_eq!(sandbox.provider.requests_to("/embeddings").len(), 1);
    assert_has(sandbox.vantage(&["ask", "Hi"]).await.stderr, "spending.per_day");
}
