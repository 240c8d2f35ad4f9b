//! `vantage jobs`: lists this project's background jobs, shows a job's output, or stops a job.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Job, JobStatus, Problem};

use crate::client::{Client, current_folder, fetch, session_route};
use crate::launch;
use crate::terminal::{one_line, print_line};

#[derive(Args)]
pub struct Jobs {
    /// Only the jobs of this conversation. The end of its id is enough
    #[arg(long, short, value_name = "ID", global = true)]
    session: Option<String>,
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
        let request = client.get("/v1/jobs").query(&[("workspace", current_folder()?)]);
        let vantage_protocol::Jobs { mut items } = fetch(request).await?;
        items.retain(|job| self.session.as_ref().is_none_or(|session| job.session.as_str().ends_with(session)));
        match self.action {
            None => items.iter().for_each(|job| print_line(&describe(job))),
            Some(Action::Show { job }) => {
                let job: Job = fetch(client.get(&route_of(job, items)?)).await?;
                print_line(job.output.unwrap_or_default().trim_end());
            }
            Some(Action::Stop { job }) => {
                let route = route_of(job, items)? + "/stop";
                print_line(&describe(&fetch(client.request(reqwest::Method::POST, &route)).await?));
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

fn describe(Job { id, session, command, status, exit_code, .. }: &Job) -> String {
    let status = match status {
        JobStatus::Running => "running".into(),
        JobStatus::Stopped => "stopped".into(),
        JobStatus::Exited => format!("exit {}", exit_code.unwrap_or_default()),
    };
    format!("{id:<3} {status:<8} {session}  {}", one_line(command))
}
