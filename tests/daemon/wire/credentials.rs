//! Where a key comes from.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use vantage_protocol::{ErrorCode, LoginStep};

use super::library::Library;
use super::{Conversation, KEY, assert_answers};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks};

async fn groq() -> Library {
    Library::new(|url| json!({"providers": {"groq": {"base_url": format!("{url}/v1")}}})).await
}

async fn key_sent(library: &Library) -> String {
    library.ask("groq/x").await.unwrap();
    library.header("authorization").replace("Bearer ", "")
}

#[tokio::test]
async fn a_presets_key_outranks_the_options_and_neither_reaches_the_body() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let preset = json!({"name": "mine", "provider": "via-chat", "model": "test", "apiKey": "preset-key"});
    for (model, key) in [("mine", "preset-key"), ("via-chat/test", "option-key")] {
        let settings = json!({"model": model, "agent": {"models": [preset], "options": {"apiKey": "option-key"}}});
        assert_answers(&chat.ask_with(settings, [Turn::text("Yes.")]).await, "Yes.");
        assert_eq!(chat.last().headers["authorization"], format!("Bearer {key}"));
        assert_lacks(chat.last().body.to_string() + &chat.sandbox.written(), key);
    }
}

#[tokio::test]
async fn a_key_command_runs_once_sees_no_key_and_runs_again_when_refused() {
    let command = r#"echo "run $SCRIPTED_KEY" >> ~/runs; echo key-$(grep -c run ~/runs); echo notes"#;
    let chat = Conversation::speaking(Format::Chat, &format!("api_key_command = '{command}'")).await;
    assert_answers(&chat.ask([Turn::text("One.")]).await, "One.");
    assert_answers(&chat.ask([Turn::error(401, "Expired"), Turn::text("Two.")]).await, "Two.");
    let keys: Vec<_> = chat.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(keys, ["Bearer key-1", "Bearer key-1", "Bearer key-2"]);
    assert_lacks(std::fs::read_to_string(chat.sandbox.home.join("runs")).unwrap(), KEY);

    let failing = json!({"providers": {"via-chat": {"api_key_command": "echo hunter2; exit 3"}}});
    let detail = chat.refused(failing, "missing_key").await;
    assert_has(&detail, "3");
    assert_lacks(&detail, "hunter2");
}

#[tokio::test]
async fn a_key_written_where_a_variables_name_belongs_is_not_repeated() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let detail = chat.refused(json!({"providers": {"via-chat": {"api_key_env": KEY}}}), "missing_key").await;
    assert_has(&detail, "api_key_env");
    assert_lacks(&detail, KEY);
}

#[tokio::test]
async fn a_pasted_key_is_private_lasts_and_yields_to_a_variable() {
    let mut library = groq().await;
    assert_eq!(library.login("groq", Some("two words")).await.unwrap_err().code, ErrorCode::InvalidRequest);
    assert_eq!(
        library.login("groq", Some(" pasted\n")).await.unwrap(),
        [LoginStep::Done { message: "Logged in to groq.".into() }]
    );
    let file = library.home.path().join("credentials.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    library.restart();
    assert_eq!(key_sent(&library).await, "pasted");

    library.env.0.insert("GROQ_API_KEY".into(), "exported".into());
    assert_eq!(key_sent(&library).await, "exported");
    library.env.0.remove("GROQ_API_KEY");
    assert_eq!([library.logout("groq"), library.logout("groq")], [true, false]);
    assert_eq!(library.ask("groq/x").await.unwrap_err().code, ErrorCode::MissingKey);
    assert_lacks(std::fs::read_to_string(file).unwrap(), "pasted");
}

#[tokio::test]
async fn a_damaged_file_of_logins_is_named_and_not_overwritten() {
    let library = groq().await;
    library.write("credentials.json", &json!({"groq": "hunter2"}));
    let problem = library.login("groq", Some("new")).await.unwrap_err();
    assert_has(&problem.detail, "credentials.json");
    assert_lacks(&problem.detail, "hunter2");
    assert_has(std::fs::read_to_string(library.home.path().join("credentials.json")).unwrap(), "hunter2");
}

#[tokio::test]
async fn pis_keys_are_read_in_each_form_and_only_offered_on_a_first_run() {
    let mut library = groq().await;
    library.env.0.insert("ELSEWHERE".into(), "from-variable".into());
    for (written, key) in [("plain", "plain"), ("!echo from-command", "from-command"), ("ELSEWHERE", "from-variable")] {
        library.write(".pi/agent/auth.json", &json!({"groq": {"type": "api_key", "key": written}}));
        assert_eq!(key_sent(&library).await, key);
    }
    let problem = library.models.discover(&library.settings, &library.env).await.err().unwrap();
    assert_has(problem.detail, ".pi/agent/auth.json, run `vantage models --use groq/");

    library.write("own.json", &json!({"groq": {"type": "api_key", "key": "named"}}));
    library.settings.agent.auth.path = Some("~/own.json".into());
    assert_eq!(key_sent(&library).await, "named");
}

#[tokio::test]
async fn pis_folder_variable_key_templates_and_both_azure_names_are_read() {
    let mut library = Library::new(|url| json!({"providers": {"azure": {"base_url": format!("{url}/v1")}}})).await;
    library.env.0.extend([("PI_CODING_AGENT_DIR".into(), "~/moved".into()), ("PART".into(), "one".into())]);
    library.write(".pi/agent/auth.json", &json!({"azure": {"type": "api_key", "key": "unused"}}));
    for (name, written, key) in [
        ("azure", "new-name", "new-name"),
        ("azure-openai-responses", "old-name", "old-name"),
        ("azure", "${PART}_$OWN-$$x", "one_two-$x"),
    ] {
        library.write("moved/auth.json", &json!({name: {"type": "api_key", "key": written, "env": {"OWN": "two"}}}));
        library.ask("azure/x").await.unwrap();
        assert_eq!(library.header("authorization"), format!("Bearer {key}"));
    }
}
