//! How the user sees what was masked, and lets a value or a file through.

use serde_json::json;

use super::{password, placeholders, token, with_env_file};
use crate::daemon::changes::chat::*;
use crate::neovim::editor::{CHAT, Editor};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn the_terminal_names_what_was_masked_and_lets_it_through() {
    let sandbox = with_env_file("").await;
    sandbox.write("notes.txt", format!("port 3000\n{} and {}\n", password(), token()));
    let ask = async || {
        sandbox.provider.script([Turn::text("Seen.")]);
        sandbox.vantage(&["ask", "See @notes.txt"]).await.stderr
    };
    let told = ask().await;
    let masked = placeholders(&last_request(&sandbox));
    assert_has(told, &format!("Masked for the model: DB_PASSWORD in .env {}, a GitHub token", masked[0]));
    let scanned = sandbox.vantage(&["secrets", "scan", "notes.txt"]).await.stdout;
    assert_has(scanned, &format!("notes.txt:2: DB_PASSWORD in .env {}\n", masked[0]));

    assert_has(sandbox.vantage(&["secrets", "allow", &masked[1]]).await.stdout, "Allowed: a GitHub token");
    assert_lacks(sandbox.written(), &token());
    sandbox.vantage(&["stop"]).await;
    assert_lacks(ask().await, "GitHub");
    assert_has(last_request(&sandbox), &format!("{} and {}", masked[0], token()));
    let listed = sandbox.vantage(&["secrets"]).await.stdout;
    let id = listed.lines().find(|line| line.contains("allowed  a GitHub token")).unwrap().split(' ').next().unwrap();
    sandbox.vantage(&["secrets", "mask", id]).await;
    ask().await;
    assert_eq!(placeholders(&last_request(&sandbox)), masked);
    let unknown = sandbox.daemon().await.post("/v1/secrets/0123456789ab", json!({ "allowed": true })).await;
    assert_has(unknown.problem("not_found"), "vantage secrets");
}

#[tokio::test]
async fn neovim_shows_what_was_masked_and_lets_it_through() {
    let sandbox = with_env_file("").await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("Seen.")]);
    editor.command(&format!("Vantage Is {} strong?", password())).await;
    editor.until_answered("Seen.").await;
    assert_has(editor.text(CHAT).await, "Masked for the model: DB_PASSWORD in .env");
    editor.lua("T.choose('DB_PASSWORD')").await;
    editor.command("VantageSecrets").await;
    editor.until_notified("Allowed: DB_PASSWORD in .env").await;
    let listed = sandbox.daemon().await.get("/v1/secrets").await.json;
    assert_eq!(listed["items"][0]["allowed"], true);
    assert_lacks(listed.to_string(), &password());
    editor.command("VantageSecrets").await;
    editor.until_notified("Masked again").await;
}

#[tokio::test]
async fn a_file_that_is_approved_by_name_is_sent_but_stays_out_of_git_and_of_other_conversations() {
    let sandbox = with_env_file("").await;
    sandbox.write(".gitignore", ".env\n");
    let chat = Chat::new(&sandbox, "ask").await;
    chat.asked("read", json!({ "path": ".env" }), allow()).await;
    assert_has(last_request(&sandbox), &password());
    // To approve a command that uses the file is not to send the file.
    let (_, printed) = chat.asked("bash", json!({ "command": ". ./.env; echo $PORT $DB_PASSWORD" }), allow()).await;
    assert_has(printed, "3000 [secret:");

    let saved = chat.post("save", json!({})).await.json["path"].take();
    let text = content(&sandbox, saved.as_str().unwrap()).unwrap();
    assert_has(&text, "PORT=3000");
    assert_lacks(&text, &password());
    sandbox.git(&["add", "-A"]).await;
    sandbox.git(&["diff", "--cached", "--quiet", "--", ".vantage"]).await;
    let other = Chat::new(&sandbox, "ask").await;
    assert_lacks(other.call("grep", json!({ "pattern": "POR.=" })).await, "PORT=3000");
    let (_, found) = other.asked("grep", json!({ "pattern": "POR.=", "path": ".vantage/history" }), allow()).await;
    assert_lacks(found, "PORT=3000");
}

#[tokio::test]
async fn masking_keeps_the_start_of_each_request_and_tells_the_user_once() {
    let sandbox = with_env_file("").await;
    sandbox.write("AGENTS.md", format!("Log in with {}.", password()));
    let chat = Chat::new(&sandbox, "ask").await;
    let prompt = format!("Is {} the same?", password());
    let mut notices = 0;
    for _ in 0..2 {
        sandbox.provider.script([Turn::text("Yes.")]);
        notices += chat.api.ask(&chat.id, &prompt).await.entries("notice").len();
    }
    assert_eq!(notices, 1);
    let requests = sandbox.provider.requests();
    let [first, second] = [0, 1].map(|index| requests[index].body["messages"].as_array().unwrap());
    assert!(second.starts_with(first));
    assert_eq!(last_request(&sandbox).matches("Log in with").count(), 1);
}
