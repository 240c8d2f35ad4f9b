//! `diff_tour`: the model studies a comparison, and submits a tour of it.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Definition, Invocation, Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{DiffTour, ErrorCode, Problem, RunResult};
use vantage_workspace::git::{ChangedFile, Diff};

use super::diff_tour_file::{FILE, save};
use crate::buddy::submission_definition;
use crate::location::diff::{DiffPointer, check_all, compare};
use crate::location::{Checked, submit_tool};

/// How many bytes of the list of files go with the prompt.
const LISTING_LIMIT: usize = 20_000;

/// The comparison that the tools work on.
#[derive(Clone)]
struct SelectedDiff(Arc<Mutex<Arc<Diff>>>);

impl SelectedDiff {
    fn get(&self) -> Arc<Diff> {
        self.0.lock().clone()
    }
}

#[derive(Deserialize, JsonSchema)]
struct SelectComparison {
    /// A branch, tag or commit: the left side.
    base: String,
    /// A branch, tag or commit: the right side. By default, the working tree.
    target: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadPatch {
    /// A changed file.
    path: String,
    /// The line of the patch to start at, from 1.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Submitted {
    /// In the order in which to read them.
    points: Vec<DiffPointer>,
}

pub async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    let run_context = &invocation.run_context;
    let args = &invocation.args;
    let diff = compare(run_context, args.base.as_deref(), args.target.as_deref()).await?;
    FILE.place(&run_context.workspace)?;
    let is_chosen_by_user = args.base.is_some() || args.target.is_some();
    if is_chosen_by_user && diff.files.iter().all(|file| file.excluded.is_some()) {
        let detail = format!("There is nothing to tour: no text file differs in {}.", diff.title());
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let choice = match is_chosen_by_user {
        true => "The user chose this comparison.",
        false => "If the request names other branches or commits, call select_diff_comparison. Until then:",
    };
    let limit = LISTING_LIMIT.min(run_context.request_capacity() / 4);
    let instructions = format!("{}\n{choice} {}", include_str!("prompts/diff-tour.md"), list_files(&diff, limit));
    let selected = SelectedDiff(Arc::new(Mutex::new(Arc::new(diff))));
    let tools = vec![select(selected.clone(), is_chosen_by_user), read_patch(selected.clone()), submit(selected)];
    let reminder = "The user sees only what you submit. Call submit_diff_tour now.";
    let definition = submission_definition(&invocation, &instructions, tools, reminder).await?;
    Ok(Definition { default_prompt: Some("Lead me through this change.".into()), ..definition })
}

fn select(selected: SelectedDiff, is_chosen_by_user: bool) -> Tool {
    let description = "Chooses the two exact trees to compare, and lists the files that differ.";
    Tool::new("select_diff_comparison", description, move |SelectComparison { base, target }, context| {
        let selected = selected.clone();
        Ok(Plan::new(format!("compare with {base}"), Effect::Read, async move {
            if is_chosen_by_user {
                return Err(ToolError(format!("The user chose {}, so you cannot change it.", selected.get().title())));
            }
            let diff = Arc::new(compare(&context.run_context, Some(&base), target.as_deref()).await?);
            *selected.0.lock() = diff.clone();
            Ok(list_files(&diff, context.output_limit))
        }))
    })
}

fn read_patch(selected: SelectedDiff) -> Tool {
    let description = "Shows how one file changed. Each line starts with its numbers on the left and right side.";
    Tool::new("read_diff_patch", description, move |ReadPatch { path, offset }, context| {
        let selected = selected.clone();
        Ok(Plan::new(format!("read the changes to {path}"), Effect::Read, async move {
            let diff = selected.get();
            let patch = diff.numbered_patch(diff.file(&path).map_err(ToolError)?).await?;
            let mut page = String::new();
            for (line, number) in patch.lines().zip(1..).skip(offset.unwrap_or(1).saturating_sub(1)) {
                if !page.is_empty() && page.len() + line.len() > context.output_limit {
                    return Ok(format!("{page}[The patch goes on at offset {number}.]"));
                }
                let _ = writeln!(page, "{}", &line[..line.floor_char_boundary(context.output_limit)]);
            }
            Ok(if page.is_empty() { "No more lines differ.".into() } else { page })
        }))
    })
}

fn submit(selected: SelectedDiff) -> Tool {
    let checker = selected.clone();
    submit_tool(
        "submit_diff_tour",
        "Gives the user your tour, and ends your work.",
        move |Submitted { points }, _| {
            let diff = checker.get();
            async move {
                let Checked { found, skipped } = check_all(&diff, &points).await;
                Ok(Checked { found: found.into_iter().map(|stop| (diff.comparison.clone(), stop)).collect(), skipped })
            }
        },
        move |Checked { found, skipped }, context: ToolContext| {
            let comparison = selected.get().comparison.clone();
            // The model may have selected another comparison since an earlier call.
            let stops =
                found.into_iter().filter(|(checked_in, _)| *checked_in == comparison).map(|(_, stop)| stop).collect();
            let diff_tour = DiffTour { root: context.workspace().root().into(), comparison, stops };
            async move {
                if !diff_tour.stops.is_empty() {
                    save(context.workspace(), &diff_tour).await?;
                }
                Ok(RunResult::Toured { diff_tour, skipped })
            }
        },
    )
}

fn list_files(diff: &Diff, limit: usize) -> String {
    let files: Vec<_> = diff.files.iter().filter(|file| file.excluded.is_none()).collect();
    let mut text = format!("{} has {} changed text file(s).\n", diff.title(), files.len());
    for (index, file) in files.iter().enumerate() {
        if text.len() > limit {
            return format!("{text}[And {} more.]", files.len() - index);
        }
        let renamed = if file.old_path == file.path { String::new() } else { format!(", was {}", file.old_path) };
        let _ = match file.status {
            ChangedFile::UNTRACKED => writeln!(text, "A {} (untracked)", file.path),
            status => writeln!(text, "{status} {} (+{} -{}{renamed})", file.path, file.added, file.removed),
        };
    }
    text
}
