//! `vantage annotate`: has a model write notes on a file's lines, lists them or removes them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use vantage_protocol::{
    Annotation, AnnotationList, AnnotationScope, Dismiss, Dismissed, ErrorCode, Problem, RunResult,
};

use super::{RunOptions, code, print_note, submit};
use crate::ask::follow::Output;
use crate::client::{Client, fetch};
use crate::json;
use crate::location::{Location, shown};
use crate::terminal::{counted, print_line, print_stderr};

#[derive(Args)]
pub struct Annotate {
    #[arg(value_name = "FILE[:LINE[-LINE]]")]
    at: Location,
    /// What the notes should be about
    prompt: Vec<String>,
    /// The most notes to write. By default, the number follows from the length of the code
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    stored: StoredNotes,
    /// Print each note as a line of JSON
    #[arg(long, conflicts_with_all = ["dismiss", "clear"])]
    json: bool,
}

#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["prompt", "max", "lens", "model"])]
struct StoredNotes {
    /// Print the stored notes. No model is called
    #[arg(long)]
    list: bool,
    /// Remove one note
    #[arg(long, value_name = "ID")]
    dismiss: Option<i64>,
    /// Remove all notes of the file
    #[arg(long)]
    clear: bool,
}

impl Annotate {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let path = PathBuf::from(self.at.absolute_path()?);
        let range = self.at.range;
        if self.stored.clear && range.is_some() {
            return Err(
                ErrorCode::InvalidRequest.because("--clear takes a whole file. For one note, use --dismiss ID.")
            );
        }
        if self.stored.clear || self.stored.dismiss.is_some() {
            return dismiss(client, Dismiss { path, id: self.stored.dismiss }).await;
        }
        if self.stored.list {
            let AnnotationList { mut items } = fetch(client.get("/v1/annotations").query(&[("path", &path)])).await?;
            items.retain(|note| range.is_none_or(|range| (range.start..=range.end).contains(&note.line)));
            print(&path, items, self.json);
            return Ok(ExitCode::SUCCESS);
        }
        let mut request = self.options.request("annotate", &self.prompt);
        request.context.push(code(&self.at)?);
        request.args.max = self.max;
        request.args.scope = Some(if range.is_some() { AnnotationScope::Range } else { AnnotationScope::Buffer });
        let ending = submit(client, &request, Output::Nothing).await?;
        if let Some(RunResult::Annotated { annotations, skipped }) = ending.result {
            print(&path, annotations, self.json);
            skipped.iter().for_each(|cause| print_stderr(&format!("Skipped {cause}.")));
        }
        Ok(ending.code)
    }
}

async fn dismiss(client: &Client, request: Dismiss) -> Result<ExitCode, Problem> {
    let Dismissed { count } = fetch(client.post("/v1/annotations/dismiss", &request)).await?;
    if let Some(id) = request.id.filter(|_| count == 0) {
        let path = shown(&request.path);
        let detail = format!("{path} has no note {id}. `vantage annotate --list {path}` lists its notes.");
        return Err(ErrorCode::NotFound.because(detail));
    }
    print_line(&format!("Removed {}.", counted(count as usize, "note")));
    Ok(ExitCode::SUCCESS)
}

fn print(path: &Path, mut notes: Vec<Annotation>, as_json: bool) {
    notes.sort_by_key(|note| note.line);
    if as_json {
        return json::print_each(&notes);
    }
    let path = shown(path);
    if notes.is_empty() {
        print_stderr(&format!("There are no notes on {path}."));
    }
    for Annotation { id, line, anchor, text, stale } in notes {
        let label = id.map(|id| format!("[{id}]")).unwrap_or_default() + if stale { " (stale)" } else { "" };
        print_note(&format!("{path}:{line}"), &label, &anchor, &text);
    }
}
