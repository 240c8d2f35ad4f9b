//! Text from a file that `privacy` excludes is left out of patches and of commands' output, and other text is kept.

use serde_json::json;

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_has_all, assert_lacks};

const SETTINGS: &str = "[shell]\nsandbox = false\n[permission.allow.bash.arguments]\ncommand = ['^sh ']\n";
const EXCLUDE: &str = "[[privacy]]\nexclude = ['*.sql']\n";

async fn with_changes(rows: usize) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("{SETTINGS}{EXCLUDE}"));
    for version in ["old", "new"] {
        sandbox.write("a.txt", format!("{version} open text\n"));
        sandbox.write("z.sql", format!("-- {version} customer\n").repeat(rows));
        commit_all(&sandbox).await;
    }
    sandbox
}

#[tokio::test]
async fn the_text_after_a_withheld_section_is_kept() {
    let sandbox = with_changes(2).await;
    let after = "--- FAIL: TestTotal\n    total_test.go:9: got 1\nFix that test.\n";
    for command in ["git diff HEAD~", "git log -p --graph --color", "git show HEAD~:z.sql | diff -u - z.sql"] {
        let patch = Output::of(sandbox.command("sh").args(["-c", command])).await.stdout;
        assert_has(&patch, "customer");
        for arguments in [&["ask"][..], &["ask", "Why?"]] {
            sandbox.provider.script([Turn::text("Seen.")]);
            Output::piping((patch.clone() + after).as_bytes(), sandbox.command(BINARY).args(arguments)).await;
            assert_lacks(last_request(&sandbox), "customer");
            assert_has_all(last_request(&sandbox), &after.lines().collect::<Vec<_>>());
        }
    }
}

#[tokio::test]
async fn a_commands_output_has_no_lines_of_an_excluded_file_even_where_it_is_cut() {
    let sandbox = with_changes(2000).await;
    let chat = Chat::new(&sandbox, "ask").await;
    let diff = chat.script("git diff HEAD~; echo The tests pass.");
    let search = chat.script("git grep -n -C1 -m2 new");
    let job = json!({ "id": 1, "offset": 20_000 });
    sandbox.provider.script([Turn::call("bash", diff), Turn::call("job", job), Turn::call("bash", search)]);
    sandbox.provider.script([Turn::text("Done.")]);
    chat.run_allowing_all().await;
    let sent = last_request(&sandbox);
    assert_has_all(&sent, &["+new open text", "changes to z.sql are withheld", "The tests pass.", "a.txt:1:new open"]);
    assert_lacks(sent, "customer");
}

#[tokio::test]
async fn a_conversation_that_saw_lines_of_a_file_is_closed_once_that_file_is_excluded() {
    let sandbox = with_changes(1).await;
    sandbox.configure_more(SETTINGS);
    let mut chats = Vec::new();
    for script in [None, Some("git diff HEAD~"), Some("echo unrelated")] {
        let chat = Chat::new(&sandbox, "edits").await;
        match script {
            Some(script) => chat.shell(script).await,
            None => chat.call("grep", json!({ "pattern": "customer" })).await,
        };
        chats.push(chat);
    }
    // A search is not a read, so the model is not told that its copy of the file is stale.
    assert_eq!(
        chats[0].call("write", json!({ "path": "z.sql", "content": "" })).await.matches("not read it").count(),
        1
    );
    sandbox.configure_more(&format!("{SETTINGS}{EXCLUDE}"));
    for chat in &chats[..2] {
        assert_has(chat.post("runs", json!({ "prompt": "Go on" })).await.problem("forbidden"), "z.sql");
    }
    assert_has(chats[2].call("ls", json!({})).await, "a.txt");
}
