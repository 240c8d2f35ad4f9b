//! `agent.runtime`, against a stand-in for the bridge.

use serde_json::{Value, json};

use super::{Bridge, ask, post, question, report, run, sent};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn each_request_forks_the_parents_latest_turn_on_its_model() {
    let sandbox = Sandbox::new().await;
    let bridge = Bridge::start(&sandbox, 1, report(&sandbox, "PARENT ONE"));
    let (first, notices) = ask(&sandbox, question("adjacent")).await;
    for part in ["Fix the cart", "path: cart.lua", "local sum = 0", "PARENT ONE", "of-pi"] {
        assert_has(&first, part);
    }
    assert_lacks(first, "PRIVATE THOUGHT");
    assert_eq!(notices, "Forked Pi session s1 at leaf1, for local/of-pi.");

    let mut later = report(&sandbox, "PARENT TWO");
    (later["busy"], later["thinking"]) = (json!(true), json!("high"));
    bridge.answer(later);
    let (second, notices) = ask(&sandbox, question("adjacent")).await;
    assert_has(&second, "PARENT TWO");
    assert_lacks(&second, "FORK'S ANSWER");
    assert_eq!(sent(&sandbox)["reasoning_effort"], "high");
    assert_has(notices, "latest completed turn");
    assert_lacks(sandbox.written(), "PARENT");
}

#[tokio::test]
async fn commands_keep_their_tools_and_only_those_of_the_agent_runtime_fork() {
    let sandbox = Sandbox::new().await;
    let bridge = Bridge::start(&sandbox, 1, report(&sandbox, "PARENT"));
    let with = |mut body: Value, runtime: &str| {
        body["setup"] = json!({ "agent": { "runtime": runtime } });
        body["context"] = json!([{ "type": "code", "path": "a.lua", "text": "return 1\n" }]);
        body
    };
    for body in [json!({ "prompt": "Hi" }), json!({ "command": "explain", "args": { "runtime": "completion" } })] {
        ask(&sandbox, with(body, "adjacent")).await;
        assert_eq!(sent(&sandbox)["model"], "test");
    }
    for runtime in ["builtin", "pi"] {
        assert_lacks(ask(&sandbox, question(runtime)).await.0, "PARENT");
    }
    assert!(bridge.asked.lock().is_empty());

    for command in ["explain", "edit", "annotate"] {
        let turn = || match command {
            "annotate" => Turn::call("submit_annotations", json!({ "annotations": [] })),
            _ => Turn::text("Done."),
        };
        let body = json!({ "command": command, "prompt": "Go" });
        run(&sandbox, with(body.clone(), "builtin"), turn()).await;
        let usual = sent(&sandbox);
        run(&sandbox, with(body, "adjacent"), turn()).await;
        assert_has(sent(&sandbox).to_string(), "PARENT");
        assert_eq!(
            (&sent(&sandbox)["tools"], &sent(&sandbox)["messages"][0]),
            (&usual["tools"], &usual["messages"][0])
        );
    }
}

#[tokio::test]
async fn a_fork_is_valid_in_every_wire_format() {
    let sandbox = Sandbox::new().await;
    let mut midway = report(&sandbox, "");
    midway["messages"].as_array_mut().unwrap().pop();
    let _bridge = Bridge::start(&sandbox, 1, midway);
    let paths = [
        ("openai-chat", "/v1"),
        ("openai-responses", "/v1"),
        ("anthropic", "/v1"),
        ("gemini", "/v1beta"),
        ("ollama", ""),
    ];
    for (api, path) in paths {
        let url = sandbox.provider.url();
        sandbox
            .configure(&format!("[providers.local]\napi = '{api}'\nbase_url = '{url}{path}'\ncontext_window = 32000"));
        assert_has(ask(&sandbox, question("adjacent")).await.0, "local sum = 0");
    }
}

#[tokio::test]
async fn a_new_conversation_forks_from_nothing() {
    let sandbox = Sandbox::new().await;
    let mut empty = report(&sandbox, "");
    (empty["messages"], empty["leaf"]) = (json!([]), Value::Null);
    let _bridge = Bridge::start(&sandbox, 1, empty);
    assert_has(ask(&sandbox, question("adjacent")).await.1, "at its start");
    assert_eq!(sent(&sandbox)["messages"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn adjacent_needs_exactly_one_bridge() {
    let sandbox = Sandbox::new().await;
    Bridge::start(&sandbox, 1, json!({})).crash().await;
    assert_has(
        post(&sandbox, "/v1/runs", question("adjacent")).await.problem("peer_failed"),
        "no Pi with Vantage's bridge",
    );

    let bridges = [2, 3].map(|pid| Bridge::start(&sandbox, pid, report(&sandbox, &format!("PI {pid}"))));
    for runtime in ["adjacent", "auto"] {
        assert_has(post(&sandbox, "/v1/runs", question(runtime)).await.problem("conflict"), "-3.sock");
    }
    assert!(sandbox.provider.requests().is_empty());
    let mut chosen = question("adjacent");
    chosen["setup"]["agent"]["adjacent"] = json!({ "socket_path": bridges[1].socket });
    assert_has(ask(&sandbox, chosen).await.0, "PI 3");

    let mut picked = question("builtin");
    picked["args"]["adjacent"] = post(&sandbox, "/v1/adjacent", json!({})).await.json["items"][0]["choice"].clone();
    assert_has(ask(&sandbox, picked).await.0, "PI 2");
}

#[tokio::test]
async fn auto_keeps_to_what_it_first_found() {
    let alone = Sandbox::new().await;
    ask(&alone, question("auto")).await;
    let _late = Bridge::start(&alone, 1, report(&alone, "PARENT"));
    post(&alone, "/v1/buddy/reset", json!({})).await;
    assert_lacks(ask(&alone, question("adjacent-or-pi")).await.0, "PARENT");

    let sandbox = Sandbox::new().await;
    let first = Bridge::start(&sandbox, 1, json!("junk"));
    post(&sandbox, "/v1/runs", question("auto")).await.problem("peer_failed");
    first.answer(report(&sandbox, "FIRST"));
    let status = post(&sandbox, "/v1/buddy/status", json!({ "setup": question("auto")["setup"] })).await;
    assert_eq!(status.json["model"], "local/of-pi");
    let _second = Bridge::start(&sandbox, 2, report(&sandbox, "SECOND"));
    assert_has(ask(&sandbox, question("auto")).await.0, "FIRST");
    first.crash().await;
    assert_has(post(&sandbox, "/v1/runs", question("auto")).await.problem("peer_failed"), "is gone");
}

#[tokio::test]
async fn a_bridge_that_misbehaves_fails_that_request_alone() {
    let sandbox = Sandbox::new().await;
    let bridge = Bridge::start(&sandbox, 1, json!({}));
    let (whole, mut elsewhere) = (report(&sandbox, "PARENT").to_string(), report(&sandbox, "PARENT"));
    elsewhere["workspace"] = json!(sandbox.home);
    for (reply, cause) in [
        (Some("\u{0}junk".to_owned()), "something other than"),
        (Some(whole[..whole.len() - 9].to_owned()), "hung up early"),
        (Some(json!({ "version": 1, "error": "Try again." }).to_string()), "says: Try again."),
        (Some(json!({ "version": 2 }).to_string()), "another version"),
        (Some(elsewhere.to_string()), "the workspace's root"),
        (Some(" ".repeat((32 << 20) + 1)), "32 MiB"),
        (None, "no answer in 5 s"),
    ] {
        *bridge.reply.lock() = reply;
        let refusal = post(&sandbox, "/v1/runs", question("auto")).await;
        assert_has(refusal.problem("peer_failed"), cause);
        assert_has(refusal.problem("peer_failed"), bridge.socket.to_str().unwrap());
    }
    assert!(sandbox.provider.requests().is_empty());
    bridge.answer(whole);
    assert_has(ask(&sandbox, question("auto")).await.0, "PARENT");
}

#[tokio::test]
async fn a_provider_comes_from_the_settings_or_from_pis_own_file() {
    let sandbox = Sandbox::new().await;
    let mut theirs = report(&sandbox, "PARENT");
    theirs["model"]["provider"] = json!("theirs");
    let _bridge = Bridge::start(&sandbox, 1, theirs);
    let mut body = question("adjacent");
    body["setup"]["agent"]["options"] = json!({ "apiKey": "key-of-local" });
    let refusal = post(&sandbox, "/v1/runs", body.clone()).await;
    assert_has(refusal.problem("unknown_model"), "Pi's model, theirs/of-pi: there is no provider `theirs`");

    body["env"]["THEIR_KEY"] = json!("from-variable");
    for (written, key) in [
        (json!("plain-key"), Some("plain-key")),
        (json!("${THEIR_KEY}"), Some("from-variable")),
        (json!("!echo printed"), Some("printed")),
        (Value::Null, None),
    ] {
        let provider = json!({ "baseUrl": sandbox.provider.url(), "api": "anthropic-messages", "apiKey": written });
        sandbox.write("../home/.pi/agent/models.json", json!({ "providers": { "theirs": provider } }).to_string());
        ask(&sandbox, body.clone()).await;
        let request = sandbox.provider.requests().pop().unwrap();
        let given = request.headers.get("x-api-key").map(|key| key.to_str().unwrap());
        assert_eq!((&*request.path, given), ("/v1/messages", key));
    }
    assert_lacks(sandbox.written(), "plain-key");
}

#[tokio::test]
async fn privacy_binds_pis_provider_too() {
    let sandbox = Sandbox::new().await;
    let _bridge = Bridge::start(&sandbox, 1, report(&sandbox, "PARENT"));
    sandbox.configure_more("[[privacy]]\nproviders = ['ollama']");
    assert_has(post(&sandbox, "/v1/runs", question("adjacent")).await.problem("forbidden"), "Nothing was sent");

    sandbox.configure_more("[[privacy]]\nexclude = ['cart.lua']");
    let (sent, notices) = ask(&sandbox, question("adjacent")).await;
    assert_lacks(sent, "local sum");
    assert_has(notices, "Kept from the model: cart.lua");
}
