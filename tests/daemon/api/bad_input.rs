use reqwest::Method;
use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Reply, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn bad_requests_get_problems_that_name_the_cause() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = format!("/v1/sessions/{}", api.session().await);
    let runs = format!("{session}/runs");
    for (path, body, code, cause) in [
        ("/v1/sessions", r#"{"workspace": "#, "invalid_request", "line 1 column"),
        ("/v1/sessions", r#"{"workspace": "/"} x"#, "invalid_request", "trailing characters"),
        ("/v1/sessions", "", "invalid_request", "missing field `workspace`"),
        ("/v1/sessions", r#"{"workspace": "/no/such"}"#, "workspace_not_found", "/no/such does not exist"),
        ("/v1/sessions", r#"{"workspace": "src"}"#, "workspace_not_found", "relative"),
        (
            "/v1/sessions",
            r#"{"workspace": "/", "approval": "yolo"}"#,
            "invalid_request",
            "`approval`: unknown variant `yolo`",
        ),
        ("/v1/sessions/gone/runs", r#"{"prompt": "Hi"}"#, "not_found", "no session `gone`"),
        ("/v1/runs", r#"{"prompt": "Hi"}"#, "invalid_request", "missing field `workspace`"),
        ("/v1/health", "", "method_not_allowed", "POST"),
        ("/v2", "", "not_found", "no route /v2"),
        (&runs, r#"{"prompt": 1, "args": null}"#, "invalid_request", "`prompt`: invalid type"),
        (&runs, r#"{"prompt": " "}"#, "invalid_request", "prompt is empty"),
        (&runs, r#"{"prompt": "Hi", "command": "dance"}"#, "unknown_command", "no command `dance`"),
        (&runs, r#"{"prompt": "Hi", "settings": {"modle": "x"}}"#, "invalid_settings", "the request: `modle`"),
        (&runs, r#"{"prompt": "Hi", "setup": {"commands": {"explian": {}}}}"#, "invalid_settings", "commands.explian"),
        (&runs, r#"{"prompt": "Hi", "settings": {"model": "nowhere/x"}}"#, "unknown_model", "nowhere"),
        (
            &runs,
            r#"{"prompt": "Hi", "context": [{"type": "code", "text": "a", "range": {"start": 1, "end": 2}}]}"#,
            "invalid_request",
            "Lines 1-2",
        ),
    ] {
        let reply = Reply::to(api.request(Method::POST, path).body(body)).await;
        assert_has(reply.problem(code), cause);
    }
    for query in ["events?after=nonsense", "events?after=999", "entries?before=nonsense", "entries?limit=0"] {
        api.get(&format!("{session}/{query}")).await.problem("invalid_request");
    }
    assert!(api.get(&format!("{session}/entries")).await.json["items"].as_array().unwrap().is_empty());
}

#[tokio::test]
async fn a_bad_config_file_is_named_with_its_key_or_line_in_the_same_words_for_every_client() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let runs = format!("/v1/sessions/{}/runs", api.session().await);
    for (toml, cause) in [
        ("base_ulr = 'x'", "config.toml: `providers.local.base_ulr`: unknown field"),
        ("context_window = 'big'", "`providers.local.context_window`: invalid type"),
        ("[[agent.models]]\napiKey = 'hunter2", "config.toml, line 6"),
        ("[permission.deny.read.arguments]\npath = ['(']", "Bad rule permission.deny.read"),
    ] {
        sandbox.configure_more(toml);
        let reply = api.post(&runs, json!({ "prompt": "Hi" })).await;
        let detail = reply.problem("invalid_settings");
        assert_has(detail, cause);
        assert_lacks(detail, "hunter2");
        assert_eq!(api.post("/v1/check", json!({})).await.json["problem"]["detail"], detail);
        let output = sandbox.vantage(&["ask", "Hi"]).await;
        assert_eq!((output.code, &*output.stdout, output.stderr), (Some(1), "", format!("vantage: {detail}\n")));
    }
}

#[tokio::test]
async fn a_config_file_and_a_body_may_have_a_bom_and_crlf() {
    let sandbox = Sandbox::new().await;
    let clean = std::fs::read_to_string(sandbox.state.join("config.toml")).unwrap();
    sandbox.configure(&format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")));
    sandbox.provider.script([Turn::text("Fine.")]);
    let api = sandbox.daemon().await;
    let body = format!("\u{feff}{{\r\n\"workspace\": {}\r\n}}\r\n", json!(sandbox.project));
    let session = Reply::to(api.request(Method::POST, "/v1/sessions").body(body)).await.json;
    assert_eq!(api.ask(session["id"].as_str().unwrap(), "Hi").await.text, "Fine.");
}

#[tokio::test]
async fn a_workspace_that_has_gone_is_named() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let runs = format!("/v1/sessions/{}/runs", api.session().await);
    std::fs::remove_dir_all(&sandbox.project).unwrap();
    assert_has(api.post(&runs, json!({ "prompt": "Hi" })).await.problem("workspace_not_found"), "does not exist");
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused() {
    let sandbox = Sandbox::new().await;
    let request = sandbox.daemon().await.request(Method::POST, "/v1/sessions").body(vec![b' '; (32 << 20) + 1]);
    assert_has(Reply::to(request).await.problem("too_large"), "32 MiB");
}
