//! `vantage review`: prints a review on stdout, and reports in the exit code whether the change passed.

mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use tokio::signal::unix::{SignalKind, signal};
use vantage_config::Paths;
use vantage_protocol::{
    self as protocol, Cancel, CommandArgs, Env, ErrorCode, Event, FileChanges, Forgotten, ImportedComments, Lens,
    NewRun, Problem, PullRequestCall, ReviewDraft, ReviewList, RunAccepted, RunResult, SessionEvent, Severity,
};

use crate::ask::progress::Progress;
use crate::client::{self, Client, current_folder, fetch, segment};
use crate::json::escape_controls;
use crate::launch;
use crate::terminal::{counted, print_line, print_stderr};

const EXIT_FINDINGS: u8 = 1;
const EXIT_ERROR: u8 = 2;

#[derive(Args)]
#[command(
    after_help = "Exits with 0 if the change passes, 1 if a finding reaches --fail-on, and 2 if it could not be \
                        reviewed in full."
)]
pub struct Review {
    /// The base: a branch, to review your work since you left it; A..B; or A...B to start from their merge base. By
    /// default, HEAD
    base: Option<String>,
    /// The ref to compare with the base. By default the working tree, including untracked files
    target: Option<String>,
    /// Review what is staged
    #[arg(long, visible_alias = "cached", conflicts_with = "target")]
    staged: bool,
    /// Review a pull request, by number, URL or branch. By default, the current branch's
    #[arg(long, value_name = "PR", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["base", "staged"])]
    pr: Option<String>,
    /// Review one commit
    #[arg(long, value_name = "REF", conflicts_with_all = ["base", "staged", "pr"])]
    commit: Option<String>,
    /// Review only this file or folder. It can be given several times
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as --path
    #[arg(last = true, value_name = "PATH")]
    last_paths: Vec<PathBuf>,
    /// Review the whole change, even what an earlier review has seen
    #[arg(long)]
    full: bool,
    /// Let the second pass run tests on a copy of the code, in the sandbox
    #[arg(long)]
    prove: bool,
    /// Post the review and your own comments to the pull request. With --last, no new review is made
    #[arg(long, conflicts_with_all = ["base", "staged", "commit", "fix", "dismiss", "forget_dismissed", "list", "show", "comments"])]
    post: bool,
    /// With --post, print what would be posted, and post nothing
    #[arg(long, requires = "post")]
    dry_run: bool,
    #[arg(long, short, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as --format json. With --list, each review is one line
    #[arg(long, conflicts_with = "format")]
    json: bool,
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
    action: StoredReviewAction,
}

#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["base", "staged", "pr", "commit", "paths", "last_paths", "full", "prove", "lens", "model"])]
struct StoredReviewAction {
    /// Print the latest review again
    #[arg(long)]
    last: bool,
    /// List the reviews that are kept, or those that have all these words
    #[arg(long, value_name = "WORDS", num_args = 0..=1, default_missing_value = "")]
    list: Option<String>,
    /// Print an earlier review
    #[arg(long, value_name = "ID")]
    show: Option<String>,
    /// Take in a pull request's comments as threads, without reviewing it
    #[arg(long, value_name = "PR", num_args = 0..=1, default_missing_value = "")]
    comments: Option<String>,
    /// Apply the fix of a finding, as a pending hunk
    #[arg(long, value_name = "ID")]
    fix: Option<String>,
    /// Dismiss a finding. Later reviews do not report it either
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
            StoredReviewAction { fix: Some(id), .. } => {
                let FileChanges { path, .. } = fetch(on_finding(id, "fix")).await?;
                print_line(&format!("Fixed {}.", path.display()));
            }
            StoredReviewAction { dismiss: Some(id), .. } => {
                client::send(on_finding(id, "dismiss")).await?;
                print_line("Dismissed.");
            }
            StoredReviewAction { forget_dismissed: true, .. } => {
                let Forgotten { count } = fetch(request(Method::DELETE, "/v1/review/dismissals")).await?;
                print_line(&format!("Forgot {}.", counted(count as usize, "dismissal")));
            }
            StoredReviewAction { list: Some(words), .. } => {
                let list: ReviewList = fetch(request(Method::GET, "/v1/reviews").query(&[("q", words)])).await?;
                if self.json {
                    crate::json::print_each(&list.items);
                    return Ok(ExitCode::SUCCESS);
                }
                let is_json = matches!(self.format, Format::Json);
                write_report(&if is_json {
                    escape_controls(&format!("{:#}", serde_json::json!(list)))
                } else {
                    report::list(&list.items)
                })?;
            }
            StoredReviewAction { show: Some(id), .. } => {
                let review = fetch(request(Method::GET, &format!("/v1/reviews/{}", segment(id)))).await?;
                self.print(&client, &review).await?;
                return self.exit_code(&review);
            }
            StoredReviewAction { comments: Some(name), .. } => {
                let import = request(Method::POST, "/v1/pull-request/comments").json(&call_for(name));
                let ImportedComments { pull_request, count } = fetch(import).await?;
                let comments = counted(count, "new comment");
                print_line(&format!(
                    "{comments} on pull request #{}. `vantage threads` lists them.",
                    pull_request.number
                ));
            }
            StoredReviewAction { last, .. } => {
                let review = match last {
                    true => fetch(request(Method::GET, "/v1/review")).await?,
                    false => follow(&client, request(Method::POST, "/v1/runs").json(&self.request()?)).await?,
                };
                self.print(&client, &review).await?;
                if self.post {
                    let route = if self.dry_run { "/v1/pull-request/draft" } else { "/v1/pull-request/review" };
                    self.post(&review, request(Method::POST, route)).await?;
                }
                return self.exit_code(&review);
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Reports on stderr, since stdout has the review.
    async fn post(&self, review: &protocol::Review, request: RequestBuilder) -> Result<(), Problem> {
        let link = review.pull_request.as_ref().ok_or_else(|| {
            ErrorCode::Conflict.because("The latest review is not of a pull request. Run `vantage review --pr --post`.")
        })?;
        let draft: ReviewDraft = fetch(request.json(&call_for(&link.url))).await?;
        draft.held_back.iter().for_each(|cause| print_stderr(cause));
        print_stderr(&match draft.body.is_empty() {
            true => format!("There is nothing new to post to {}.", link.url),
            false if self.dry_run => report::draft(&draft),
            false if draft.comments.is_empty() => format!("Posted a review to {}.", link.url),
            false => {
                format!("Posted a review with {} to {}.", counted(draft.comments.len(), "comment"), link.url)
            }
        });
        Ok(())
    }

    fn request(&self) -> Result<NewRun, Problem> {
        let folder = PathBuf::from(current_folder()?);
        let paths = self.paths.iter().chain(&self.last_paths).map(|path| folder.join(path).to_string_lossy().into());
        let args = CommandArgs {
            base: self.base.clone(),
            target: if self.staged { Some("STAGED".into()) } else { self.target.clone() },
            pull_request: self.pr.clone().or(self.post.then(String::new)),
            commit: self.commit.clone(),
            paths: paths.collect(),
            full: self.full,
            prove: self.prove,
            lens: self.lens.clone().map(|text| Lens { mode: "review".into(), text }),
            ..CommandArgs::default()
        };
        let settings = self.model.iter().map(|model| ("model".into(), model.as_str().into())).collect();
        Ok(NewRun { command: Some("review".into()), args, settings, env: Some(Env::current()), ..NewRun::default() })
    }

    async fn print(&self, client: &Client, review: &protocol::Review) -> Result<(), Problem> {
        let from_daemon = async |format: &str| {
            let response = client::send(client.post("/v1/review/report", review).query(&[("format", format)])).await?;
            let incomplete =
                |error| ErrorCode::DaemonUnavailable.because(format!("The report is incomplete: {error}."));
            response.text().await.map_err(incomplete)
        };
        write_report(&match if self.json { Format::Json } else { self.format } {
            Format::Text => report::text(review),
            Format::Markdown => from_daemon("markdown").await?,
            Format::Json => escape_controls(&format!("{:#}", serde_json::json!(review))),
            Format::Sarif => escape_controls(&from_daemon("sarif").await?),
        })
    }

    fn exit_code(&self, review: &protocol::Review) -> Result<ExitCode, Problem> {
        if !review.complete {
            let mut detail = String::from("A part of the change was not reviewed. The report names its files.");
            if review.left_out.iter().any(|entry| entry.reason.starts_with(protocol::LeftOut::FAILED)) {
                detail += " The same command repeats only the part that failed.";
            }
            return Err(ErrorCode::Conflict.because(detail));
        }
        let threshold = match self.fail_on {
            Threshold::Error => Severity::Error,
            Threshold::Warning => Severity::Warning,
            Threshold::Note => Severity::Note,
            Threshold::Never => return Ok(ExitCode::SUCCESS),
        };
        let current = review.findings.iter().filter(|finding| !finding.outdated);
        let mut severities = current.map(|finding| finding.severity).chain(review.gravest_skipped);
        Ok(if severities.any(|severity| severity >= threshold) { EXIT_FINDINGS.into() } else { ExitCode::SUCCESS })
    }
}

fn call_for(pull_request: &str) -> PullRequestCall {
    PullRequestCall { pull_request: Some(pull_request.into()), env: Some(Env::current()), ..PullRequestCall::default() }
}

fn write_report(text: &str) -> Result<(), Problem> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(ErrorCode::Internal.because(format!("Cannot write the report: {error}.")))
        }
        _ => Ok(()),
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
