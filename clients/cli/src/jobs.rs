//! `vantage jobs`: lists this project's background jobs, shows a job's output, or stops a job.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Job, JobStatus, Problem};

use crate::client::{Client, current_folder, fetch, session_route};
use crate::short_ids::ShortIds;
use crate::terminal::{one_line, print_line};
use crate::{json, launch};

#[derive(Args)]
pub struct Jobs {
    /// Only the jobs of this conversation
    #[arg(long, short, value_name = "ID", global = true)]
    session: Option<String>,
    /// Print each job as a line of JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Print the end of a job's output
    Show { job: usize },
    /// Stop a job
    Stop { job: usize },
}

impl Jobs {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let request = match &self.session {
            Some(session) => client.get(&session_route(session, "/jobs")),
            None => client.get("/v1/jobs").query(&[("workspace", current_folder()?)]),
        };
        let vantage_protocol::Jobs { items } = fetch(request).await?;
        let ids = ShortIds::of(&client, items.iter().map(|job| &job.session)).await;
        let print = |job: &Job| if self.json { json::print(job) } else { print_line(&describe(job, &ids)) };
        match self.action {
            None => items.iter().for_each(print),
            Some(Action::Show { job }) => {
                let job: Job = fetch(client.get(&route_of(job, items)?)).await?;
                if self.json { json::print(&job) } else { print_line(job.output.unwrap_or_default().trim_end()) }
            }
            Some(Action::Stop { job }) => {
                let route = route_of(job, items)? + "/stop";
                print(&fetch(client.request(reqwest::Method::POST, &route)).await?);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Returns a line for each job that is still running in the conversation.
pub async fn reminders(client: &Client, session: &impl ToString) -> Result<Vec<String>, Problem> {
    let vantage_protocol::Jobs { items } = fetch(client.get(&session_route(session, "/jobs"))).await?;
    let remind = |Job { id, session, command, .. }: &Job| {
        let stop = format!("vantage jobs stop {id} --session {session}");
        format!("Job {id} is still running: {}. To stop it, run `{stop}`.", one_line(command))
    };
    Ok(items.iter().filter(|job| job.status == JobStatus::Running).map(remind).collect())
}

/// Each conversation numbers its own jobs. If several have a job with this number, a running one is meant.
fn route_of(id: usize, mut jobs: Vec<Job>) -> Result<String, Problem> {
    jobs.retain(|job| job.id == id);
    if jobs.iter().any(|job| job.status == JobStatus::Running) {
        jobs.retain(|job| job.status == JobStatus::Running);
    }
    match &jobs[..] {
        [job] => Ok(session_route(&job.session, &format!("/jobs/{id}"))),
        [] => Err(ErrorCode::NotFound.because(format!("This project has no job {id}. `vantage jobs` lists them."))),
        _ => Err(ErrorCode::InvalidRequest
            .because(format!("Several conversations have a job {id}. Add --session with an id from `vantage jobs`."))),
    }
}

fn describe(Job { id, session, command, status, exit_code, .. }: &Job, ids: &ShortIds) -> String {
    let status = match status {
        JobStatus::Running => "running".into(),
        JobStatus::Stopped => "stopped".into(),
        JobStatus::Exited => format!("exit {}", exit_code.unwrap_or_default()),
    };
    format!("{id:<3} {status:<8} {}  {}", ids.get(session), one_line(command))
}
