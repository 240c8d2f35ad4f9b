//! An edit puts the real values back, and nothing else does.

use serde_json::json;

use super::{password, placeholders, private_key, token, with_env_file};
use crate::daemon::changes::chat::*;
use crate::daemon::explain::{annotating, result, run};
use crate::daemon::review::{finding, review, review_json, submitting};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, assert_has, assert_lacks};

fn settings() -> String {
    format!("password = '{}'\ntoken = '{}'\nretries = 1\n", password(), token())
}

/// Returns the placeholders that the model sees in the file.
async fn read(chat: &Chat<'_>, path: &str) -> Vec<String> {
    placeholders(&chat.call("read", json!({ "path": path })).await)
}

#[tokio::test]
async fn every_edit_tool_keeps_the_values_of_its_file_even_after_a_restart() {
    let sandbox = with_env_file("").await;
    let original = format!("\u{feff}{}{}", settings(), private_key()).replace('\n', "\r\n");
    sandbox.write("app.py", &original);
    let chat = Chat::new(&sandbox, "edits").await;
    let shown = chat.call("read", json!({ "path": "app.py" })).await;
    let masked: String = shown.lines().map(|line| line.split_once('\t').unwrap().1.to_owned() + "\n").collect();
    let [first, second, ..] = &placeholders(&shown)[..] else { panic!("{shown}") };
    sandbox.vantage(&["stop"]).await;
    let chat = Chat { api: sandbox.daemon().await, ..chat };

    assert_has(
        chat.call("write", json!({ "path": "app.py", "content": masked.replace("= 1", "= 2") })).await,
        "Changed",
    );
    chat.edit("app.py", &format!("password = '{first}'"), &format!("PASSWORD = \"{first}\"")).await;
    let patch = format!(
        "*** Begin Patch\n*** Update File: app.py\n@@\n-token = '{second}'\n+TOKEN = '{second}'\n*** End Patch"
    );
    chat.call("apply_patch", json!({ "input": patch })).await;
    let expected = original.replace("retries = 1", "retries = 2").replace("token =", "TOKEN =");
    let expected = expected.replace(&format!("password = '{}'", password()), &format!("PASSWORD = \"{}\"", password()));
    assert_file(&sandbox, "app.py", &expected);
    assert_lacks(last_request(&sandbox), &password());
    for _ in 0..3 {
        chat.undo().await;
    }
    assert_file(&sandbox, "app.py", &original);
}

#[tokio::test]
async fn an_edit_asks_before_it_puts_a_value_into_another_file() {
    let sandbox = with_env_file("[permission.allow.write.arguments]\npath = ['.']").await;
    sandbox.write("app.py", settings());
    let chat = Chat::new(&sandbox, "auto").await;
    let placeholder = read(&chat, "app.py").await.remove(0);
    let write = json!({ "path": "public.js", "content": format!("const key = '{placeholder}'\n") });
    let (approval, _) = chat.asked("write", write.clone(), deny()).await;
    assert_eq!(approval["reason"], "it writes a secret (DB_PASSWORD in .env) into public.js");
    assert!(approval["rule"].is_null());
    assert_has(approval["diff"].as_str().unwrap(), &placeholder);
    let patch = format!("*** Begin Patch\n*** Add File: public.js\n+{placeholder}\n*** End Patch");
    chat.asked("apply_patch", json!({ "input": patch }), deny()).await;
    assert_eq!(content(&sandbox, "public.js"), None);
    assert_lacks(sandbox.written(), &password());

    chat.asked("write", write, allow()).await;
    assert_file(&sandbox, "public.js", &format!("const key = '{}'\n", password()));
}

#[tokio::test]
async fn a_placeholder_that_cannot_be_restored_changes_nothing() {
    let sandbox = with_env_file("").await;
    sandbox.write("app.py", settings());
    let chat = Chat::new(&sandbox, "auto").await;
    let placeholder = read(&chat, "app.py").await.remove(0);
    let bare = placeholder.trim_matches(['[', ']']);
    for wrong in ["[secret:0123456789ab]", &format!("{}]", &placeholder[..18]), bare] {
        let told = chat.call("write", json!({ "path": "app.py", "content": format!("password = '{wrong}'\n") })).await;
        assert_has(told, "exactly");
    }
    for (tool, arguments) in [
        ("bash", json!({ "command": format!("echo '{placeholder}' > app.py") })),
        ("bash", json!({ "command": format!("sed -i 's/1/\\[{bare}\\]/' app.py") })),
        ("fetch", json!({ "url": format!("{}/?key=%5B{}%5D", sandbox.provider.url(), bare.replace(':', "%3A")) })),
    ] {
        assert_has(chat.call(tool, arguments).await, "stands for a secret");
    }
    assert_file(&sandbox, "app.py", &settings());
}

#[tokio::test]
async fn inline_answers_and_piped_results_keep_the_values() {
    let sandbox = with_env_file("").await;
    sandbox.write("app.py", settings());
    let masked = read(&Chat::new(&sandbox, "ask").await, "app.py").await;
    let context = json!([{ "type": "code", "path": "app.py", "range": { "start": 1, "end": 1 } }]);
    let answer = Turn::text(&format!("```python\nsecret = '{}'\n```", masked[0]));
    result(&run(&sandbox, json!({ "command": "rewrite", "prompt": "Rename", "context": context }), [answer]).await);
    assert_file(&sandbox, "app.py", &settings().replace("password =", "secret ="));

    sandbox.provider.script([Turn::text(&format!("```\nkey = '{}'\n```", masked[1]))]);
    let input = format!("token = '{}'\n", token());
    let output = Output::piping(input.as_bytes(), sandbox.command(BINARY).args(["ask", "/refactor", "Rename"])).await;
    assert_eq!(output.stdout, format!("key = '{}'\n", token()), "{output:?}");
    let mut database = sandbox.database().await;
    let events = sqlx::query_scalar::<_, String>("SELECT group_concat(body) FROM events");
    assert_lacks(events.fetch_one(&mut database).await.unwrap(), &token());
}

#[tokio::test]
async fn a_finding_and_an_annotation_can_be_on_a_masked_line() {
    let sandbox = with_env_file("").await;
    sandbox.write("app.py", "");
    commit_all(&sandbox).await;
    let file = sandbox.write("app.py", settings());
    let chat = Chat::new(&sandbox, "ask").await;
    let line = format!("password = '{}'", read(&chat, "app.py").await[0]);
    let annotate = json!({ "command": "annotate", "context": [{ "type": "code", "path": "app.py" }] });
    result(&run(&sandbox, annotate, [annotating(&[(3, &line, "Hard-coded.")])]).await);
    let mut found = finding("app.py", 1, &line, "warning", "Not a constant");
    found["fix"] = json!({ "old_text": line, "new_text": line.replace("password", "PASSWORD") });
    let id = review_json(&sandbox, &[], [submitting(&[found])]).await["findings"][0]["id"].take();
    assert_lacks(sandbox.written(), &password());
    assert_lacks(review(&sandbox, &["--last", "--format", "sarif"], []).await.stdout, "insertedContent");

    sandbox.write("app.py", format!("import os\n{}", settings()));
    sandbox.vantage(&["stop"]).await;
    let annotations = sandbox.daemon().await.get(&format!("/v1/annotations?path={}", file.display())).await.json;
    assert_eq!((&annotations["items"][0]["line"], &annotations["items"][0]["stale"]), (&json!(2), &json!(false)));
    review(&sandbox, &["--fix", id.as_str().unwrap()], []).await;
    assert_file(&sandbox, "app.py", &format!("import os\n{}", settings().replace("password =", "PASSWORD =")));
}
