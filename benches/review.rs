//! The review and learning commands, on one file.

use serde_json::{Value, json};

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, markdown, text};
use crate::daemon::explain::{annotating, pointer};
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
            bench.cycle(command, Via::Neovim, prepare, async || bench.ex_run(ex).await).await;
        }
    })
    .await;
}
