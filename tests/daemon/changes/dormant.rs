//! What formatters and git do to hunks.

use serde_json::{Value, json};

use super::{Chat, assert_file, commit_all, content};
use crate::support::{Sandbox, assert_has};

const ORIGINAL: &str = "def f():\n    a()\n    b()\n    c()\n";
const WITHOUT_B: &str = "def f():\n    a()\n    c()\n";

async fn committed(text: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.py", text);
    commit_all(&sandbox).await;
    sandbox
}

#[tokio::test]
async fn a_stashed_hunk_returns_with_its_text() {
    for looks_meanwhile in [false, true] {
        let sandbox = committed(ORIGINAL).await;
        let chat = Chat::new(&sandbox, "edits").await;
        chat.edit("a.py", "b()", "better()").await;
        let hunks = chat.hunks("a.py").await;
        sandbox.git(&["stash", "-q"]).await;
        if looks_meanwhile {
            assert_eq!(chat.hunks("a.py").await, [Value::Null; 0]);
            assert_has(chat.post("undo", json!({})).await.problem("conflict"), "in a git stash");
        }
        sandbox.git(&["stash", "pop", "-q"]).await;
        assert_eq!(chat.hunks("a.py").await, hunks);
        chat.undo().await;
        assert_file(&sandbox, "a.py", ORIGINAL);
    }
}

#[tokio::test]
async fn a_hunk_is_never_applied_to_another_branchs_file() {
    for on_other_branch in [WITHOUT_B.to_owned(), format!("{WITHOUT_B}    d()\n")] {
        let sandbox = committed(ORIGINAL).await;
        sandbox.git(&["checkout", "-qb", "other"]).await;
        sandbox.write("a.py", &on_other_branch);
        commit_all(&sandbox).await;
        sandbox.git(&["checkout", "-q", "-"]).await;
        let chat = Chat::new(&sandbox, "edits").await;
        chat.edit("a.py", "    b()\n", "").await;

        sandbox.git(&["stash", "-q"]).await;
        sandbox.git(&["checkout", "-q", "other"]).await;
        assert_has(chat.post("undo", json!({})).await.problem("conflict"), "from another commit");
        chat.resolve("a.py", "reject", Value::Null).await;
        assert_file(&sandbox, "a.py", &on_other_branch);

        sandbox.git(&["checkout", "-q", "-"]).await;
        sandbox.git(&["stash", "pop", "-q"]).await;
        assert_eq!(chat.hunks("a.py").await[0]["old"], json!(["    b()"]));
        chat.undo().await;
        assert_file(&sandbox, "a.py", ORIGINAL);
    }
}

#[tokio::test]
async fn a_hunk_returns_on_top_of_a_pull() {
    let sandbox = committed(ORIGINAL).await;
    sandbox.git(&["checkout", "-qb", "upstream"]).await;
    sandbox.write("a.py", format!("import os\n\n{ORIGINAL}"));
    commit_all(&sandbox).await;
    sandbox.git(&["checkout", "-q", "-"]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.py", "c()", "see()").await;
    sandbox.git(&["merge", "-q", "--autostash", "upstream"]).await;
    assert_eq!(chat.hunks("a.py").await[0]["line"], 6);
    chat.undo().await;
    assert_file(&sandbox, "a.py", &format!("import os\n\n{ORIGINAL}"));
}

#[tokio::test]
async fn undo_refuses_a_file_that_the_user_has_moved() {
    let sandbox = committed(ORIGINAL).await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.py", "    b()\n", "").await;
    sandbox.git(&["mv", "a.py", "b.py"]).await;
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "a.py is gone");
    chat.resolve("a.py", "reject", Value::Null).await;
    assert_eq!([content(&sandbox, "a.py"), content(&sandbox, "b.py")], [None, Some(WITHOUT_B.into())]);
    sandbox.git(&["mv", "b.py", "a.py"]).await;
    assert_eq!(chat.hunks("a.py").await.len(), 1);
}

#[tokio::test]
async fn the_users_commit_accepts_what_it_holds() {
    let sandbox = committed(ORIGINAL).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.edit("a.py", "a()", "first()").await;
    chat.shell("echo data > new.txt; printf '\\0' > new.bin; chmod +x a.py").await;
    sandbox.git(&["add", "-A"]).await;
    chat.edit("a.py", "c()", "third()").await;
    sandbox.git(&["checkout", "-qb", "topic"]).await;
    sandbox.git(&["commit", "-qm", "Staged"]).await;
    assert_eq!(chat.changed_files().await, ["a.py"]);
    assert_eq!(
        Value::from_iter(chat.hunks("a.py").await.iter().map(|hunk| hunk["summary"].clone())),
        json!(["third()"])
    );
}

#[tokio::test]
async fn the_models_own_formatter_and_stash_leave_a_hunk_pending() {
    let scripts = [
        "printf 'def f():\\n    a()\\n    b(\\n        \"long\",\\n    )\\n    c()\\n' > a.py",
        "git stash -q; git stash pop -q",
    ];
    for script in scripts {
        let sandbox = committed(ORIGINAL).await;
        let chat = Chat::with_shell(&sandbox).await;
        chat.calls(&[("edit", super::edit("a.py", "b()", "b('long')")), ("bash", chat.script(script))]).await;
        assert_eq!(chat.hunks("a.py").await[0]["old"], json!(["    b()"]));
        chat.undo().await;
        assert_file(&sandbox, "a.py", ORIGINAL);
    }
}

#[tokio::test]
async fn undoing_a_stash_and_a_pop_leaves_the_earlier_runs_hunk() {
    let sandbox = committed(ORIGINAL).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.edit("a.py", "b()", "better()").await;
    let hunks = chat.hunks("a.py").await;
    chat.calls(&[("bash", chat.script("git stash -q")), ("bash", chat.script("git stash pop -q"))]).await;
    chat.undo().await;
    assert_eq!(chat.hunks("a.py").await, hunks);
}

#[tokio::test]
async fn another_programs_formatting_leaves_a_hunk_pending_and_undo_works() {
    let sandbox = committed(ORIGINAL).await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.py", "b()", "x = b('long') + other").await;
    sandbox.write("a.py", "def f():\n    a()\n    x = (\n        b(\"long\")\n        + other\n    )\n    c()\n");
    assert_eq!(chat.hunks("a.py").await[0]["count"], 4);
    chat.undo().await;
    assert_file(&sandbox, "a.py", ORIGINAL);
}

#[tokio::test]
async fn redo_removes_no_file_of_another_branch() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "first\n");
    commit_all(&sandbox).await;
    sandbox.git(&["checkout", "-qb", "other"]).await;
    sandbox.write("a.txt", "second\n");
    commit_all(&sandbox).await;
    let chat = Chat::new(&sandbox, "auto").await;
    chat.asked("remove_file", json!({ "path": "a.txt" }), super::chat::allow()).await;
    chat.undo().await;
    sandbox.git(&["checkout", "-q", "-"]).await;
    assert_has(chat.post("redo", json!({})).await.problem("conflict"), "from another commit");
    assert_file(&sandbox, "a.txt", "first\n");
}

#[tokio::test]
async fn a_stashed_hunk_returns_at_the_path_that_the_model_has_moved_the_file_from() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\ntwo\nthree\n");
    commit_all(&sandbox).await;
    let chat = Chat::new(&sandbox, "auto").await;
    chat.edit("a.txt", "two", "TWO").await;
    sandbox.git(&["stash", "-q"]).await;
    chat.call("rename_file", json!({ "path": "a.txt", "new_path": "b.txt" })).await;
    sandbox.git(&["stash", "pop", "-q"]).await;
    assert_eq!(chat.replaced_lines("a.txt").await, json!([["two"]]));
}

#[tokio::test]
async fn commits_and_checkouts_are_told_apart_in_the_reftable_format() {
    let sandbox = Sandbox::new().await;
    std::fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    // Git before 2.45 ignores this variable, and then the test covers the usual format.
    let mut init = sandbox.command("git");
    assert!(init.env("GIT_DEFAULT_REF_FORMAT", "reftable").args(["init", "-q"]).status().await.unwrap().success());
    sandbox.write("a.py", ORIGINAL);
    commit_all(&sandbox).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.edit("a.py", "a()", "first()").await;
    commit_all(&sandbox).await;
    assert_eq!(chat.hunks("a.py").await, [Value::Null; 0]);

    chat.shell("git checkout -q HEAD~").await;
    assert_file(&sandbox, "a.py", ORIGINAL);
    assert_eq!(chat.hunks("a.py").await, [Value::Null; 0]);
    assert_has(chat.undo().await["not_reverted"].to_string(), "moved git's HEAD");

    chat.shell("echo more >> a.py; git commit -qam Model").await;
    assert_eq!(chat.hunks("a.py").await.len(), 1);
}

#[tokio::test]
async fn a_stash_that_was_applied_brings_its_hunk_back_again_after_an_undo_or_a_reject() {
    for (is_undone, looks_meanwhile) in [(true, true), (true, false), (false, true), (false, false)] {
        let sandbox = committed(ORIGINAL).await;
        let chat = Chat::new(&sandbox, "edits").await;
        chat.edit("a.py", "b()", "better()").await;
        let hunks = chat.hunks("a.py").await;
        for command in [&["stash", "-q"][..], &["stash", "apply", "-q"]] {
            sandbox.git(command).await;
            if looks_meanwhile {
                chat.hunks("a.py").await;
            }
        }
        match is_undone {
            true => drop(chat.undo().await),
            false => drop(chat.resolve("a.py", "reject", Value::Null).await),
        }
        assert_file(&sandbox, "a.py", ORIGINAL);
        sandbox.git(&["stash", "pop", "-q"]).await;
        assert_eq!(chat.hunks("a.py").await, hunks);
    }
}

#[tokio::test]
async fn a_deletion_that_another_program_restores_in_part_can_still_be_taken_back() {
    for is_undone in [true, false] {
        let sandbox = committed(ORIGINAL).await;
        let chat = Chat::new(&sandbox, "edits").await;
        chat.edit("a.py", "    a()\n    b()\n", "").await;
        sandbox.write("a.py", WITHOUT_B);
        match is_undone {
            true => drop(chat.undo().await),
            false => drop(chat.resolve("a.py", "reject", Value::Null).await),
        }
        assert_file(&sandbox, "a.py", ORIGINAL);
    }
}

#[tokio::test]
async fn a_change_of_line_endings_returns_from_a_stash() {
    let sandbox = committed(ORIGINAL).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell(r#"awk '{ printf "%s\r\n", $0 }' a.py > new; cat new > a.py; rm new"#).await;
    let hunks = chat.hunks("a.py").await;
    assert_eq!(hunks.len(), 1);
    sandbox.git(&["stash", "-q"]).await;
    assert_eq!(chat.hunks("a.py").await, [Value::Null; 0]);
    sandbox.git(&["stash", "pop", "-q"]).await;
    assert_eq!(chat.hunks("a.py").await, hunks);
}
