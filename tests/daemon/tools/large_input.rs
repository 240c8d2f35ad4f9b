//! Input on which a quadratic algorithm would outlast the tests' patience.

use serde_json::json;

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::{Sandbox, assert_has};

fn nested(depth: usize, innermost: &str) -> String {
    format!("{}{innermost}{}", "echo a=b:c $(".repeat(depth), ")".repeat(depth))
}

#[tokio::test]
async fn a_deeply_nested_command_asks_and_its_innermost_command_is_still_judged() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[permission.allow.bash.arguments]\ncommand = ['^echo ']\n[permission.deny.bash.arguments]\ncommand = ['^touch ']\n",
    );
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(chat.call("bash", bash(&nested(3, "echo deep"))).await, "deep");
    for depth in [1000, 4000] {
        let (approval, _) = chat.asked("bash", bash(&nested(depth, "echo deep")), deny()).await;
        assert_has(approval["reason"].as_str().unwrap(), "nested too deeply");
        assert_has(chat.call("bash", bash(&nested(depth, "touch made"))).await, "denies it");
    }
    let (approval, _) = chat.asked("bash", bash(&nested(1000, "cat .env")), deny()).await;
    assert_has(approval["reason"].as_str().unwrap(), ".env may hold secrets");
}

#[tokio::test]
async fn a_long_quote_is_matched_in_a_repetitive_file() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let line = "    values.append(compute(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))\n";
    sandbox.write("a.py", line.repeat(100_000) + "    last()\n");
    let quote = line.trim_start().repeat(1000);
    assert_has(chat.edit("a.py", &quote, "").await, "more than one place");
    // Each line starts a match, and each match is then dropped because it starts inside a word.
    assert_has(chat.edit("a.py", &quote[1..], "").await, "not in the file");
    let ending = |call: &str| format!("{quote}{call}\n");
    let arguments = json!({ "path": "a.py", "old_text": ending("last()"), "new_text": ending("done()") });
    assert_has(chat.call("edit", arguments).await, "Changed");
    assert!(content(&sandbox, "a.py").unwrap() == line.repeat(100_000) + "    done()\n");
}
