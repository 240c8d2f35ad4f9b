//! `vantage ask`: one run, with its answer on stdout and everything else on stderr.

mod answer;
mod best_of;
pub mod follow;
pub mod plan;
pub mod progress;
mod question;
mod summary;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use reqwest::{Method, RequestBuilder};
use tokio::signal::unix::{Signal, SignalKind, signal};
use vantage_config::Paths;
use vantage_protocol::{
    ApprovalMode, Attachment, CommandArgs, Context, Env, ErrorCode, NewBestOf, NewRun, NewSession, Problem, Session,
    SessionPage,
};
use vantage_server::BODY_LIMIT;

use self::follow::Output;
use crate::client::{Client, current_folder, fetch, segment, send, session_route};
use crate::terminal::{print_stderr, read_piped_input};
use crate::{control, launch, models};

#[derive(Args)]
pub struct Ask {
    /// Go on with this conversation
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
    /// Go on with this project's latest chat
    #[arg(long = "continue", short, conflicts_with = "session")]
    continue_latest: bool,
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
    /// An image, a PDF or a text file to go with the prompt. Can be repeated
    #[arg(long, short, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// What tools may do without asking: ask (read), edits or auto
    #[arg(long, value_name = "MODE", value_parser = approval_mode)]
    approval: Option<ApprovalMode>,
    /// Only look and make a plan. `vantage plan approve` then starts the work
    #[arg(long)]
    plan: bool,
    /// Run the prompt as your own shell command, and add its output to the conversation
    #[arg(long, requires = "prompt", conflicts_with = "plan")]
    shell: bool,
    /// Work in a private copy of this project. `vantage sessions apply` then brings the changes back
    #[arg(long, short, conflicts_with_all = ["session", "continue_latest"])]
    worktree: bool,
    /// Make this many attempts, each in a worktree of its own, and compare them
    #[arg(long, value_name = "N", conflicts_with_all = ["session", "continue_latest", "plan", "shell"])]
    best_of: Option<usize>,
    /// A command that judges each attempt by its exit code, such as the tests. It runs in the sandbox
    #[arg(long, value_name = "COMMAND", requires = "best_of")]
    check: Option<String>,
    /// The models that the attempts take in turn, with commas between them
    #[arg(long, value_name = "MODELS", value_delimiter = ',', requires = "best_of", conflicts_with = "model")]
    models: Vec<String>,
    /// Send a /name at the start of the prompt as text
    #[arg(long)]
    verbatim: bool,
    /// Print the run's events instead of the answer, one JSON object on each line. With --best-of, print the comparison
    #[arg(long)]
    json: bool,
    /// Do not read standard input, even if it is a pipe
    #[arg(long)]
    no_stdin: bool,
    /// The prompt, which may start with an action's /name. If there is none, piped text is the prompt
    prompt: Vec<String>,
}

impl Ask {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let request = self.request()?;
        let client = launch::connect(paths).await?;
        if io::stdin().is_terminal() && !self.json && self.model.is_none() && self.session.is_none() {
            let checked = control::check_here(&client).await?;
            if checked.problem.is_some_and(|problem| problem.code == ErrorCode::NoModel) {
                models::offer(&client).await?;
            }
        }
        if let Some(count) = self.best_of {
            return best_of::run(
                &client,
                NewBestOf { count, models: self.models, check: self.check, run: request },
                self.json,
            )
            .await;
        }
        if self.worktree {
            return self.run_in_worktree(&client, &request).await;
        }
        submit_and_follow(&client, self.submit(&client, &request).await?, self.output()).await
    }

    fn output(&self) -> Output {
        if self.json { Output::Events } else { Output::Answer }
    }

    /// Edits need no approval by default, since none of them reaches the user's files before it is applied.
    async fn run_in_worktree(&self, client: &Client, request: &NewRun) -> Result<ExitCode, Problem> {
        let new = NewSession {
            workspace: current_folder()?.into(),
            model: self.model.clone(),
            approval: self.approval.unwrap_or(ApprovalMode::Edits),
            worktree: true,
            env: request.env.clone(),
            ..NewSession::default()
        };
        let Session { id, workspace, .. } = fetch(client.post("/v1/sessions", &new)).await?;
        // An older daemon ignores the request for a worktree.
        if new.workspace.starts_with(&workspace) {
            return Err(ErrorCode::DaemonUnavailable.because("The daemon has made no worktree. Run `vantage stop`."));
        }
        let interrupts = catch_interrupts()?;
        let run = match fetch(client.post(&session_route(&id, "/runs"), request)).await {
            Ok(run) => run,
            Err(problem) => {
                let _ = send(client.request(Method::DELETE, &session_route(&id, ""))).await;
                return Err(problem);
            }
        };
        print_stderr(&format!("Working in {}", workspace.display()));
        let outcome = follow::follow_as(client, &run, interrupts, self.output()).await.map(|ending| ending.code);
        print_stderr(&format!("To bring the changes into your files, run `vantage sessions apply {id}`."));
        outcome
    }

    fn request(&self) -> Result<NewRun, Problem> {
        let piped = if self.no_stdin || self.shell || io::stdin().is_terminal() { None } else { read_piped_text()? };
        let (prompt, context) = match (self.prompt.join(" "), piped) {
            (prompt, Some(text)) if prompt.trim().is_empty() => (text, None),
            (prompt, piped) => (prompt, piped.map(|text| Context::Text { label: Some("standard input".into()), text })),
        };
        let settings = self.model.iter().map(|model| ("model".into(), model.as_str().into())).collect();
        let here = PathBuf::from(current_folder()?);
        let attach = |path| Attachment { path: Some(here.join(path)), ..Attachment::default() };
        let attachments = self.attach.iter().map(attach).collect();
        let context = context.into_iter().collect();
        Ok(NewRun {
            prompt,
            command: self.plan.then(|| "plan".into()).or(self.shell.then(|| "shell".into())),
            args: CommandArgs { verbatim: self.verbatim, ..CommandArgs::default() },
            context,
            attachments,
            settings,
            approval: self.approval,
            env: Some(Env::current()),
            ..NewRun::default()
        })
    }

    async fn submit(&self, client: &Client, request: &NewRun) -> Result<RequestBuilder, Problem> {
        let session = match &self.session {
            Some(id) => id.clone(),
            None if self.continue_latest => latest_chat(client).await?,
            None => return Ok(client.post("/v1/runs", request).query(&[("workspace", current_folder()?)])),
        };
        Ok(client.post(&format!("/v1/sessions/{}/runs", segment(&session)), request))
    }
}

async fn submit_and_follow(client: &Client, submit: RequestBuilder, output: Output) -> Result<ExitCode, Problem> {
    let interrupts = catch_interrupts()?;
    Ok(follow::follow_as(client, &fetch(submit).await?, interrupts, output).await?.code)
}

/// Call this before the run exists, so that Ctrl-C cannot leave the run going.
pub fn catch_interrupts() -> Result<Signal, Problem> {
    signal(SignalKind::interrupt()).map_err(|error| ErrorCode::Internal.because(error.to_string()))
}

pub fn approval_mode(name: &str) -> Result<ApprovalMode, String> {
    vantage_protocol::parse(serde_json::Value::from(name))
}

pub async fn latest_chat(client: &Client) -> Result<String, Problem> {
    let query = [("workspace", &*current_folder()?), ("kind", "chat")];
    let SessionPage { items, .. } = fetch(client.get("/v1/sessions").query(&query)).await?;
    let none =
        || ErrorCode::NotFound.because("This project has no chat to continue. Ask without --continue to start one.");
    // Some editors make a session before they have a prompt for it.
    let used = items.iter().find(|session| !session.title.is_empty());
    used.map(|session| session.id.to_string()).ok_or_else(none)
}

fn read_piped_text() -> Result<Option<String>, Problem> {
    let notice = "Waiting for standard input to end. If you have no input to send, use --no-stdin.";
    let bytes = read_piped_input(BODY_LIMIT as u64 + 1, notice)
        .map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read standard input: {error}.")))?;
    if bytes.len() > BODY_LIMIT {
        let detail = format!("Standard input is over the limit of {} MiB. Send less.", BODY_LIMIT >> 20);
        return Err(ErrorCode::TooLarge.because(detail));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.into_owned()).filter(|text| !text.trim().is_empty()))
}
