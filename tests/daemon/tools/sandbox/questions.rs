//! Which commands ask.

use serde_json::json;

use super::{NOTE, bash, project, run, unconfined};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Output, Terminal, assert_has, assert_lacks};

#[tokio::test]
async fn a_bug_fix_takes_one_approval() {
    let check = ". ./math.sh; [ $(add 2 3) = 5 ] && [ $(double 4) = 8 ] && echo passed";
    let code = "add() { echo $(($1 - $2)); }\ndouble() { echo $(($1 * 3)); }\n";
    let sandbox = project("", &[("math.sh", code), ("check.sh", check)]).await;
    commit_all(&sandbox).await;
    let test = || Turn::call("bash", bash("sh check.sh 2>&1"));
    sandbox.provider.script([
        Turn::call("bash", bash("git log --oneline -5")),
        test(),
        Turn::call("edit", edit("math.sh", "$1 - $2", "$1 + $2")),
        test(),
        Turn::call("edit", edit("math.sh", "$1 * 3", "$1 * 2")),
        test(),
        Turn::text("Fixed."),
    ]);
    let (mut terminal, child) = Terminal::run(&sandbox, &["ask", "Fix the arithmetic"]);
    let screen = terminal.until("Allow?").await.replace('\n', "");
    assert_has(&screen, "✓ $ git log");
    assert_has(&screen, "edits and confined commands");
    terminal.send("c\n").await;
    assert_eq!(terminal.until("Fixed.").await.matches("Allow?").count(), 1);
    assert_eq!(Output::wait(child).await.code, Some(0));
    let told = last_request(&sandbox);
    assert_eq!((told.matches("exit code 1").count(), told.matches("passed").count()), (2, 1), "{told}");
    assert_has(&told, "The approval mode is `edits`");
    assert_lacks(&told, NOTE);
}

#[tokio::test]
async fn a_command_that_looks_runs_unasked_and_cannot_write() {
    let sandbox = project("[shell]\nwritable = ['~/cache']", &[("a.txt", "one\n"), ("../home/cache/b", "old\n")]).await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_eq!(run(&chat, "for f in *.txt; do cat $f; done | wc -l; git status --short").await, "1\n?? a.txt\n");
    // The gate does not know sed's command `w`.
    for target in ["a.txt", "new.txt", "../home/cache/b"] {
        assert_has(run(&chat, &format!("echo new | sed 'w {target}'")).await, "seemed only to read");
    }
    assert_file(&sandbox, "a.txt", "one\n");
    assert_file(&sandbox, "../home/cache/b", "old\n");
    assert_eq!(content(&sandbox, "new.txt"), None);

    let (approval, told) = chat.asked("bash", bash("touch new.txt .git/mark"), allow()).await;
    assert_eq!(approval["reason"], "it runs a command that may change files");
    assert_has(&told, "[Created: new.txt]");
    assert_has(&told, NOTE);
}

#[tokio::test]
async fn only_an_approval_or_a_rule_that_says_unconfined_lets_a_command_out() {
    let rules =
        "[permission.allow.bash.arguments]\ncommand = ['^touch ']\n[permission.deny.bash.arguments]\ncommand = ['^rm']";
    let sandbox = project(rules, &[]).await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(run(&chat, "rm x").await, "permission.deny.bash");
    assert_has(run(&chat, "touch .git/mark").await, "set `unconfined`");
    let (approval, _) = chat.asked("bash", unconfined("touch .git/../../home/mark"), deny()).await;
    assert!(approval["conversation_allows"].is_null());
    let (approval, _) = chat.asked("bash", unconfined("touch ~/mark"), json!({ "decision": "always" })).await;
    assert_eq!(approval["always_allows"], "`touch ~/mark` outside the sandbox");
    assert_eq!(chat.call("bash", unconfined("touch ~/mark")).await, "No output.");

    run(&chat, "export PLANTED=1").await;
    assert_eq!(run(&chat, "echo $PLANTED").await, "1\n");
    let (approval, told) = chat.asked("bash", unconfined("echo $PLANTED."), allow()).await;
    assert_eq!((&approval["title"], &*told), (&json!("$ echo $PLANTED. (outside the sandbox)"), ".\n"));

    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^touch ']\nunconfined = ['true']");
    chat.call("bash", unconfined("touch ~/other")).await;
    assert_file(&sandbox, "../home/other", "");
}

#[tokio::test]
async fn a_command_asks_if_undo_could_not_take_it_back() {
    let sandbox = project("", &[(".gitignore", "*.log\n")]).await;
    (0..450).for_each(|number| drop(sandbox.write(format!("{number}.log"), "")));
    let chat = Chat::new(&sandbox, "edits").await;
    assert_eq!(run(&chat, "ls 7.log").await, "7.log\n");
    let (approval, _) = chat.asked("bash", bash("rm *.log"), deny()).await;
    assert_has(approval["reason"].as_str().unwrap(), "only 400 of the 450 paths");

    let sandbox = project("", &[("a", "one"), ("src/.env", "hunter2"), ("../state/trees", "not a folder")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_has(run(&chat, "cat a src/.e*").await, "one");
    assert_lacks(last_request(&sandbox), "hunter2");
    let (approval, _) = chat.asked("bash", bash("rm a"), deny()).await;
    assert_has(approval["reason"].as_str().unwrap(), "the workspace cannot be tracked");
}
