//! `vantage review`: prints a review on stdout, and reports in the exit code whether the change passed.

mod report;
mod sarif;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use tokio::signal::unix::{SignalKind, signal};
use vantage_config::Paths;
use vantage_protocol::{
    self as protocol, Cancel, CommandArgs, Env, ErrorCode, Event, FileChanges, Forgotten, Lens, NewRun, Problem,
    RunAccepted, RunResult, SessionEvent, Severity,
};

use crate::ask::progress::Progress;
use crate::client::{self, Client, current_folder, fetch, segment};
use crate::launch;
use crate::terminal::{print_line, print_stderr, sanitize};

const EXIT_FINDINGS: u8 = 1;
const EXIT_ERROR: u8 = 2;

#[derive(Args)]
#[command(
    after_help = "Exits with 0 if the change passes, 1 if a finding reaches --fail-on, and 2 if it could not be \
                        reviewed in full."
)]
pub struct Review {
    /// The base: a ref, A..B, or A...B to start from their merge base. By default, HEAD
    base: Option<String>,
    /// The ref to compare with the base. By default the working tree, including untracked files
    target: Option<String>,
    /// Review what is staged
    #[arg(long, visible_alias = "cached", conflicts_with = "target")]
    staged: bool,
    /// Review a pull request through gh, by number, URL or branch. By default, the current branch's
    #[arg(long, value_name = "PR", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["base", "staged"])]
    pr: Option<String>,
    #[arg(long, short, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The lowest severity that fails the review
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = Threshold::Error)]
    fail_on: Threshold,
    /// What to pay attention to
    #[arg(long, value_name = "TEXT")]
    lens: Option<String>,
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
    #[command(flatten)]
    action: LatestReviewAction,
}

#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["base", "staged", "pr", "lens", "model"])]
struct LatestReviewAction {
    /// Print the latest review again
    #[arg(long)]
    last: bool,
    /// Apply the fix of a finding in the latest review, as a pending hunk
    #[arg(long, value_name = "ID")]
    fix: Option<String>,
    /// Dismiss a finding in the latest review. Later reviews do not report it either
    #[arg(long, value_name = "ID")]
    dismiss: Option<String>,
    /// Let all dismissed findings be reported again
    #[arg(long)]
    forget_dismissed: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    Error,
    Warning,
    Note,
    Never,
}

impl Review {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        // The usual failure code is 1, which here means that there are findings.
        Ok(self.execute(paths).await.unwrap_or_else(|problem| {
            print_stderr(&problem.detail);
            EXIT_ERROR.into()
        }))
    }

    async fn execute(&self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let workspace = [("workspace", current_folder()?)];
        let request = |method, path: &str| client.request(method, path).query(&workspace);
        let on_finding = |id, action| request(Method::POST, &format!("/v1/review/findings/{}/{action}", segment(id)));
        match &self.action {
            LatestReviewAction { fix: Some(id), .. } => {
                let FileChanges { path, .. } = fetch(on_finding(id, "fix")).await?;
                print_line(&format!("Fixed {}.", path.display()));
            }
            LatestReviewAction { dismiss: Some(id), .. } => {
                client::send(on_finding(id, "dismiss")).await?;
                print_line("Dismissed.");
            }
            LatestReviewAction { forget_dismissed: true, .. } => {
                let Forgotten { count } = fetch(request(Method::DELETE, "/v1/review/dismissals")).await?;
                print_line(&format!("Forgot {}.", report::counted(count as usize, "dismissal")));
            }
            LatestReviewAction { last: true, .. } => {
                return self.print(&fetch(request(Method::GET, "/v1/review")).await?);
            }
            _ => return self.print(&follow(&client, request(Method::POST, "/v1/runs").json(&self.request())).await?),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn request(&self) -> NewRun {
        let args = CommandArgs {
            base: self.base.clone(),
            target: if self.staged { Some("STAGED".into()) } else { self.target.clone() },
            pull_request: self.pr.clone(),
            lens: self.lens.clone().map(|text| Lens { mode: "review".into(), text }),
            ..CommandArgs::default()
        };
        let settings = self.model.iter().map(|model| ("model".into(), model.as_str().into())).collect();
        NewRun { command: Some("review".into()), args, settings, env: Some(Env::current()), ..NewRun::default() }
    }

    fn print(&self, review: &protocol::Review) -> Result<ExitCode, Problem> {
        let output = match self.format {
            Format::Text => report::text(review),
            Format::Markdown => sanitize(&report::markdown(review)),
            Format::Json => report::json(&serde_json::json!(review)),
            Format::Sarif => report::json(&sarif::log(review)),
        };
        match writeln!(io::stdout(), "{}", output.trim_end()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(ErrorCode::Internal.because(format!("Cannot write the report: {error}.")));
            }
            _ => {}
        }
        if !review.complete {
            return Err(
                ErrorCode::Conflict.because("A part of the change was not reviewed. The report names its files.")
            );
        }
        let threshold = match self.fail_on {
            Threshold::Error => Severity::Error,
            Threshold::Warning => Severity::Warning,
            Threshold::Note => Severity::Note,
            Threshold::Never => return Ok(ExitCode::SUCCESS),
        };
        let mut severities = review.findings.iter().map(|finding| finding.severity).chain(review.gravest_skipped);
        Ok(if severities.any(|severity| severity >= threshold) { EXIT_FINDINGS.into() } else { ExitCode::SUCCESS })
    }
}

/// Submits the run and waits for it to end. Ctrl-C cancels the run.
async fn follow(client: &Client, submit: RequestBuilder) -> Result<protocol::Review, Problem> {
    let mut interrupts =
        signal(SignalKind::interrupt()).map_err(|error| ErrorCode::Internal.because(error.to_string()))?;
    let RunAccepted { id, session, cursor } = fetch(submit).await?;
    let session = format!("/v1/sessions/{session}");
    let mut events = client::events(client.get(&format!("{session}/events")).query(&[("after", &cursor)])).await?;
    let mut progress = Progress::new();
    progress.waiting("Reviewing");
    loop {
        let event = tokio::select! {
            next = events.next() => next.map(|SessionEvent { event, .. }| event),
            _ = interrupts.recv() => {
                client::send(client.post(&format!("{session}/cancel"), &Cancel { run: Some(id) })).await?;
                return Err(ErrorCode::Conflict.because("Cancelled."));
            }
        };
        match event {
            Some(Event::ToolOutput { text, .. }) => progress.waiting(&text),
            Some(Event::RunFinished { result: Some(RunResult::Reviewed { review }), .. }) => return Ok(*review),
            Some(Event::RunFinished { error: Some(problem), .. }) => return Err(problem),
            Some(Event::RunFinished { .. }) | None => {
                return Err(ErrorCode::Conflict.because("The review was stopped before it finished. Start it again."));
            }
            Some(_) => {}
        }
    }
}
