//! A conversation's jobs, as the user and the model see them. A sub-agent's jobs belong to its parent's conversation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use vantage_agent::{ScreenedOutput, ToolContext};
use vantage_protocol::{self as protocol, ErrorCode, JobStatus, Problem, SessionId};
use vantage_secrets::{Check, Filter};
use vantage_workspace::blocking;
use vantage_workspace::process::Process;

use super::excerpt::excerpt;
use super::sandbox::Explainer;
use super::state::Shells;
use super::supervise::plain;

/// Past this limit, the oldest job that has ended is forgotten.
const JOBS_KEPT: usize = 8;
const SHOWN_BYTES: u64 = 64 << 10;
/// A secret that the start of the shown output cuts through lies within this many bytes of the cut.
const NEARBY_BYTES: u64 = 16 << 10;
/// How much of a job's unread output the model gets with the news of its end.
const NEWS_BYTES: usize = 1500;

#[derive(Default)]
pub struct Jobs {
    pub by_id: BTreeMap<usize, Job>,
    last_id: usize,
}

#[derive(Clone)]
pub struct Job {
    pub process: Arc<Process>,
    /// How many bytes of the output the model has been given.
    pub read: u64,
    pub started_at: Timestamp,
    /// `None` if the job is not confined.
    pub explainer: Option<Arc<Explainer>>,
    /// `None` for a foreground command that is kept only so that the model can read all of its output.
    pub origin: Option<Origin>,
    pub was_stopped: bool,
    /// The model knows that the job has ended, or has no need to know.
    pub is_end_known: bool,
}

#[derive(Clone)]
pub struct Origin {
    /// The command line, with its secrets masked.
    pub command: String,
    pub root: PathBuf,
    /// The run whose undo stops the job.
    pub run: String,
}

impl Jobs {
    pub fn running(&self) -> usize {
        self.by_id.values().filter(|job| job.is_running()).count()
    }

    pub fn add(&mut self, process: Arc<Process>, explainer: Option<Arc<Explainer>>, origin: Option<Origin>) -> usize {
        let ended = self.by_id.iter().find(|(_, job)| !job.is_running() && job.is_end_known).map(|(id, _)| *id);
        if let Some(oldest) = ended.filter(|_| self.by_id.len() >= JOBS_KEPT) {
            self.by_id.remove(&oldest);
        }
        self.last_id += 1;
        let is_end_known = origin.is_none();
        let started_at = Timestamp::now();
        let job = Job { process, read: 0, started_at, explainer, origin, was_stopped: false, is_end_known };
        self.by_id.insert(self.last_id, job);
        self.last_id
    }
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.process.exit_code().is_none()
    }

    /// Marks the job as stopped, and returns the work that kills it.
    pub fn stop(&mut self) -> impl Future<Output = ()> + use<> {
        self.was_stopped |= self.is_running();
        let process = self.process.clone();
        async move { process.kill().await }
    }

    fn describe(&self, id: usize, session: &SessionId) -> Option<protocol::Job> {
        let (status, exit_code) = match self.process.exit_code() {
            None => (JobStatus::Running, None),
            Some(_) if self.was_stopped => (JobStatus::Stopped, None),
            code => (JobStatus::Exited, code),
        };
        let command = self.origin.as_ref()?.command.clone();
        let session = session.clone();
        Some(protocol::Job { id, session, command, status, exit_code, started_at: self.started_at, output: None })
    }
}

impl Shells {
    pub fn jobs_of(&self, session: &SessionId) -> Vec<protocol::Job> {
        self.list(|own, _| own == session)
    }

    pub fn jobs_in(&self, root: &Path) -> Vec<protocol::Job> {
        self.list(|_, origin| origin.root == root)
    }

    /// Returns the job with the end of its output.
    pub async fn job(&self, session: &SessionId, id: usize, filter: Arc<Filter>) -> Result<protocol::Job, Problem> {
        let (job, process) =
            self.with_job(session, id, |job| Some((job.describe(id, session)?, job.process.clone())))?;
        let read = move || {
            let end = process.output.length();
            let text = plain(&process.output.text(end.saturating_sub(SHOWN_BYTES + NEARBY_BYTES)..end)?);
            let text = filter.mask(&text);
            Some(text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES as usize))..].to_owned())
        };
        Ok(protocol::Job { output: Some(blocking(read).await.unwrap_or_default()), ..job })
    }

    /// Stops the job if it is running, and returns it.
    pub async fn stop_job(&self, session: &SessionId, id: usize) -> Result<protocol::Job, Problem> {
        self.with_job(session, id, |job| Some(job.stop()))?.await;
        self.with_job(session, id, |job| job.describe(id, session))
    }

    /// Stops the running jobs that these runs have started, and returns their commands.
    pub(super) async fn stop_jobs_of(&self, session: &SessionId, runs: &[String]) -> Vec<String> {
        let Some(shell) = self.find(session) else { return Vec::new() };
        let stop = |job: &mut Job| {
            let command = job.origin.as_ref().filter(|origin| runs.contains(&origin.run))?.command.clone();
            // The undo has removed the job's start from the model's history.
            job.is_end_known = true;
            job.is_running().then(|| (command, job.stop()))
        };
        let (commands, kills): (Vec<_>, Vec<_>) = shell.lock().jobs.by_id.values_mut().filter_map(stop).unzip();
        join_all(kills).await;
        commands
    }

    /// Returns a note for the model on each job that has ended since the model last heard of it.
    pub(super) async fn take_ended(&self, context: &ToolContext) -> Vec<String> {
        let Some(shell) = self.find(context.session()) else { return Vec::new() };
        let mut ended = Vec::new();
        for (id, job) in shell.lock().jobs.by_id.iter_mut().filter(|(_, job)| !job.is_running() && !job.is_end_known) {
            job.is_end_known = true;
            ended.push((*id, job.clone()));
        }
        join_all(ended.into_iter().map(|(id, job)| news_of(id, job, context))).await
    }

    fn list(&self, is_wanted: impl Fn(&SessionId, &Origin) -> bool) -> Vec<protocol::Job> {
        let mut listed = Vec::new();
        for (session, shell) in self.all() {
            let shell = shell.lock();
            let is_listed = |job: &Job| job.origin.as_ref().is_some_and(|origin| is_wanted(&session, origin));
            let jobs = shell.jobs.by_id.iter().filter(|(_, job)| is_listed(job));
            listed.extend(jobs.filter_map(|(id, job)| job.describe(*id, &session)));
        }
        listed.sort_by_key(|job| job.started_at);
        listed
    }

    fn with_job<T>(
        &self,
        session: &SessionId,
        id: usize,
        act: impl FnOnce(&mut Job) -> Option<T>,
    ) -> Result<T, Problem> {
        let found = self.find(session).and_then(|shell| act(shell.lock().jobs.by_id.get_mut(&id)?));
        found.ok_or_else(|| {
            let detail =
                format!("This conversation has no job {id}. Jobs end with the daemon, and only the latest are kept.");
            ErrorCode::NotFound.because(detail)
        })
    }
}

async fn news_of(id: usize, job: Job, context: &ToolContext) -> String {
    let command = job.origin.map(|origin| origin.command).unwrap_or_default();
    let command = command.lines().next().unwrap_or_default();
    let ending = match job.process.exit_code() {
        Some(code) if !job.was_stopped => format!("Job {id} (`{command}`) has ended with exit code {code}."),
        _ => return format!("Job {id} (`{command}`) was stopped by the user."),
    };
    let mut context = context.clone();
    context.output_limit = NEWS_BYTES;
    let run_context = context.run_context.clone();
    run_context.refresh_secrets(Check::Full).await;
    let unread = excerpt(&job.process, job.read, Some(id), &context).await;
    let screened = blocking(move || ScreenedOutput::of(&unread, run_context.workspace.root(), &[], &run_context)).await;
    let is_recorded = context.run_context.store().add_quoted_files(context.session(), &screened.quoted).await.is_ok();
    if screened.text.trim().is_empty() || !is_recorded {
        return ending;
    }
    format!("{ending}\nIts new output:\n{}", screened.text.trim_end())
}
