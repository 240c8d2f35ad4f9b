//! Sends the definitions that the selected code uses, so that the model can answer without looking them up.

use std::fmt::Write;
use std::time::Duration;

use vantage_agent::{Code, Definition, Invocation, fenced};
use vantage_index::{Excerpt, Selection};

const BUDGET_BYTES: usize = 8000;
/// A model with a small context window gets a smaller budget: this many bytes for each token of the window.
const BYTES_PER_WINDOW_TOKEN: f64 = 0.3;
/// A question waits this long for a new index. Later questions find the index built.
const PATIENCE: Duration = Duration::from_secs(1);

pub async fn add_to(definition: Definition, invocation: &Invocation) -> Definition {
    let run_context = &invocation.run_context;
    let Some((code, index)) = invocation.code.as_ref().zip(run_context.code_index().ok()) else { return definition };
    let selection = selection(code);
    let window = run_context.model().context_window();
    let budget = window.map_or(BUDGET_BYTES, |it| BUDGET_BYTES.min((it as f64 * BYTES_PER_WINDOW_TOKEN) as usize));
    let found = index.read_if_ready(PATIENCE, move |reader| reader.definitions_used_by(&selection, budget)).await;
    let Some(excerpts) = found.filter(|excerpts| !excerpts.is_empty()) else { return definition };

    let mut text = String::from("Definitions of names in the marked code. They were matched by name, not by type.");
    for Excerpt { path, first_line, lines, last_line } in &excerpts {
        let is_whole = first_line + lines.len() as u32 > *last_line;
        let note = if is_whole { "" } else { ", the start" };
        let _ =
            write!(text, "\n\nFrom {path}, lines {first_line}-{last_line}{note}:\n{}", fenced("", &lines.join("\n")));
    }
    let label = if excerpts.len() == 1 { "1 definition".into() } else { format!("{} definitions", excerpts.len()) };
    let paths = excerpts.into_iter().map(|excerpt| excerpt.path).collect();
    definition.with_quotes(Some(label), text, paths, run_context).await
}

fn selection(code: &Code) -> Selection {
    let [before, _, after] = code.with_nearby_lines().map(|lines| lines.len() as u32);
    let first = code.range.start as u32;
    let last = code.range.end as u32;
    Selection { path: code.name(), text: code.text.clone(), lines: first..=last, shown: first - before..=last + after }
}
