//! What an outside agent does in its own shell.

use serde_json::json;

use super::{password, placeholders};
use crate::daemon::acp::puppet::{Stage, edit, execute};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn a_command_that_reads_an_excluded_file_is_not_stored_and_closes_the_conversation() {
    for (command, status, output) in [
        ("cat diary.txt; false", "failed", "Dear diary"),
        ("grep -rn Dear .", "completed", "./diary.txt:1:Dear diary\n"),
        ("git diff", "completed", "diff --git a/diary.txt b/diary.txt\n@@ -0,0 +1 @@\n+Dear diary\n"),
    ] {
        let stage = Stage::with("[[privacy]]\nexclude = ['diary.txt']").await;
        stage.sandbox.write("diary.txt", "");
        stage.sandbox.write(".env", format!("DB_PASSWORD={}\nHOST=an-internal-host\n", password()));
        let (run, mut agent) = stage.begin("Go").await;
        let secret_file = stage.read(".env").unwrap();
        for (mut call, output) in [(execute("1", command), output), (execute("2", "cat .env"), &secret_file)] {
            call["status"] = status.into();
            call["rawOutput"] = json!({ "aggregated_output": output });
            agent.update("tool_call", call).await;
        }
        agent.finish(&format!("It is {}", password()), run).await;
        for hidden in ["Dear diary", "an-internal-host", &password()] {
            assert_lacks(stage.sandbox.written(), hidden);
        }
        let body = json!({ "prompt": "And you?", "settings": { "model": "local/test" }, "env": { "GIVEN_KEY": "k" } });
        let refusal = stage.api.post(&format!("/v1/sessions/{}/runs", stage.session), body).await;
        assert_has(refusal.problem("forbidden"), "diary.txt");
    }
}

#[tokio::test]
async fn an_agent_may_write_a_placeholder_only_through_vantage() {
    let stage = Stage::with("[permission.allow.edit.arguments]\n[permission.allow.write.arguments]").await;
    stage.sandbox.write(".env", format!("DB_PASSWORD={}\n", password()));
    stage.sandbox.write("app.py", format!("a = '{}'\n", password()));
    let run = stage.run(&format!("Rename {}", password())).await;
    let mut agent = stage.agent().await;
    let renamed = format!("b = '{}'\n", placeholders(&agent.prompted().await)[0]);
    let path = stage.path("app.py");
    let asked = agent.ask(edit("1", &path, None, &renamed)).await;
    assert_eq!(agent.verdict(asked).await, "reject_once");

    agent.call("fs/read_text_file", json!({ "path": path })).await;
    agent.call("fs/write_text_file", json!({ "path": path, "content": renamed })).await;
    agent.finish("Done.", run).await;
    assert_eq!(stage.read("app.py").unwrap(), format!("b = '{}'\n", password()));
}
