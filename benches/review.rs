//! The learning commands on one file, and the preparation of a code review.

use serde_json::{Value, json};

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, markdown, text};
use crate::daemon::explain::{annotating, pointer};
use crate::daemon::review::{commit, submitting};
use crate::support::provider::Turn;

const LINES_PER_NOTE: usize = 100;

#[tokio::test]
#[ignore = "a benchmark"]
async fn explain_question_annotate_search_walkthrough() {
    compare(500, "lines in a file, with a note on every 100", async |bench| {
        let (sandbox, editor) = (&bench.sandbox, bench.editor().await);
        sandbox.configure_more(ENDLESS_WINDOW);
        editor.edit(&sandbox.write("code.lua", text(0..bench.size, code))).await;
        // The model's line numbers are a little off, as they often are.
        let places = (0..bench.size).step_by(LINES_PER_NOTE).map(|line| (line + 3, code(line).trim().to_owned()));
        let places: Vec<_> = places.collect();
        let notes: Vec<_> = places.iter().map(|(line, anchor)| (*line, &**anchor, "Computes.")).collect();
        let pointers =
            Value::from_iter(notes.iter().map(|(line, anchor, text)| pointer("code.lua", *line, anchor, text)));
        let answer = |command| match command {
            "annotate" => annotating(&notes),
            "search" => Turn::call("submit_search_results", json!({ "results": pointers })),
            "walkthrough" => Turn::call("submit_walkthrough", json!({ "pointers": pointers })),
            _ => Turn::text(&text(0..20, markdown)),
        };
        let context = json!([{ "type": "code", "path": "code.lua", "range": { "start": 1, "end": bench.size } }]);
        for (command, ex) in [
            ("explain", "%VantageExplain"),
            ("question", "%VantageQuestion Why?"),
            ("annotate", &format!("%VantageAnnotate {}", notes.len())),
            ("search", "%VantageSearch Why?"),
            ("walkthrough", "VantageGenerateWalkthrough Why?"),
        ] {
            let prepare = async || {
                bench.post(&bench.here("/v1/buddy/reset"), json!({})).await;
                editor.command("call win_gotoid(1000) | silent only | buffer code.lua").await;
                sandbox.provider.script([answer(command)]);
            };
            let args = if command == "annotate" { json!({ "max": notes.len() }) } else { json!({}) };
            let request = json!({ "command": command, "prompt": "Why?", "context": context, "args": args });
            bench.cycle(command, Via::Http, prepare, async || bench.run(request.clone()).await).await;
            let max = notes.len().to_string();
            let arguments: &[&str] = match command {
                "explain" => &["explain", "code.lua"],
                "question" => &["explain", "code.lua", "Why?"],
                "annotate" => &["annotate", "code.lua", "--max", &max],
                "walkthrough" => &["tour", "Why?"],
                _ => &[],
            };
            if !arguments.is_empty() {
                bench.cycle(command, Via::Cli, prepare, async || bench.cli(arguments).await).await;
            }
            bench.cycle(command, Via::Neovim, prepare, async || bench.ex_run(ex).await).await;
        }
    })
    .await;
}

/// Twenty functions. Each calls a function of the next module.
fn module(number: usize, rate: usize) -> String {
    let function = |index: usize| {
        let body = text(0..8, |line| format!("  {}", code(line)));
        let rate = if index.is_multiple_of(7) { rate } else { 1 };
        format!(
            "function step_{number}_{index}(order)\n{body}  return step_{}_{index}(order) * {rate}\nend\n\n",
            number + 1
        )
    };
    text(0..20, function)
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn prepare_a_review() {
    compare(20, "changed files, in a project of 25 times as many", async |bench| {
        let sandbox = &bench.sandbox;
        sandbox.configure_more(ENDLESS_WINDOW);
        let write = |number: usize, rate| {
            sandbox.write(format!("part{}/module{number}.lua", number / 50), module(number, rate))
        };
        sandbox.write("AGENTS.md", text(0..40, markdown));
        (0..bench.size * 25).for_each(|number| drop(write(number, 1)));
        commit(sandbox).await;
        (0..bench.size).for_each(|number| drop(write(number * 25 + 1, 2)));
        commit(sandbox).await;
        sandbox.provider.improvise(|request| {
            assert!(request.body["messages"].to_string().contains("uses the changed definitions"));
            Some(submitting(&[]))
        });
        let review = async || bench.cli(&["review", "--commit", "HEAD", "--full"]).await;
        bench.time("review, with whole functions, callers and rules", Via::Cli, review).await;
    })
    .await;
}
