use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

/// The exit code, and a line for each finding that is not well.
async fn faults(sandbox: &Sandbox) -> (i32, String) {
    let output = sandbox.vantage(&["doctor"]).await;
    let faults = output.stdout.lines().filter(|line| !line.starts_with("ok "));
    (output.code.unwrap(), faults.collect::<Vec<_>>().join("\n"))
}

#[tokio::test]
async fn it_checks_every_topic_shows_no_key_and_calls_no_model() {
    let sandbox = Sandbox::new().await;
    let output =
        Output::of(sandbox.command(BINARY).env("OPENAI_API_KEY", "sk-secret").args(["doctor", "--json"])).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let mut topics: Vec<_> = report["items"].as_array().unwrap().iter().map(|item| &item["topic"]).collect();
    topics.dedup();
    assert_eq!(topics, ["daemon", "socket", "settings", "model", "keys", "database", "watching", "storage"]);
    assert_has(&output.stdout, "OPENAI_API_KEY");
    assert_lacks(&output.stdout, "sk-secret");
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn it_names_each_fault_with_its_remedy() {
    let sandbox = Sandbox::new().await;
    let open = |name: &str, mode| fs::set_permissions(sandbox.state.join(name), Permissions::from_mode(mode)).unwrap();
    Output::of(sandbox.command(BINARY).env("VANTAGE_WATCH_LIMIT", "0").arg("start")).await;
    sandbox.configure_more("[agent.options]\napiKey = 'sk-secret'");
    fs::write(sandbox.state.join("credentials.json"), "{}").unwrap();
    for name in ["config.toml", "credentials.json", "daemon.sock"] {
        open(name, 0o644);
    }
    let (code, found) = faults(&sandbox).await;
    assert_eq!((code, found.matches("Run `chmod 600 ").count()), (0, 3), "{found}");
    if cfg!(target_os = "linux") {
        assert_has(&found, "raise VANTAGE_WATCH_LIMIT");
    }

    for (settings, topic, named) in
        [("modle = 'x'", "settings", "modle"), ("model = 'openai/gpt-5'", "model", "OPENAI_API_KEY")]
    {
        sandbox.configure(settings);
        let (code, found) = faults(&sandbox).await;
        assert_eq!(code, 1);
        assert_has(found.lines().find(|line| line.starts_with(&format!("ERROR   {topic}"))).unwrap(), named);
    }
}

#[tokio::test]
async fn with_a_daemon_that_cannot_start_it_says_why_and_still_reads_the_settings() {
    let sandbox = Sandbox::new().await;
    fs::write(sandbox.state.join("vantage.db"), "not a database ".repeat(500)).unwrap();
    sandbox.configure("model = ");
    let (code, found) = faults(&sandbox).await;
    assert_eq!(code, 1);
    assert_has(&found, "vantage.db");
    assert_has(&found, "config.toml, line 1");
}

#[tokio::test]
async fn a_database_that_grows_between_checks_is_not_called_damaged() {
    let sandbox = Sandbox::new().await;
    for round in 0..3 {
        sandbox.provider.script([Turn::text("An answer with words to index.")]);
        sandbox.vantage(&["ask", &format!("question {round}")]).await;
        assert_has(sandbox.vantage(&["sessions", "search", "words"]).await.stdout, "words");
        assert_eq!(faults(&sandbox).await, (0, String::new()));
    }
}
