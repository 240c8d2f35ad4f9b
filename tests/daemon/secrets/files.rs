//! Where the filter gets its values from.

use serde_json::json;

use super::{password, private_key, random, with_env_file};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn secret_files_are_found_when_they_are_ignored_new_changed_or_in_utf16() {
    let sandbox = with_env_file("").await;
    sandbox.write(".gitignore", "private/\n");
    sandbox.write(".env.example", "API_TOKEN=made-up-for-1-example\n");
    for number in 0..100 {
        sandbox.write(format!("src/{number}/a.txt"), "");
    }
    let values: Vec<_> = (20..24).map(|seed| random(seed, 20)).collect();
    let utf16 =
        format!("\u{feff}TOKEN={}\r\n", values[0]).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("private/deep/down/secrets.ini", utf16);
    sandbox.write("log.txt", format!("{} {} made-up-for-1-example\n", password(), values.join(" ")));
    let chat = Chat::new(&sandbox, "ask").await;
    let visible = async || {
        let shown = chat.call("read", json!({ "path": "log.txt" })).await;
        assert_has(&shown, "made-up-for-1-example");
        assert_lacks(&shown, &password());
        values.iter().filter(|value| shown.contains(*value)).count()
    };
    assert_eq!(visible().await, 3);
    sandbox.write(".env", format!("DB_PASSWORD={}\n", values[1]));
    assert_eq!(visible().await, 2);
    sandbox.write("private/deep/down/new/.env", format!("KEY={}\n", values[2]));
    assert_eq!(visible().await, 1);
    sandbox
        .write(sandbox.state.join("credentials.json"), json!({ "x": { "type": "key", "key": values[3] } }).to_string());
    assert_eq!(visible().await, 0);
}

#[tokio::test]
async fn a_secret_file_that_appears_between_commands_is_found_at_any_depth() {
    let sandbox = with_env_file("[permission.allow.bash.arguments]\ncommand = ['^cat']").await;
    sandbox.write(".gitignore", "private/\nlater/\n");
    sandbox.write("private/old/a.txt", "");
    for number in 0..100 {
        sandbox.write(format!("src/{number}/deep/a.txt"), "");
    }
    let values: Vec<_> = (40..43).map(|seed| random(seed, 20)).collect();
    sandbox.write("log.txt", values.join(" "));
    let chat = Chat::new(&sandbox, "ask").await;
    let print = async || chat.call("bash", json!({ "command": "cat log.txt" })).await;
    for (folder, value) in ["src/99/deep", "private/old/new", "src/98/deep/later/on"].iter().zip(&values) {
        assert_has(print().await, value);
        sandbox.write(format!("{folder}/.env"), format!("KEY={value}\n"));
        assert_lacks(print().await, value);
    }
}

#[tokio::test]
async fn the_middle_of_a_key_is_masked_without_its_markers() {
    let key = private_key();
    let line = key.lines().nth(3).unwrap();
    for (tool, arguments) in [
        ("read", json!({ "path": "deploy.txt", "offset": 4, "limit": 1 })),
        ("grep", json!({ "pattern": &line[..6] })),
        ("bash", json!({ "command": "sed -n 4p deploy.txt" })),
    ] {
        let sandbox = with_env_file("[permission.allow.bash.arguments]\ncommand = ['^sed']").await;
        sandbox.write("deploy.txt", &key);
        let shown = Chat::new(&sandbox, "ask").await.call(tool, arguments).await;
        assert_has(&shown, "[secret:");
        assert_lacks(&shown, &line[..20]);
    }
}

#[tokio::test]
async fn the_providers_own_key_is_masked_wherever_it_came_from() {
    let sandbox = Sandbox::new().await;
    let key = random(30, 24);
    let file = sandbox.write(sandbox.home.join("note"), &key);
    sandbox.configure_more(&format!("api_key_command = 'cat {}'", file.display()));
    sandbox.write("run.sh", format!("curl -H 'x: {key}'\n"));
    assert_has(Chat::new(&sandbox, "ask").await.call("read", json!({ "path": "run.sh" })).await, "x: [secret:");
}

#[tokio::test]
async fn an_error_that_quotes_the_prompt_is_gone_with_its_conversation() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.provider.script([Turn::error(400, "Cannot process `my private plan`")]);
    assert_has(chat.api.ask(&chat.id, "my private plan").await.error.to_string(), "my private plan");
    sandbox.vantage(&["sessions", "delete", &chat.id]).await;
    assert_has(sandbox.written(), "a request failed");
    assert_lacks(sandbox.written(), "my private plan");
}
