//! opencode itself, on the scripted provider.

use std::env::consts::{ARCH, OS};
use std::fs;

use serde_json::{Value, json};

use crate::support::peers::installed;
use crate::support::provider::Turn;
use crate::support::{Api, Outcome, Sandbox, assert_has};

async fn with_opencode() -> (Sandbox, Api, String) {
    let sandbox = Sandbox::new().await;
    let (url, folder) = (sandbox.provider.url(), sandbox.home.join(".config/opencode"));
    let limit = json!({ "limit": { "context": 200_000, "output": 32_000 } });
    let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": format!("{url}/v1"), "apiKey": "none" },
        "models": { "test": limit, "other": limit } });
    let settings = json!({ "share": "disabled", "enabled_providers": ["local"], "model": "local/test",
        "provider": { "local": provider }, "agent": { "title": { "disable": true } } });
    // With these it downloads no plugin kit.
    fs::create_dir_all(folder.join("node_modules")).unwrap();
    let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
    fs::write(folder.join("package-lock.json"), lock.to_string()).unwrap();
    fs::write(folder.join("opencode.json"), settings.to_string()).unwrap();
    let off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
        .map(|it| format!("OPENCODE_DISABLE_{it} = '1'\n"));
    // Its link in `.bin` works only once an install script has run.
    let system = format!("{OS}-{ARCH}").replace("macos", "darwin").replace("x86_64", "x64").replace("aarch64", "arm64");
    sandbox.configure(&format!(
        "model = 'acp/opencode/local/other'\n[acp.opencode]\ncommand = '{}'\n[acp.opencode.env]\nnpm_config_offline = 'true'\n{}",
        installed(&format!("opencode-{system}/bin/opencode")).display(),
        off.concat()
    ));
    let api = sandbox.daemon().await;
    let session = api.session().await;
    (sandbox, api, session)
}

#[track_caller]
fn result(outcome: &Outcome) -> &Value {
    assert_eq!(outcome.status, "completed", "{}", outcome.error);
    &outcome.events.last().unwrap()["result"]
}

#[tokio::test]
#[ignore = "needs opencode: make test-peers"]
async fn opencode_makes_an_approved_edit_and_goes_on_after_a_restart() {
    let (sandbox, api, session) = with_opencode().await;
    let path = sandbox.write("a.py", "a = 1\nb = 2\n");
    sandbox.provider.script([
        Turn::call("read", json!({ "filePath": path })),
        Turn::call("edit", json!({ "filePath": path, "oldString": "a = 1", "newString": "a = 3" })),
        Turn::text("Changed."),
        Turn::text("You asked."),
    ]);
    let mut run = api.run(&session, json!({ "prompt": "Make it three" })).await;
    let approval = run.until("approval.requested").await;
    assert_has(approval["diff"].as_str().unwrap_or_else(|| panic!("{approval}")), "-a = 1\n+a = 3");
    assert_eq!(fs::read_to_string(&path).unwrap(), "a = 1\nb = 2\n");
    api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), json!({ "decision": "allow" })).await;
    assert_eq!(result(&run.finish().await)["markdown"], "Changed.");
    assert_eq!(fs::read_to_string(&path).unwrap(), "a = 3\nb = 2\n");
    assert_eq!(sandbox.provider.requests()[0].body["model"], "other");
    let changes = api.get(&format!("/v1/changes?workspace={}", sandbox.project.display())).await.json;
    assert_eq!(changes["items"][0]["hunks"][0]["old"], json!(["a = 1"]));

    sandbox.vantage(&["stop"]).await;
    let api = sandbox.daemon().await;
    assert_eq!(result(&api.ask(&session, "Why?").await)["markdown"], "You asked.");
    let history = sandbox.provider.requests()[3].body.to_string();
    assert!(history.contains("Make it three") && !history.contains("<earlier>"), "it has its own session");

    let listed = sandbox.vantage(&["agents", "sessions", "opencode"]).await.stdout;
    let loaded = sandbox.vantage(&["agents", "load", "opencode", listed.split(' ').next().unwrap()]).await.stdout;
    assert_has(json!(api.entries(loaded.trim()).await).to_string(), "edit a.py");
    for _ in 0..2 {
        api.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), "a = 1\nb = 2\n");
}

#[tokio::test]
#[ignore = "needs opencode: make test-peers"]
async fn opencode_annotates_through_the_mcp_server_and_may_not_write_meanwhile() {
    let (sandbox, api, session) = with_opencode().await;
    let path = sandbox.write("a.py", "a = 1\n");
    sandbox.provider.script([
        Turn::call("write", json!({ "filePath": path, "content": "gone" })),
        Turn::call(
            "vantage-run_submit_annotations",
            json!({ "annotations": [{ "line": 1, "anchor": "a = 1", "text": "Unused." }] }),
        ),
        Turn::text("Done."),
    ]);
    let request = json!({ "command": "annotate", "context": [{ "type": "code", "path": "a.py" }] });
    assert_has(result(&api.run(&session, request).await.finish().await).to_string(), "Unused.");
    assert_eq!(fs::read_to_string(&path).unwrap(), "a = 1\n");
}
