//! Trust, rules, `privacy`, secrets and the code index in a worktree.

use super::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn the_set_up_command_needs_trust_and_its_changes_are_not_work() {
    let sandbox = project(&[("setup.sh", "echo \"$VANTAGE_ORIGIN\" > ready\n"), (".gitignore", ".vantage/\n")]).await;
    let allowed = json!({ "allow": { "remove_file": { "arguments": {} } } });
    sandbox.write(".vantage/hook.sh", "true\n");
    let hooks = json!({ "Stop": [{ "command": "sh .vantage/hook.sh" }] });
    let config = json!({ "worktrees": { "setup": "sh ./setup.sh" }, "permission": allowed, "hooks": hooks });
    sandbox.write(".vantage/config.json", config.to_string());
    assert!(!in_worktree(&sandbox).await.1.join("ready").exists());
    let api = sandbox.daemon().await;
    let route = format!("/v1/trust?workspace={}", sandbox.project.display());
    let trust = async || api.post(&route, json!({ "digest": api.get(&route).await.json["digest"] })).await.status;
    assert_eq!(trust().await, 200);

    let (chat, path) = in_worktree(&sandbox).await;
    assert_eq!(fs::read_to_string(path.join("ready")).unwrap().trim(), sandbox.project.to_str().unwrap());
    assert_eq!(apply(&chat).await["files"], json!([]));
    chat.call("remove_file", json!({ "path": "ready" })).await;
    assert!(!path.join("ready").exists());

    sandbox.write("setup.sh", "echo no network; exit 3\n");
    let (_, untrusted_path) = in_worktree(&sandbox).await;
    assert_eq!(trust().await, 200);
    let folders = || fs::read_dir(untrusted_path.ancestors().nth(2).unwrap()).unwrap().count();
    let before = folders();
    let failed = sandbox.vantage(&["ask", "--worktree", "Go"]).await;
    assert_has_all(failed.stderr, &["exited with 3", "no network"]);
    assert_eq!(folders(), before);
}

#[tokio::test]
async fn rules_about_the_users_paths_cover_their_copies() {
    let code = "fn launch() {}\n";
    let sandbox =
        project(&[("open.rs", code), ("plans/a.rs", code), ("b.rs", code), ("c.rs", code), (".gitignore", ".env\n")])
            .await;
    sandbox.write(".env", "TOKEN=hunter2hunter2hunter2\n");
    let root = sandbox.project.display();
    sandbox.configure_more(&format!(
        "{ALLOWS_SCRIPTS}[permission.deny.read.arguments]\npath = ['^{root}/c.rs']\n\
         [[privacy]]\nfolder = '{root}/plans'\nproviders = ['other']\n\
         [[privacy]]\nfolder = '{root}/..'\nexclude = ['/project/b.rs']\n"
    ));
    let (chat, path) = in_worktree(&sandbox).await;
    let read = |path| ("read", json!({ "path": path }));
    let results = chat.calls(&[read("plans/a.rs"), read("b.rs"), read("c.rs")]).await;
    assert!(results.iter().all(|result| result.starts_with("Refused")), "{results:?}");
    let found = chat.call("search_code", json!({ "query": "launch" })).await;
    assert_has(&found, "open.rs");
    ["a.rs", "b.rs", "c.rs"].iter().for_each(|name| assert_lacks(&found, name));

    sandbox.provider.script([Turn::text("Seen.")]);
    let focus = json!([{ "type": "focus", "path": sandbox.project.join("open.rs") }]);
    let prompt = json!({ "prompt": "Is hunter2hunter2hunter2 right?", "context": focus });
    chat.api.run(&chat.id, prompt).await.finish().await;
    assert_lacks(last_request(&sandbox), "hunter2");
    assert_lacks(last_request(&sandbox), &format!("{root}/open.rs"));

    sandbox.write(".vantage/config.json", json!({ "privacy": [{ "providers": ["other"] }] }).to_string());
    assert_has(chat.post("runs", json!({ "prompt": "More" })).await.problem("forbidden"), path.to_str().unwrap());
}
