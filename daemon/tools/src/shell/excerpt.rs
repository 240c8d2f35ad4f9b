//! Cuts a process's output down to what a model has room for.
//!
//! A cut can fall inside a secret, or inside the patch of a file that the model may not see. Neither could be recognised
//! from the excerpt alone, so the text around each cut is checked too.

use std::ops::Range;
use std::sync::Arc;

use vantage_agent::{PatchFilter, RunContext, ScreenedOutput, ToolContext};
use vantage_workspace::blocking;
use vantage_workspace::process::{Output, Process};

use super::supervise::plain;

/// Longer output is cut to its start and its end, which are usually the most useful parts.
const EXCERPT_BYTES: usize = 16_000;
/// A secret that a cut goes through lies within this many bytes of the cut.
const NEARBY_BYTES: u64 = 16 << 10;
/// How far before a cut the start of a patch is looked for. Each distance is tried only if the one before finds none.
const LOOK_BACK_BYTES: [u64; 3] = [1 << 20, 8 << 20, 15 << 20];

pub fn is_cut(process: &Process, limit: usize) -> bool {
    process.output.length() > limit.min(EXCERPT_BYTES) as u64
}

/// Returns the output from byte `start` on, or its head and tail if that is too much. `job` is where the rest can be
/// read.
pub async fn excerpt(process: &Arc<Process>, start: u64, job: Option<usize>, context: &ToolContext) -> String {
    let end = process.output.length();
    let limit = context.output_limit.min(EXCERPT_BYTES) as u64;
    if end - start <= limit {
        return part(process, start..end, context).await.unwrap_or_default();
    }
    let head_end = start + limit / 3;
    let tail_start = end - limit * 2 / 3;
    let rest = job.map(|id| format!(" For them, call job with id={id} and offset={head_end}.")).unwrap_or_default();
    let head = part(process, start..head_end, context).await.unwrap_or_default();
    let tail = part(process, tail_start..end, context).await.unwrap_or_default();
    format!("{head}\n[{} bytes left out.{rest}]\n{tail}", tail_start - head_end)
}

/// Returns a range of the output as plain text, or `None` if that range is not kept.
pub async fn part(process: &Arc<Process>, range: Range<u64>, context: &ToolContext) -> Option<String> {
    let text = plain(&process.output.text(range.clone())?);
    if range.start == 0 && range.end >= process.output.length() {
        return Some(text);
    }
    let process = process.clone();
    let run_context = context.run_context.clone();
    let check_cuts = move || {
        let output = &process.output;
        for cut in [range.start, range.end] {
            let nearby = output.text(cut.saturating_sub(NEARBY_BYTES)..cut.saturating_add(NEARBY_BYTES));
            run_context.filter().learn_formats("a command's output", &plain(&nearby.unwrap_or_default()));
        }
        without_hidden_start(&text, &text_before(output, range.start, &text), &run_context)
    };
    Some(blocking(check_cuts).await)
}

/// Returns the output before `start`. If `text` could be the middle of a patch, that reaches back to the patch's start.
fn text_before(output: &Output, start: u64, text: &str) -> String {
    let mut before = output.text(start.saturating_sub(NEARBY_BYTES)..start).unwrap_or_default();
    let could_be_patch = text.lines().any(|line| line.trim_start_matches(['|', ' ']).starts_with(['+', '-']));
    for distance in LOOK_BACK_BYTES {
        if !could_be_patch || before.contains("diff --") {
            break;
        }
        before = output.text(start.saturating_sub(distance)..start).unwrap_or(before);
    }
    plain(&before)
}

/// Removes the lines at the start of `text` that continue a hidden file's lines in `before`.
fn without_hidden_start(text: &str, before: &str, run_context: &RunContext) -> String {
    let (earlier_lines, line_start) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    let mut patches = PatchFilter::new(run_context);
    patches.remove_hidden(earlier_lines);
    let (line_end, later_lines) = text.split_at(text.find('\n').map_or(text.len(), |end| end + 1));
    let line = format!("{line_start}{line_end}");
    let is_line_kept = patches.remove_hidden(&line) == line
        && ScreenedOutput::of(&line, run_context.workspace.root(), &[], run_context).withheld.is_empty();
    let first = if is_line_kept { line_end } else { "[The text here is from a file that is withheld.]\n" };
    format!("{first}{}", patches.remove_hidden(later_lines))
}
