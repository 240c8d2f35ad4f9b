use serde_json::json;

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_line_runs_unasked_only_if_every_simple_command_is_allowed() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        r"[permission.allow.bash.arguments]
        command = ['^git (status|diff|log)\b', '^echo\b', 'sed', '^cat ']",
    );
    let chat = Chat::new(&sandbox, "auto").await;
    std::os::unix::fs::symlink(sandbox.write(".env", ""), sandbox.project.join("link")).unwrap();
    assert_eq!(
        chat.call("bash", bash("git status -s -uno 2>&1 && echo \"a $(echo b)\" | sed s/a/c/ 2>/dev/null")).await,
        "c b\n"
    );
    for command in [
        "git log && touch marker",
        "git log; touch marker",
        "git log || touch marker",
        "git log | touch marker",
        "git log & touch marker",
        "git log\ntouch marker",
        "git log $(touch marker)",
        "git log `touch marker`",
        "git log \"$(touch marker)\"",
        "git log <(touch marker)",
        "git log ${x:-$(touch marker)}",
        "echo $((x[$(touch marker)]))",
        "cat <<E\n$(touch marker)\nE",
        "(git log; touch marker)",
        "GIT_PAGER='touch marker' git log",
        "PATH=.; git log",
        "for PATH in .; do git log; done",
        "echo() { touch marker; }; echo",
        "echo x > marker",
        "echo x >> marker",
        "echo x &> marker",
        "echo x >| marker",
        "echo x >&marker",
        "> marker",
        "echo x 2>/dev/null/../marker",
        "./sed",
        "sed/../x",
        "echo-evil",
        "touch sed",
        "echo 'open",
        "$x log",
        "",
        "cat .env",
        "cat link",
        "git diff HEAD:certs/tls.key",
    ] {
        chat.asked("bash", bash(command), deny()).await;
    }
    assert_eq!(content(&sandbox, "marker"), None);
}

#[tokio::test]
async fn a_deny_rule_finds_its_command_however_it_is_dressed() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[permission.deny.read.arguments]\npath = ['^private/']\n[permission.deny.bash.arguments]\ncommand = ['^rm -rf']\n[permission.allow.bash.arguments]\ncommand = ['.*']",
    );
    let chat = Chat::new(&sandbox, "auto").await;
    for command in ["ls && rm -rf x", "echo $(rm -rf x)", "A=1 /bin/rm  '-rf' x", "if true; then r\\m -rf x; fi"] {
        assert_has(chat.call("bash", bash(command)).await, "permission.deny.bash");
    }
    assert_has(chat.call("bash", bash("cat private/plan.txt")).await, "permission.deny.read");
}

#[tokio::test]
async fn the_judge_can_only_spare_a_question() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[shell]\njudge = true\n[permission.deny.bash.arguments]\ncommand = ['^rm']");
    sandbox.configure(&format!("fast_model = 'local/fast'\n{}", content(&sandbox, "../state/config.toml").unwrap()));
    sandbox.provider.improvise(|request| request.body.to_string().contains("a title of").then(|| Turn::text("Title")));
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.provider.script([Turn::call("bash", bash("echo judged")), Turn::text("ALLOW"), Turn::text("Done.")]);
    assert_eq!(chat.api.ask(&chat.id, "Go").await.entries("tool")[0]["text"], "judged\n");
    let asked = &sandbox.provider.requests()[1].body;
    assert_eq!((&asked["model"], asked["tools"].is_null()), (&json!("fast"), true));
    assert_eq!(chat.api.get("/v1/sessions").await.json["items"].as_array().unwrap().len(), 1);
    assert_has(chat.call("bash", bash("rm x")).await, "permission.deny.bash");

    for verdict in [Turn::text("ASK"), Turn::text("I would not ALLOW it"), Turn::error(400, "broken")] {
        sandbox.provider.script([Turn::call("bash", bash("echo doubtful")), verdict]);
        let mut events = chat.api.run(&chat.id, json!({ "prompt": "Go" })).await;
        events.until("approval.requested").await;
        chat.post("cancel", json!({})).await;
        events.finish().await;
    }
}
