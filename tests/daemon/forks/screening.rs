//! What of another agent's conversation is kept from the model.

use serde_json::{Value, json};

use super::{about, ask, called, claude, post, said, user};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn transcript(sandbox: &Sandbox, records: impl IntoIterator<Item = Value>) {
    claude(sandbox, "c", [user("Go")].into_iter().chain(records).chain([said("Done.")]).collect());
}

#[tokio::test]
async fn a_secret_file_stays_out_however_the_agent_came_by_it() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.deny.read.arguments]\npath = ['payroll']");
    let secret = sandbox.write(".env", "");
    for path in ["app/secrets.json", "my keys/a b.pem", "cart.lua"] {
        sandbox.write(path, "");
    }
    std::os::unix::fs::symlink(&secret, sandbox.project.join("link")).unwrap();
    let bash = |command: &str, output: &str| called("Bash", json!({ "command": command }), output);
    let patch = "diff --git a/.env b/.env\n+HIDDEN\ndiff --git a/cart.lua b/cart.lua\n+SHOWN 1\n";
    let calls = [
        called("Read", json!({ "file_path": secret }), "HIDDEN"),
        called("Read", json!({ "file_path": "link" }), "HIDDEN"),
        called("Read", json!({ "file_path": "payroll.csv" }), "HIDDEN"),
        called("Write", json!({ "file_path": "gone/.env.local", "content": "HIDDEN" }), "Written."),
        called("apply_patch", json!("*** Begin Patch\n*** Add File: .env\n+HIDDEN\n*** End Patch"), "Patched."),
        called("shell", json!({ "command": ["bash", "-lc", "cat<.env|sort"] }), "HIDDEN"),
        bash("cat ~/.ssh/config", "HIDDEN"),
        bash("cd app\nhead secrets.json", "HIDDEN"),
        bash("true\ncat 'my keys/a b.pem'", "HIDDEN"),
        bash("git diff", patch),
        called("Grep", json!({ "pattern": "x" }), ".env:1:HIDDEN\n.env-2-HIDDEN\ncart.lua:1:SHOWN 2"),
        called("grep", json!({ "path": "app" }), "secrets.json:1: HIDDEN"),
        bash("grep -r --exclude-dir=.git sum .", "SHOWN 3"),
        bash("cat >cart.lua <<E\nreturn item.key\nE", "SHOWN 4"),
        called("Edit", json!({ "file_path": "cart.lua", "new_string": "load('.env') -- SHOWN 5" }), "Updated."),
        [
            user("<bash-input>cat .env</bash-input>"),
            user("<bash-stdout>HIDDEN</bash-stdout><bash-stderr></bash-stderr>"),
        ],
    ];
    transcript(&sandbox, calls.into_iter().flatten());
    let (sent, notices) = ask(&sandbox, about("claude_code", "c")).await;
    assert_lacks(&sent, "HIDDEN");
    (1..=5).for_each(|number| assert_has(&sent, &format!("SHOWN {number}")));
    assert_has(notices, "Kept from the model: .env, ");
}

#[tokio::test]
async fn a_known_key_is_blotted_out_wherever_it_is_repeated() {
    let sandbox = Sandbox::new().await;
    let file = "1\tAPI_TOKEN=\"from-the-file\"\n2\tDB=postgres://app:in-the-url@db/x\n3\tMODE=production";
    let calls = [
        called("Read", json!({ "file_path": ".env" }), file),
        called("Bash", json!({ "command": "env" }), "AWS_SECRET_ACCESS_KEY=from-the-dump\nLANG=en_GB.UTF-8"),
        called("Bash", json!({ "command": "curl -u from-the-file" }), "401 for from-the-client"),
        [said("In production, en_GB.UTF-8 and in-the-url."), user("And from-the-dump?")],
    ];
    transcript(&sandbox, calls.into_iter().flatten());
    let mut body = about("claude_code", "c");
    body["env"]["OPENAI_API_KEY"] = json!("from-the-client");
    let (sent, notices) = ask(&sandbox, body).await;
    assert_lacks(&sent, "from-the");
    assert_has(sent, "In production, en_GB.UTF-8 and [secret:");
    assert_has(notices, "5 mention(s) of a key or password");
}

#[tokio::test]
async fn a_conversation_that_has_seen_a_private_file_is_refused_even_after_a_summary() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[[privacy]]\nfolder = 'client'\nproviders = ['ollama']");
    sandbox.write("client/plan.md", "");
    let mut summary = user("The plan says...");
    summary["isCompactSummary"] = json!(true);
    for input in [json!({ "file_path": "client/plan.md" }), json!({ "command": "cd client && cat plan.md" })] {
        transcript(&sandbox, called("Tool", input, "HIDDEN").into_iter().chain([summary.clone()]));
        assert_has(post(&sandbox, "/v1/runs", about("claude_code", "c")).await.problem("forbidden"), "confines");
    }
    assert!(sandbox.provider.requests().is_empty());

    transcript(&sandbox, called("Bash", json!({ "command": "ls client" }), "HIDDEN"));
    assert_lacks(ask(&sandbox, about("claude_code", "c")).await.0, "HIDDEN");
}
