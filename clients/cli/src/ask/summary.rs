//! Prints a run's summary on stderr: the changed files, the pending hunks, the time and the cost.

use std::io::{self, IsTerminal};

use vantage_protocol::{FileChangeKind, FileSummary, RunAccepted, RunSummary};

use crate::client::{Client, fetch};
use crate::terminal::{one_line, print_stderr};

/// Prints nothing if no file has changed and stderr is not a terminal. The run is over, so a failure is not reported.
pub async fn print(client: &Client, run: &RunAccepted) {
    let request = client.get(&format!("/v1/sessions/{}/run-summary", run.session)).query(&[("run", &run.id)]);
    if let Ok(summary) = fetch::<RunSummary>(request).await
        && (summary.changes.file_count > 0 || io::stderr().is_terminal())
    {
        lines(summary).iter().for_each(|line| print_stderr(line));
    }
}

fn lines(RunSummary { changes, labels, .. }: RunSummary) -> Vec<String> {
    let counts = changes.lines.map(|lines| format!(" {lines}")).unwrap_or_default();
    let facts = [labels.files.map(|files| files + &counts), labels.pending, labels.time, labels.cost];
    let mut lines = vec![facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")];
    lines.extend(changes.files.iter().map(|file| format!("  {}", one_line(&describe(file)))));
    if changes.file_count > changes.files.len() {
        lines.push(format!("  and {} more", changes.file_count - changes.files.len()));
    }
    lines
}

fn describe(FileSummary { path, kind, renamed_from, lines, .. }: &FileSummary) -> String {
    let counts = lines.map(|lines| format!(" {lines}")).unwrap_or_default();
    match (kind, renamed_from) {
        (_, Some(from)) => format!("{from} → {path}{counts}"),
        (FileChangeKind::Created, _) => format!("{path} (new){counts}"),
        (FileChangeKind::Deleted, _) => format!("{path} (deleted){counts}"),
        _ => format!("{path}{counts}"),
    }
}
