//! What an `insert` or `diff` action writes into a pipe.

use std::fs;

use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has};

const CODE: &str = "def f():\n    a()\n    b()\n    c()\n";

#[tokio::test]
async fn the_manuals_recipe_commits_only_a_whole_bare_message() {
    let sandbox = Sandbox::new().await;
    fs::write(sandbox.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
    let manual = include_str!("../../../docs/guide/actions.md");
    let recipe = manual.lines().find(|line| line.contains("vantage ask /commit")).unwrap();
    for (number, (turn, expected)) in [
        (Turn::text("```text\nAdd a\n\nIt was missing.\n```"), Some("Add a\n\nIt was missing.")),
        (Turn::text("Here is the commit message:\n\n```\nAdd b\n```\n\nIt is short."), Some("Add b")),
        (Turn::text("Add c and").length(), None),
        (Turn::text("```\nAdd c and"), None),
        (Turn::text("I can't help with that."), None),
        (Turn::text("```\n```"), None),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.write("a.txt", number.to_string());
        sandbox.git(&["add", "a.txt"]).await;
        sandbox.provider.script([turn]);
        let output = Output::of(sandbox.command("sh").args(["-c", recipe])).await;
        assert_eq!(output.code == Some(0), expected.is_some(), "{output:?}");
        let log = Output::of(sandbox.command("git").args(["log", "-1", "--format=%B"])).await;
        assert_eq!(log.stdout.trim_end(), expected.unwrap_or("Add b"));
    }
}

#[tokio::test]
async fn a_pipe_gets_the_whole_bare_result_or_nothing() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.py", CODE);
    let fixed = CODE.replace("a()", "A()");
    for attaches in [false, true] {
        for (turn, expected) in [
            (Turn::text(&fixed), Ok(&*fixed)),
            (Turn::text(&format!("The bug is in `a`.\n\n```python\n{fixed}```\nThat is all.")), Ok(&*fixed)),
            (Turn::text("def f():\n    A(").length(), Err("cut off")),
            (Turn::text("def f():\n    A()\n    # ... rest unchanged ..."), Err("placeholder")),
            (Turn::text("```diff\n-    a()\n+    A()\n```"), Err("a patch")),
            (Turn::text("I found no bug in this code."), Err("prose")),
        ] {
            sandbox.provider.script([Turn::text("Let me look.").and_call("ls", json!({})), turn]);
            let output = match attaches {
                true => sandbox.vantage(&["ask", "--attach", "a.py", "/fix"]).await,
                false => Output::piping(CODE.as_bytes(), sandbox.command(BINARY).args(["ask", "/fix"])).await,
            };
            assert_eq!((output.code, &*output.stdout), (Some(expected.is_err().into()), expected.unwrap_or_default()));
            assert_has(output.stderr, expected.err().unwrap_or_default());
        }
    }
}
