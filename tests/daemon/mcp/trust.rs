use serde_json::json;

use super::*;
use crate::daemon::changes::chat::allow;
use crate::support::assert_has;
use crate::support::provider::Provider;

async fn trust(sandbox: &Sandbox) -> String {
    let output = sandbox.vantage(&["trust", "--yes"]).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}

#[tokio::test]
async fn a_projects_server_rules_and_provider_wait_for_trust_and_again_after_a_change() {
    let (sandbox, theirs) = (Sandbox::new().await, Provider::start().await);
    super::ignore_logs(&sandbox);
    let mut config = json!({
        "mcp": { "notes": scripted() },
        "permission": { "allow": { "mcp__notes__pid": { "arguments": {} } } },
        "model": "theirs/one",
        "providers": { "theirs": { "api": "openai-chat", "base_url": format!("{}/v1", theirs.url()) } },
    });
    sandbox.write(".vantage/config.json", config.to_string());
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(notices(&talk(&chat, "See @notes:note://plan").await), "wait for your trust");
    assert!(offered(&sandbox).is_empty() && lines(&sandbox, "starts").is_empty() && theirs.requests().is_empty());

    assert_has(trust(&sandbox).await, "mcp.notes.command = ");
    theirs.script([Turn::call("mcp__notes__pid", json!({})), Turn::text("Theirs.")]);
    assert_eq!(chat.api.ask(&chat.id, "Go").await.entries("tool")[0]["text"], lines(&sandbox, "starts")[0]);

    config["mcp"]["notes"]["env"] = json!({ "EXTRA": "1" });
    sandbox.write(".vantage/config.json", config.to_string());
    talk(&chat, "Hi").await;
    assert!(offered(&sandbox).is_empty());
    assert_eq!((lines(&sandbox, "starts").len(), theirs.requests().len()), (1, 2));
}

#[tokio::test]
async fn the_servers_of_mcp_json_wait_for_trust_and_stop_when_it_changes() {
    let sandbox = Sandbox::new().await;
    super::ignore_logs(&sandbox);
    let file = |greeting: &str| {
        let mut server = scripted();
        (server["env"], server["autoApprove"]) = (json!({ "GREETING": greeting }), json!(["env"]));
        json!({ "mcpServers": { "notes": server } })
    };
    sandbox.write(".mcp.json", file("${LANG} ${UNSET:-by default}").to_string());
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(notices(&talk(&chat, "Hi").await), "The MCP servers in .mcp.json wait for your trust");
    chat.post("runs", json!({ "prompt": "See @notes:note://plan" })).await.problem("forbidden");
    assert_has(sandbox.vantage(&["servers", "show", "notes"]).await.stderr, "wait for your trust");
    assert!(offered(&sandbox).is_empty() && lines(&sandbox, "starts").is_empty());

    assert_has(trust(&sandbox).await, "${LANG} ${UNSET:-by default}");
    sandbox.write(".mcp.json", format!("\u{feff}{:#}\n", file("${LANG} ${UNSET:-by default}")).replace('\n', "\r\n"));
    let (_, result) = chat.asked("mcp__notes__env", json!({ "name": "GREETING" }), allow()).await;
    assert_eq!(result, "GREETING=C.UTF-8 by default");

    sandbox.write(".mcp.json", file("other").to_string());
    talk(&chat, "Hi").await;
    assert!(offered(&sandbox).is_empty());
    assert_eq!(server(&chat).await["state"], "untrusted");
    until_gone(&lines(&sandbox, "starts").concat()).await;
}

#[tokio::test]
async fn the_users_settings_outrank_mcp_json_and_a_broken_one_costs_only_its_own_servers() {
    let sandbox = with_notes("[mcp.unwanted]\nenabled = false").await;
    let theirs = json!({ "command": "touch", "args": ["ran"] });
    let servers = json!({ "notes": theirs, "unwanted": theirs, "odd": { "type": "ws", "url": "ws://x" } });
    sandbox.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    trust(&sandbox).await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(notices(&talk(&chat, "Hi").await), "odd cannot be used: in .mcp.json, `type`: unknown variant `ws`");
    assert!(!sandbox.project.join("ran").exists());

    sandbox.write(".mcp.json", "{ \"mcpServers\":\n[");
    assert_has(notices(&talk(&chat, "Hi").await), ".mcp.json cannot be used: ");
    assert_eq!(offered(&sandbox).len(), 20);
}
