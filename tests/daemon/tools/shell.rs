use serde_json::{Value, json};

use super::{bash, pid_in, sleeper, until_gone};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn run(chat: &Chat<'_>, arguments: Value) -> String {
    chat.asked("bash", arguments, allow()).await.1
}

#[tokio::test]
async fn the_folder_and_exports_carry_over_within_a_conversation_only() {
    let sandbox = Sandbox::new().await;
    let (chat, other) = (Chat::new(&sandbox, "auto").await, Chat::new(&sandbox, "auto").await);
    sandbox.write("a b/file", "");
    assert_eq!(
        run(&chat, bash("cd 'a b'; export KEPT='x\ny'; LOST=1; unset LANG; echo out; echo err >&2; exit 3")).await,
        "Error: exit code 3.\nout\nerr\n"
    );
    let show = r#"echo "${PWD##*/},$KEPT,$LOST,$LANG,$#""#;
    assert_eq!(run(&chat, bash(show)).await, "a b,x\ny,,,0\n");
    assert_eq!(run(&other, bash(show)).await, "project,,,C.UTF-8,0\n");
    run(&other, bash("exec 4>lock; export PATH=/nowhere")).await;
    assert_eq!(
        (run(&other, bash("echo $PATH")).await, content(&sandbox, "lock")),
        ("/nowhere\n".into(), Some(String::new()))
    );
}

#[tokio::test]
async fn each_run_has_its_own_clients_variables_and_no_providers_key() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("api_key_env = 'LOCAL_KEY'\n[shell]\npass_env = ['GROQ_API_KEY']\n[permission.allow.bash.arguments]\ncommand = ['^(env|mine)$']");
    let chat = Chat::new(&sandbox, "ask").await;
    for name in ["first", "second"] {
        let program = sandbox.write(format!("../home/{name}/mine"), format!("#!/bin/sh\necho {name} program"));
        std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
        let env = json!({ "PATH": path, "WHO": name, "LOCAL_KEY": "sk-hunter2", "OPENAI_API_KEY": "sk-hunter2", "GROQ_API_KEY": "named", "NVIM": "/hunter2", "ALIAS": "Bearer sk-hunter2" });
        sandbox.provider.script([Turn::call("bash", bash("mine; env")), Turn::text("Done.")]);
        let outcome = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.finish().await;
        for part in [format!("{name} program"), format!("WHO={name}"), "GROQ_API_KEY=[secret:".into()] {
            assert_has(outcome.entries("tool")[0]["text"].as_str().unwrap(), &part);
        }
    }
    assert_lacks(sandbox.written(), "hunter2");
}

#[tokio::test]
async fn a_command_ends_with_its_shell_and_waits_for_nobody() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let command = format!("{} & until [ -e pid ]; do :; done; echo ok", sleeper("pid"));
    assert_eq!(run(&chat, bash(&command)).await, "ok\n\n[Created: pid]");
    until_gone(&pid_in(&sandbox, "pid").await).await;
    assert_eq!(
        run(&chat, bash("cat; true & wait; (: </dev/tty) 2>/dev/null || echo no terminal")).await,
        "no terminal\n"
    );
    let commit = "git -c user.name=a -c user.email=a@b.c -c core.editor=vi commit --allow-empty";
    assert_has(run(&chat, bash(commit)).await, "exit code 1");
}

#[tokio::test]
async fn a_time_limit_a_cancel_and_the_daemons_death_each_stop_the_whole_group() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['.*']");
    let chat = Chat::new(&sandbox, "ask").await;
    let told = chat.call("bash", json!({ "command": format!("{} | cat", sleeper("timed")), "timeout": 2 })).await;
    assert_has(told, "killed at its time limit of 2 s");
    until_gone(&pid_in(&sandbox, "timed").await).await;

    let mut events =
        chat.begin(&[("bash", bash(&format!("echo so far; {} | cat", sleeper("cancelled")))), ("ls", json!({}))]).await;
    assert_eq!(events.until("tool.output").await["text"], "so far\n");
    let pid = pid_in(&sandbox, "cancelled").await;
    chat.post("cancel", json!({})).await;
    let outcome = events.finish().await;
    assert_eq!(
        (&*outcome.status, outcome.entries("tool").iter().filter(|entry| entry["status"] == "cancelled").count()),
        ("cancelled", 2)
    );
    assert_has(outcome.entries("tool")[0]["text"].as_str().unwrap(), "so far");
    until_gone(&pid).await;

    assert_has(chat.call("bash", json!({ "command": sleeper("job"), "background": true })).await, "Started as job 1.");
    let pid = pid_in(&sandbox, "job").await;
    sandbox.kill_daemon().await;
    until_gone(&pid).await;
}

#[tokio::test]
async fn a_background_job_is_read_and_stopped() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    run(&chat, json!({ "command": format!("echo listening; {}", sleeper("pid")), "background": true })).await;
    assert_has(chat.call("job", json!({ "id": 1 })).await, " s.\nlistening\n");
    let pid = pid_in(&sandbox, "pid").await;
    assert_has(Chat::new(&sandbox, "ask").await.call("job", json!({ "id": 1, "stop": true })).await, "no job 1");
    assert_eq!(chat.call("job", json!({ "id": 1, "stop": true })).await, "Job 1 has ended with exit code 137.\n");
    until_gone(&pid).await;
}

#[tokio::test]
async fn long_output_keeps_its_ends_and_the_rest_can_be_read() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_eq!(run(&chat, bash(r"printf '\0\377 \033[31mred\033[0m\n10%%\r100%%\n'")).await, "␀\u{fffd} red\n100%\n");
    let told = run(&chat, bash("echo first; yes 漢漢漢 | head -n 4000000; echo last")).await;
    assert!(told.len() < 17_000 && told.starts_with("first\n") && told.ends_with("漢\nlast\n"), "{}", told.len());
    assert_has(&told, "call job with id=1 and offset=5333");
    assert_lacks(&told, "\u{fffd}");
    assert_has(chat.call("job", json!({ "id": 1, "offset": 5333 })).await, "漢漢漢\n漢漢漢\n");
    assert_has(chat.call("job", json!({ "id": 1, "offset": 20_000_000 })).await, "only the first and the last 16 MiB");
}

#[tokio::test]
async fn undo_names_the_commands_that_it_cannot_take_back() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    run(&chat, bash("touch ~/made")).await;
    assert_eq!(chat.post("undo", json!({})).await.json["not_reverted"], json!(["$ touch ~/made"]));
    run(&chat, bash("ls | wc -l")).await;
    assert_eq!(chat.post("undo", json!({})).await.json["not_reverted"], json!([]));
}

#[tokio::test]
async fn a_wait_for_a_job_ends_with_the_job_its_time_or_a_cancel() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let command = "echo begun; until [ -e go ]; do sleep 0.02; done; echo ended";
    run(&chat, json!({ "command": command, "background": true })).await;
    assert_has(chat.call("job", json!({ "id": 1, "wait": 0.05 })).await, "Job 1 has been running");

    let wait = [("job", json!({ "id": 1, "wait": 600 }))];
    let mut events = chat.begin(&wait).await;
    events.until("tool.output").await;
    chat.post("cancel", json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");

    let mut events = chat.begin(&wait).await;
    events.until("tool.output").await;
    sandbox.provider.script([Turn::text("Done.")]);
    sandbox.write("go", "");
    let outcome = events.finish().await;
    let told = outcome.entries("tool")[0]["text"].as_str().unwrap();
    assert!(told.starts_with("Job 1 has ended with exit code 0.\n") && told.ends_with("ended\n"), "{told}");
}
