//! Servers on the user's own machine, which say for themselves what a model can do.

use serde_json::{Value, json};

use super::library::Library;
use super::{Conversation, assert_answers};
use crate::support::assert_has;
use crate::support::provider::{Format, Turn};

fn shown(trained: u64, capabilities: &[&str]) -> Value {
    json!({"model_info": {"llama.context_length": trained}, "capabilities": capabilities})
}

#[tokio::test]
async fn ollama_is_sent_the_context_size_that_is_budgeted_against() {
    let modelfile = json!({"parameters": "stop \"x\"\nnum_ctx     2048"});
    let own = |options| json!({"models": {"ollama/x": options}});
    for (show, settings, expected) in [
        (shown(8192, &[]), json!({}), 8192),
        (shown(262_144, &[]), json!({}), 32_768),
        (shown(262_144, &[]), json!({"providers": {"ollama": {"context_window": 65_536}}}), 65_536),
        (shown(8192, &[]), json!({"providers": {"ollama": {"context_window": 65_536}}}), 8192),
        (shown(8192, &[]), own(json!({"context_window": 4096})), 4096),
        (shown(8192, &[]), own(json!({"options": {"num_ctx": 1024}})), 1024),
        (modelfile, json!({}), 2048),
    ] {
        let library = Library::new(|_| settings).await;
        library.provider.reply("/api/show", 200, show);
        assert_eq!(library.resolve("ollama/x").await.unwrap().context_window(), Some(expected));
        library.ask("ollama/x").await.unwrap();
        let body = library.provider.requests().pop().unwrap().body;
        assert_eq!((&body["options"]["num_ctx"], &body["truncate"]), (&json!(expected), &json!(false)));
        assert_eq!(library.provider.requests_to("/api/show").len(), 1);
    }
}

#[tokio::test]
async fn a_model_that_ollama_says_has_no_tools_is_offered_none() {
    let chat = Conversation::speaking(Format::Ollama, "").await;
    chat.sandbox.provider.reply("/api/show", 200, shown(8192, &["completion"]));
    let outcome = chat.ask_with(json!({"agent": {"options": {"reasoning": "high"}}}), [Turn::text("Yes.")]).await;
    assert_answers(&outcome, "Yes.");
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "takes no tools");
    assert_eq!((chat.last().body.get("tools"), chat.last().body.get("think")), (None, None));
}

#[tokio::test]
async fn llama_cpp_and_lm_studio_are_asked_for_their_windows() {
    let library = Library::new(|url| {
        let at = json!({"base_url": format!("{url}/v1")});
        json!({"providers": {"llamacpp": at, "lmstudio": at}})
    })
    .await;
    library.provider.reply("/props", 200, json!({"default_generation_settings": {"n_ctx": 4096}}));
    library.provider.reply("/api/v0/models/x", 200, json!({"loaded_context_length": 2048}));
    assert_eq!(library.resolve("llamacpp/x").await.unwrap().context_window(), Some(4096));
    assert_eq!(library.resolve("lmstudio/x").await.unwrap().context_window(), Some(2048));
    library.ask("lmstudio/x").await.unwrap();
    assert!(!library.provider.requests()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_first_run_picks_a_local_ollama_model_that_takes_tools() {
    let library = Library::new(|_| json!({})).await;
    let cloud = json!({"name": "big:cloud", "remote_host": "https://ollama.invalid"});
    let models = json!([cloud, {"name": "nomic-embed-text"}, {"name": "plain"}, {"name": "able"}]);
    library.provider.reply("/api/tags", 200, json!({"models": []}));
    library.provider.reply("/api/tags", 200, json!({"models": models}));
    library.provider.reply("/api/show", 200, shown(8192, &["completion"]));
    library.provider.reply("/api/show", 200, shown(8192, &["completion", "tools"]));
    let discover = async || library.models.discover(&library.settings, &library.env).await.map(|found| found.name);
    assert_has(discover().await.unwrap_err().detail, "ollama pull");
    assert_eq!(discover().await.unwrap(), "ollama/able");
}
