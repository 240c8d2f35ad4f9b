//! Runs one turn, which is taken either by a model or by an outside agent.
//!
//! An outside agent runs its own tools, possibly several at once. Each call is stored when it ends, with its result and
//! the text before it. So any model can continue the conversation at any point.

mod follower;
mod turn;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::sync::CancellationToken;
use vantage_protocol::{
    AssistantMessage, Block, Entry, EntryBody, Event, Level, Problem, RunResult, Stop, Todo, ToolCall, ToolResult,
};
use vantage_secrets::StreamMasker;

use super::ending::message_of;
use super::reply::{Attempt, save_clock};
use super::{Halt, Run};
pub use follower::Follower;
pub use turn::Turn;

/// How many bytes of the earlier conversation an outside agent gets when it joins that conversation.
pub const MISSED_BYTES: usize = 200_000;

#[async_trait]
pub trait Backend: Send + Sync {
    /// Takes one turn. The future is never dropped, so it must end soon after `turn.context.cancel` is cancelled.
    async fn take(&self, turn: Turn) -> Result<Stop, Problem>;
}

/// Something that an outside agent has said or done during its turn.
pub enum Report {
    Text(String),
    Reasoning(String),
    Started {
        call: String,
        name: String,
        title: String,
    },
    Called(Box<(ToolCall, ToolResult)>),
    Plan(Vec<Todo>),
    Notice(Level, String),
    /// An additional cost, in US dollars.
    Cost(f64),
    /// How many tokens of its context window the agent uses, and the size of that window.
    Context {
        tokens: u64,
        window: u64,
    },
    /// The user denied a call without giving a reason, which stops the run.
    Declined,
    /// The agent called a tool that gave the run its result.
    Submitted(RunResult),
    /// The run cannot go on.
    Failed(Problem),
}

/// The state of a turn after its last report has been handled.
struct RecordedTurn {
    attempt: Attempt,
    cost: Option<f64>,
    /// Why the run stopped the turn.
    halt: Option<Halt>,
    submitted: Option<RunResult>,
}

impl Run {
    /// Runs one turn and returns its last message. It also returns the run's result, if an outside agent submitted one.
    pub(super) async fn turn(&self, entries: &[Arc<Entry>]) -> Result<(AssistantMessage, Option<RunResult>), Halt> {
        if let Some(model) = self.model().as_model() {
            return Ok((self.reply(model, entries).await?, None));
        }
        self.context.run_context.refresh_secrets_for_reading().await;
        let cancel = self.context.cancel.child_token();
        let (reporter, reports) = unbounded_channel();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let turn = Turn::new(self, entries, cancel.clone(), reporter);
        let agent = self.context.run_context.agent.clone();
        let taking = tokio::spawn(async move { agent.features.outside_agents.take(turn).await });
        let RecordedTurn { attempt, cost, halt, submitted } = self.record(reports, &cancel).await?;
        let ending = taking.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        let halt = self.context.check_cancel().err().or(halt);
        let outcome = halt.map_or_else(|| ending.map_err(Halt::from), Err);

        let message = AssistantMessage { cost, ..self.drafted(*outcome.as_ref().unwrap_or(&Stop::Cut)) };
        if outcome.is_ok() || cost.is_some() {
            self.context.commit(|batch| batch.entry_as(attempt.entry, EntryBody::Assistant(message.clone()))).await?;
        }
        outcome.map(|_| (message, submitted))
    }

    async fn record(
        &self,
        mut reports: UnboundedReceiver<Report>,
        stop: &CancellationToken,
    ) -> Result<RecordedTurn, Halt> {
        let mut attempt = Attempt::new();
        let mut clock = save_clock();
        let mut cost = None;
        let mut halt = None;
        let mut submitted = None;
        // A failure stops the turn only after the call that caused it is stored.
        let mut failure = None;
        let filter = self.context.run_context.filter();
        let mut text = StreamMasker::default();
        let mut reasoning = StreamMasker::default();
        let mut last_step_id = self.last_step_id().await;
        loop {
            let report = tokio::select! {
                report = reports.recv() => report,
                Err(problem) = self.save(&mut clock, &attempt.entry, &mut attempt.saved) => return Err(problem.into()),
            };
            // The agent may repeat a secret that it has read, and may split it over several chunks.
            let (more_reasoning, more_text) = match &report {
                Some(Report::Text(delta)) => (reasoning.finish(filter), text.push(filter, delta)),
                Some(Report::Reasoning(delta)) => (reasoning.push(filter, delta), String::new()),
                Some(Report::Called(_)) | None => (reasoning.finish(filter), text.finish(filter)),
                Some(_) => Default::default(),
            };
            halt = halt.or(self.extend(&attempt.entry, &more_reasoning, &more_text).err().map(Halt::Failed));
            match report {
                None => return Ok(RecordedTurn { attempt, cost, halt: halt.or(failure), submitted }),
                Some(Report::Text(_) | Report::Reasoning(_)) => {}
                Some(Report::Started { call, name, title }) => {
                    let started = Event::ToolStarted { run: self.id.clone(), call, name, title };
                    self.report_calls(std::slice::from_ref(&started)).await?;
                    self.context.commit(|batch| batch.event(started)).await?;
                }
                Some(Report::Called(mut called)) => {
                    let after = std::mem::replace(&mut last_step_id, self.last_step_id().await);
                    let (call, result) = &mut *called;
                    result.changes = self.changes_of_call(&call.id, after).await;
                    self.counters.add_call();
                    self.record_call(std::mem::replace(&mut attempt, Attempt::new()), *called).await?;
                    halt = halt.or(failure.take()).or(self.conversation.is_steered(&self.id).then_some(Halt::Steered));
                }
                Some(Report::Plan(items)) => self.context.set_todos(items).await?,
                Some(Report::Notice(level, text)) => self.context.commit(|batch| batch.notice(level, text)).await?,
                Some(Report::Cost(more)) => *cost.get_or_insert(0.0) += more,
                Some(Report::Context { tokens, window }) => {
                    let reported = Event::ContextReported { run: self.id.clone(), tokens, window };
                    self.context.commit(|batch| batch.event(reported)).await?;
                }
                Some(Report::Declined) => halt = Some(Halt::Declined),
                Some(Report::Submitted(result)) => submitted = Some(result),
                Some(Report::Failed(problem)) => failure = Some(Halt::Failed(problem)),
            }
            if halt.is_some() {
                stop.cancel();
            }
        }
    }

    async fn record_call(&self, attempt: Attempt, (call, result): (ToolCall, ToolResult)) -> Result<(), Halt> {
        // The whole cost of the turn is recorded on its last message.
        let mut message = AssistantMessage { cost: Some(0.0), ..self.drafted(Stop::Finished) };
        message.content.push(Block::ToolCall(call));
        self.context
            .commit(|batch| {
                batch.entry_as(attempt.entry, EntryBody::Assistant(message));
                batch.entry(EntryBody::Tool(result));
            })
            .await
    }

    fn drafted(&self, stop: Stop) -> AssistantMessage {
        let (reasoning, text) = self
            .conversation
            .with_draft(|draft| draft.map(|draft| (draft.reasoning.clone(), draft.text.clone())).unwrap_or_default());
        message_of(reasoning, text, self.model().name().into(), stop)
    }
}
