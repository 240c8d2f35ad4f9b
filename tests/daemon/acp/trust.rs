//! A project's own settings for agents.

use serde_json::json;

use super::puppet::Stage;
use crate::support::{assert_has, assert_lacks};

async fn assert_refused(stage: &Stage) {
    let outcome = stage.api.ask(&stage.session, "Hi").await;
    assert_eq!(outcome.error["code"], "forbidden");
    assert_has(outcome.error["detail"].to_string(), "vantage trust");
    for route in ["options", "sessions", "login"] {
        let body = json!({ "workspace": stage.sandbox.project });
        stage.api.post(&format!("/v1/agents/puppet/{route}"), body).await.problem("forbidden");
    }
}

#[tokio::test]
async fn no_agent_starts_until_exactly_the_files_that_it_would_load_are_trusted() {
    let stage = Stage::new().await;
    stage.sandbox.write(".claude/commands/plain.md", "---\ndescription: Only a prompt\n---\nReview this!");
    stage.sandbox.write(".opencode/package.json", r#"{ "dependencies": { "@opencode-ai/plugin": "1.2.3" } }"#);
    for (name, text) in [
        (".claude/settings.json", r#"{ "hooks": {} }"#),
        (".claude/skills/a/SKILL.md", "\u{feff}---\r\n\"hooks\": {}\r\n---\r\nText"),
        (".claude/commands/status.md", "Status: !`./run.sh`"),
        (".codex/config.toml", "[mcp_servers.a]"),
        (".opencode/plugins/a/index.ts", "run()"),
        (".opencode/package.json", r#"{ "dependencies": { "@opencode-ai/plugin": "file:../mine" } }"#),
        (".claude/settings.json", r#"{ "hooks": { "SessionStart": [] } }"#),
    ] {
        stage.sandbox.write(name, text);
        assert_refused(&stage).await;
        let shown = stage.sandbox.vantage(&["trust", "--yes"]).await.stdout;
        assert_has(&shown, name);
        assert_lacks(&shown, "plain.md");
    }
    let (run, mut agent) = stage.begin("Go").await;
    agent.finish("Done.", run).await;

    stage.sandbox.write(".claude/settings.local.json", "{}");
    assert_refused(&stage).await;
}
