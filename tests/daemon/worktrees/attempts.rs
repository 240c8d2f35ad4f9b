//! Several attempts at one prompt.

use super::*;
use crate::support::provider::Turn;
use crate::support::{Terminal, assert_has, assert_has_all};

/// Each model writes its own text into `a.txt`.
pub fn script_attempts(sandbox: &Sandbox) {
    sandbox.provider.improvise(|request| {
        if request.body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
            return Some(Turn::text("Done."));
        }
        let text = match request.body["model"].as_str().unwrap() {
            "long" => "right\nand\nlong",
            "short" => "right",
            _ => "wrong",
        };
        Some(Turn::call("edit", edit("a.txt", "one", text)))
    });
}

#[tokio::test]
async fn attempts_are_ranked_by_the_check_and_the_size_and_one_is_taken() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    script_attempts(&sandbox);
    let attempt = async |count, models| {
        let check = "echo report > report.txt; grep right a.txt";
        sandbox.vantage(&["ask", "--best-of", count, "--models", models, "--check", check, "Fix"]).await
    };
    assert_has(attempt("17", "local/a").await.stderr, "from 1 to 16");
    assert_has(attempt("2", "local/a,nobody/b").await.stderr, "nobody");
    assert!(!sandbox.state.join("worktrees").exists());
    let output = attempt("3", "local/bad,local/long,local/short").await;
    assert_eq!(output.code, Some(0), "{output:?}");
    let rows: Vec<Vec<_>> = output.stdout.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let starts: Vec<_> = rows.iter().map(|row| row[..7].join(" ")).collect();
    let expected =
        ["3 local/short check passed 1 +1 -1", "2 local/long check passed 1 +3 -1", "1 local/bad check failed 1 +1 -1"];
    assert_eq!(starts, expected);
    assert_file(&sandbox, "a.txt", LINES);

    let taken = sandbox.vantage(&["sessions", "apply", "--remove", rows[0].last().unwrap()]).await;
    assert_eq!(taken.stdout.trim(), sandbox.project.join("a.txt").to_str().unwrap());
    assert_file(&sandbox, "a.txt", &LINES.replace("one", "right"));
    assert_eq!(sandbox.vantage(&["sessions", "board"]).await.stdout.matches("discarded").count(), 2);
}

#[tokio::test]
async fn a_terminal_offers_the_attempts() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    script_attempts(&sandbox);
    let arguments = ["ask", "--best-of", "2", "--models", "local/short,local/bad", "Fix"];
    let (mut terminal, _child) = Terminal::run(&sandbox, &arguments);
    terminal.until("Type the #").await;
    terminal.send("2\n").await;
    terminal.until("pending hunks").await;
    assert_file(&sandbox, "a.txt", &LINES.replace("one", "wrong"));
}

#[tokio::test]
async fn the_cap_of_a_run_holds_for_all_attempts_together() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    // Anthropic's format reports 100 tokens of input for each request, which cost one dollar here.
    sandbox.configure(&format!(
        "model = 'local/test'\n[providers.local]\napi = 'anthropic'\nbase_url = '{}/v1'\n\
         [models.'local/test']\npricing = {{ input = 10000, output = 0 }}\n[spending]\nper_run = 3",
        sandbox.provider.url()
    ));
    sandbox.provider.script((0..9).map(|number| Turn::call("find", json!({ "pattern": format!("{number}") }))));
    let output = sandbox.vantage(&["ask", "--best-of", "3", "--check", "true", "Search"]).await;
    assert_eq!((output.code, output.stdout.matches("run failed").count()), (Some(1), 3), "{output:?}");
    assert_has_all(output.stderr, &["attempts together", "spending.per_run"]);
    // Each of the other two attempts may have a request under way when the cap is reached.
    assert!((3..=5).contains(&sandbox.provider.requests().len()));
}
