//! A turn is taken by a model, or by an outside agent that stands in for one.
//!
//! An agent runs its tools itself, several at once if it likes. Each call is stored when it ends, with its result and
//! the text before it, so the conversation is always one that any model can go on with.

mod turn;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::sync::CancellationToken;
use vantage_protocol::{
    AssistantMessage, Block, Entry, EntryBody, Event, Level, Problem, RunResult, Stop, Todo, ToolCall, ToolResult,
};

use super::ending::message_of;
use super::reply::{Attempt, save_clock};
use super::{Halt, Run};
pub use turn::Turn;

/// How much an agent is told of a conversation that is new to it.
pub const MISSED_BYTES: usize = 200_000;

#[async_trait]
pub trait Backend: Send + Sync {
    /// It is never dropped, and ends soon after the scope's `cancel`.
    async fn take(&self, turn: Turn) -> Result<Stop, Problem>;
}

/// What an agent has said or done.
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
    /// In US dollars.
    Cost(f64),
    /// The user denied a call, and gave no reason to go on with.
    Declined,
    /// The agent called a tool that gave the run its result.
    Submitted(RunResult),
    /// The run cannot go on.
    Failed(Problem),
}

/// What is left of a turn when all its reports are in.
struct Remainder {
    attempt: Attempt,
    cost: Option<f64>,
    /// Why the run stopped the turn.
    halt: Option<Halt>,
    submitted: Option<RunResult>,
}

impl Run {
    /// Also returns the run's result, if an outside agent submitted one during its turn.
    pub(super) async fn turn(&self, entries: &[Arc<Entry>]) -> Result<(AssistantMessage, Option<RunResult>), Halt> {
        if let Some(model) = self.model().as_model() {
            return Ok((self.reply(model, entries).await?, None));
        }
        let (cancel, (reporter, reports)) = (self.context.cancel.child_token(), unbounded_channel());
        let _stops_it = cancel.clone().drop_guard();
        let (turn, agent) =
            (Turn::new(self, entries, cancel.clone(), reporter), self.context.run_context.agent.clone());
        let taking = tokio::spawn(async move { agent.features.outside_agents.take(turn).await });
        let Remainder { attempt, cost, halt, submitted } = self.record(reports, &cancel).await?;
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
    ) -> Result<Remainder, Halt> {
        let mut attempt = Attempt::new();
        let mut clock = save_clock();
        let mut cost = None;
        let mut halt = None;
        let mut submitted = None;
        // A failure stops the turn only after the call that caused it is stored.
        let mut failure = None;
        loop {
            let report = tokio::select! {
                report = reports.recv() => report,
                Err(problem) = self.save(&mut clock, &attempt.entry, &mut attempt.saved) => return Err(problem.into()),
            };
            match report {
                None => return Ok(Remainder { attempt, cost, halt: halt.or(failure), submitted }),
                Some(Report::Text(delta)) => {
                    halt = halt.or(self.extend(&attempt.entry, "", &delta).err().map(Halt::Failed))
                }
                Some(Report::Reasoning(delta)) => {
                    halt = halt.or(self.extend(&attempt.entry, &delta, "").err().map(Halt::Failed))
                }
                Some(Report::Started { call, name, title }) => {
                    let started = Event::ToolStarted { run: self.id.clone(), call, name, title };
                    self.report_calls(std::slice::from_ref(&started)).await?;
                    self.context.commit(|batch| batch.event(started)).await?;
                }
                Some(Report::Called(called)) => {
                    self.record_call(std::mem::replace(&mut attempt, Attempt::new()), *called).await?;
                    halt = halt.or(failure.take()).or(self.conversation.is_steered(&self.id).then_some(Halt::Steered));
                }
                Some(Report::Plan(items)) => self.context.set_todos(items).await?,
                Some(Report::Notice(level, text)) => self.context.commit(|batch| batch.notice(level, text)).await?,
                Some(Report::Cost(more)) => *cost.get_or_insert(0.0) += more,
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
        // The turn's last message has all of its cost.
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
