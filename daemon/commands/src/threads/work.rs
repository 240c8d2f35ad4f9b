//! Hands threads to a run, and takes them back when it ends.
//!
//! A thread is marked as `sent` before its run is submitted, so no two runs get it. `finish` takes it back if the run is
//! refused, when the run ends in any way, and at the next start after a crash. A request that the run did not settle is
//! then pending again.

use std::sync::Arc;

use futures::FutureExt;
use vantage_agent::{Agent, Invocation, OnEnd, Submission};
use vantage_protocol::{
    Delivery, ErrorCode, Problem, RequestOutcome, Role, RunAccepted, RunId, RunResult, SessionId, Thread, ThreadId,
    ThreadMessage, ThreadStatus,
};
use vantage_store::threads::{ThreadScope, ThreadWork};
use vantage_workspace::Editor;

use super::Record;
use super::hunks::{self, Share};
use super::listing::{get, load};
use super::status::open_status;

/// How a run on threads has ended.
pub(super) struct RunEnd {
    /// `None` if the run was refused.
    pub run: Option<(SessionId, RunId)>,
    pub model: Option<String>,
    /// The model's last message, or the reason why the run did not complete.
    pub outcome: Result<String, String>,
}

/// Takes back the threads whose run a crash has interrupted. The daemon calls this before it accepts requests.
pub async fn recover(agent: &Agent) -> Result<(), Problem> {
    let mut sent: Vec<Record> = agent.store().threads(ThreadScope::Sent, None).await?;
    sent.sort_by_cached_key(|record| run_of(record).map(|(_, run)| run.to_string()));
    for of_run in sent.chunk_by(|one, next| run_of(one) == run_of(next)) {
        let ids: Vec<_> = of_run.iter().map(|record| record.id).collect();
        let outcome = Err("Interrupted: the daemon stopped.".into());
        finish(agent, &ids, RunEnd { run: run_of(&of_run[0]), model: None, outcome }).await?;
    }
    Ok(())
}

/// Cancels the run that works on the thread. The thread's status changes when that run has ended.
pub async fn cancel(agent: &Agent, editor: Option<Arc<dyn Editor>>, id: ThreadId) -> Result<Thread, Problem> {
    let idle = || ErrorCode::Conflict.because(format!("No run is working on thread {id}, so nothing was cancelled."));
    let (session, run) = run_of(&load(agent.store(), id).await?).ok_or_else(idle)?;
    if agent.sessions.cancel(&session, Some(&run)).await.unwrap_or_default().is_empty() {
        // The run has ended without updating the thread, as happens on a full disk.
        finish(agent, &[id], RunEnd { run: Some((session, run)), model: None, outcome: Err("Cancelled.".into()) })
            .await?;
    }
    get(agent.store(), editor, id).await
}

pub(super) fn refuse_if_sent(record: &Record) -> Result<(), Problem> {
    if record.status != ThreadStatus::Sent {
        return Ok(());
    }
    let detail = format!("A model is working on thread {}. Wait for it, or cancel its run.", record.id);
    Err(ErrorCode::Conflict.because(detail))
}

pub(super) fn mark_sent(record: &mut Record, is_round: bool) -> Result<(), Problem> {
    refuse_if_sent(record)?;
    record.status = ThreadStatus::Sent;
    record.details.work = Some(ThreadWork { is_round, run: None, reported_files: Vec::new() });
    if is_round {
        record.messages.iter_mut().for_each(|message| message.delivery = message.delivery.and(Some(Delivery::Sent)));
    }
    Ok(())
}

/// Submits the run for threads that are marked as sent. If it is refused, the caller must call `finish`.
pub(super) async fn submit(agent: &Arc<Agent>, submission: Submission) -> Result<RunAccepted, Problem> {
    let ids = submission.request.args.threads.clone();
    let accepted = agent.submit(submission).await?;
    let record_run = |record: &mut Record| {
        if let Some(work) = &mut record.details.work {
            work.run.get_or_insert((accepted.session.clone(), accepted.id.clone()));
        }
        Ok(())
    };
    // The run goes on without this record, and its end still takes the threads back.
    if let Err(problem) = agent.store().update_threads(&ids, record_run).await {
        tracing::error!(%problem, "cannot record the run of threads");
    }
    Ok(accepted)
}

/// Returns the threads that a run of `answer` or `round` is to work on.
pub(super) async fn threads_of(invocation: &Invocation) -> Result<Vec<Record>, Problem> {
    let records = invocation.run_context.store().threads(ThreadScope::Ids(&invocation.args.threads), None).await?;
    if records.is_empty() {
        return Err(
            ErrorCode::InvalidRequest.because("This command works on threads. Start it with `vantage threads`.")
        );
    }
    Ok(records)
}

pub(super) fn finish_on_end(ids: Vec<ThreadId>) -> OnEnd {
    Box::new(move |context, result| {
        let ids = ids.clone();
        let answer = |result| if let RunResult::Answer { markdown } = result { markdown } else { String::new() };
        let end = RunEnd {
            run: Some((context.session().clone(), context.run().clone())),
            model: Some(context.run_context.model_name().into()),
            outcome: result.map(answer),
        };
        async move {
            if let Err(problem) = finish(context.run_context.agent(), &ids, end).await {
                tracing::error!(%problem, "cannot update the threads of a run that has ended");
            }
        }
        .boxed()
    })
}

pub(super) async fn finish(agent: &Agent, ids: &[ThreadId], mut end: RunEnd) -> Result<(), Problem> {
    let (Ok(text) | Err(text)) = &mut end.outcome;
    agent.secrets.filter.mask_in_place(text);
    let mut shares = Default::default();
    if let Some((session, run)) = &end.run {
        let records: Vec<Record> = agent.store().threads(ThreadScope::Ids(ids), None).await?;
        shares = hunks::share_out(agent, session, run, records).await.unwrap_or_else(|problem| {
            tracing::error!(%problem, "cannot list the hunks of a round");
            Default::default()
        });
    }
    let take_back = |record: &mut Record| {
        let is_this_run = |work: &mut ThreadWork| work.run.is_none() || work.run == end.run;
        match record.details.work.take_if(is_this_run) {
            Some(work) if work.is_round => end.settle_request(record, shares.remove(&record.id).unwrap_or_default()),
            Some(_) => end.add_answer(record),
            None => return Ok(()),
        }
        if record.status == ThreadStatus::Sent {
            record.status = open_status(record);
        }
        Ok(())
    };
    agent.store().update_threads(ids, take_back).await.map(drop)
}

/// Returns the message in which the run has reported on the request.
pub(super) fn report_of(record: &Record, run: &RunId) -> Option<usize> {
    record.messages.iter().position(|message| message.outcome.is_some() && message.run.as_ref() == Some(run))
}

fn run_of(record: &Record) -> Option<(SessionId, RunId)> {
    record.details.work.as_ref()?.run.clone()
}

impl RunEnd {
    fn add_answer(&self, record: &mut Record) {
        let message = match &self.outcome {
            Ok(answer) if answer.trim().is_empty() => self.message(Role::Notice, "The model's answer was empty."),
            Ok(answer) => self.message(Role::Model, answer.trim()),
            Err(cause) => self.message(Role::Notice, &format!("No answer. {cause}")),
        };
        let is_question = |message: &&mut ThreadMessage| message.to_model && message.delivery.is_none();
        if let Some(question) = record.messages.iter_mut().rfind(is_question).filter(|_| message.role == Role::Model) {
            question.session.clone_from(&message.session);
        }
        record.messages.push(message);
    }

    fn settle_request(&self, record: &mut Record, Share { hunks, is_on_its_lines }: Share) {
        let report = self.run.as_ref().and_then(|(_, run)| report_of(record, run));
        match (report, &self.outcome) {
            (Some(report), _) => record.messages[report].hunks = hunks,
            (None, Ok(answer)) => {
                let (outcome, notice) = if is_on_its_lines {
                    (RequestOutcome::Done, "The model changed the code, but gave no report on this request.")
                } else {
                    (RequestOutcome::NeedsAnswer, "The model gave no report on this request. Reply to send it again.")
                };
                let report =
                    ThreadMessage { outcome: Some(outcome), hunks, ..self.message(Role::Model, answer.trim()) };
                record.messages.extend([report, self.message(Role::Notice, notice)]);
            }
            (None, Err(cause)) => {
                record.messages.iter_mut().for_each(|it| it.delivery = it.delivery.and(Some(Delivery::Queued)));
                // The client that sent a refused round gets the reason itself.
                if self.run.is_some() {
                    let notice = format!("The round ended early, so this request is pending again. {cause}");
                    record.messages.push(ThreadMessage { hunks, ..self.message(Role::Notice, &notice) });
                }
                return;
            }
        }
        for message in record.messages.iter_mut().filter(|message| message.delivery == Some(Delivery::Sent)) {
            message.delivery = None;
            message.session = self.run.as_ref().map(|(session, _)| session.clone());
        }
    }

    pub(super) fn message(&self, role: Role, text: &str) -> ThreadMessage {
        let (session, run) = self.run.clone().unzip();
        let author = self.model.clone().filter(|_| role == Role::Model);
        ThreadMessage { author, session, run, ..ThreadMessage::new(role, text) }
    }
}
