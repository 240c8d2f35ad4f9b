//! Receives one message from the model. The message is streamed into a draft, saved as it grows, and committed as an
//! entry.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout_at};
use vantage_model::{Model, Request, Update};
use vantage_protocol::{AssistantMessage, Entry, EntryBody, EntryId, ErrorCode, Event, Level, Problem};
use vantage_store::Draft;

use super::preparing::PreparingCalls;
use super::{Halt, Run};

/// A crash may lose at most 250 ms of text. This interval leaves time for the write itself.
const SAVE_EVERY: Duration = Duration::from_millis(200);
/// This limit stops a server that never ends its answer. It is far above any model's output limit.
const ANSWER_LIMIT: usize = 32 << 20;

/// One attempt to get a message. The previous attempt's draft is replaced only when the first delta arrives. So if
/// every retry fails, the latest partial text can still be kept.
pub(super) struct Attempt {
    pub entry: EntryId,
    /// How many bytes of the draft are stored.
    pub saved: SavedBytes,
    calls: PreparingCalls,
}

#[derive(Default)]
pub(super) struct SavedBytes {
    reasoning: usize,
    text: usize,
}

impl Attempt {
    pub fn new() -> Self {
        Self { entry: EntryId::generate(), saved: SavedBytes::default(), calls: PreparingCalls::default() }
    }
}

pub(super) fn save_clock() -> Interval {
    let mut clock = interval_at(Instant::now() + SAVE_EVERY, SAVE_EVERY);
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    clock
}

impl Run {
    pub(super) async fn reply(&self, model: &Model, entries: &[Arc<Entry>]) -> Result<AssistantMessage, Halt> {
        let session = &self.conversation.id;
        let mut updates = model.stream(Request { session, system: &self.spec.system, tools: &self.specs, entries });
        let mut attempt = Attempt::new();
        let mut clock = save_clock();
        // The usage that is counted if the run is cancelled before the answer ends.
        let mut reported = None;
        loop {
            let entry = &attempt.entry;
            let saved = &mut attempt.saved;
            let calls = &mut attempt.calls;
            let step = async {
                tokio::select! {
                    update = self.relay(&mut updates, entry, calls) => Ok(update),
                    Err(problem) = self.save(&mut clock, entry, saved) => Err(problem),
                }
            };
            let update = match self.context.cancellable(step).await {
                Ok(update) => update?,
                Err(halt) => {
                    if let Some((usage, cost)) = reported {
                        self.count_failed_request(usage, cost).await?;
                    }
                    return Err(halt);
                }
            };
            if matches!(update, Some(Update::Spent { .. } | Update::Cut(_))) {
                reported = None;
            }
            match update {
                Some(Update::Reported { usage, cost }) => reported = Some((usage, cost)),
                Some(Update::Retrying { attempt: number, wait, error }) => {
                    tracing::warn!(run = %self.id, attempt = number, code = ?error.code, "retrying");
                    self.save_now(&attempt.entry, &mut attempt.saved).await?;
                    self.check_spending().await?;
                    attempt = Attempt::new();
                    if let Some(caller) = &self.caller {
                        caller.show(format!("Trying again in {:.0} s. {error}", wait.as_secs_f64().ceil()));
                    }
                    let wait_ms = wait.as_millis().try_into().unwrap_or(u64::MAX);
                    let event = Event::RunRetrying { run: self.id.clone(), attempt: number, wait_ms, error };
                    self.context.commit(|batch| batch.event(event)).await?;
                }
                Some(Update::Restart) => {
                    self.save_now(&attempt.entry, &mut attempt.saved).await?;
                    attempt = Attempt { calls: attempt.calls, ..Attempt::new() };
                }
                Some(Update::Spent { usage, cost }) => self.count_failed_request(usage, cost).await?,
                Some(Update::Notice(text)) => self.context.commit(|batch| batch.notice(Level::Warning, text)).await?,
                Some(Update::Done(mut message)) => {
                    self.adopt_written_calls(&mut message);
                    self.context
                        .commit(|batch| batch.entry_as(attempt.entry, EntryBody::Assistant(message.clone())))
                        .await?;
                    return Ok(message);
                }
                Some(Update::Cut(message)) => {
                    self.count_cost(&message, false).await?;
                    let entry = attempt.entry.clone();
                    self.context.commit(|batch| batch.entry_as(entry, EntryBody::Assistant(message))).await?;
                }
                Some(Update::Failed(problem)) => return Err(problem.into()),
                _ => return Err(ErrorCode::Internal.because("The model's stream ended with no result.").into()),
            }
        }
    }

    /// Adds deltas to the draft, and returns the first update that is not a delta.
    async fn relay(
        &self,
        updates: &mut BoxStream<'_, Update>,
        entry: &EntryId,
        calls: &mut PreparingCalls,
    ) -> Option<Update> {
        loop {
            let update = match calls.due {
                Some(due) => timeout_at(due, updates.next()).await,
                None => Ok(updates.next().await),
            };
            let Ok(update) = update else {
                self.conversation.show(Event::ToolPreparing { run: self.id.clone(), calls: calls.take_progress() });
                continue;
            };
            let extended = match update {
                Some(Update::Arguments { index, name, text }) => {
                    calls.add(index, name, &text);
                    continue;
                }
                Some(Update::Text(delta)) => self.extend(entry, "", &delta),
                Some(Update::Reasoning(delta)) => self.extend(entry, &delta, ""),
                other => return other,
            };
            if let Err(problem) = extended {
                return Some(Update::Failed(problem));
            }
        }
    }

    pub(super) fn extend(&self, entry: &EntryId, reasoning: &str, text: &str) -> Result<(), Problem> {
        if reasoning.is_empty() && text.is_empty() {
            return Ok(());
        }
        let so_far = self.conversation.with_draft(|draft| {
            draft.filter(|draft| draft.entry == *entry).map_or(0, |draft| draft.reasoning.len() + draft.text.len())
        });
        if so_far + reasoning.len() + text.len() > ANSWER_LIMIT {
            return Err(ErrorCode::OutputLimit.because("The answer is over the limit of 32 MiB, so it was stopped."));
        }
        self.conversation.change_draft(|draft| {
            draft.take_if(|earlier| earlier.entry != *entry);
            let draft = draft.get_or_insert_with(|| self.new_draft(entry, "", ""));
            draft.reasoning.push_str(reasoning);
            draft.text.push_str(text);
        });
        Ok(())
    }

    pub(super) async fn save(
        &self,
        clock: &mut Interval,
        entry: &EntryId,
        saved: &mut SavedBytes,
    ) -> Result<Infallible, Problem> {
        loop {
            clock.tick().await;
            self.save_now(entry, saved).await?;
        }
    }

    async fn save_now(&self, entry: &EntryId, saved: &mut SavedBytes) -> Result<(), Problem> {
        let unsaved = self.conversation.with_draft(|draft| {
            let draft = draft.filter(|draft| draft.entry == *entry)?;
            Some(self.new_draft(entry, &draft.reasoning[saved.reasoning..], &draft.text[saved.text..]))
        });
        if let Some(unsaved) = unsaved.filter(|unsaved| !unsaved.reasoning.is_empty() || !unsaved.text.is_empty()) {
            self.conversation.store.extend_draft(&unsaved, saved.reasoning + saved.text).await?;
            saved.reasoning += unsaved.reasoning.len();
            saved.text += unsaved.text.len();
        }
        Ok(())
    }

    fn new_draft(&self, entry: &EntryId, reasoning: &str, text: &str) -> Draft {
        let run = self.id.clone();
        let entry = entry.clone();
        let model = self.model().name().into();
        Draft { run, entry, model, reasoning: reasoning.into(), text: text.into() }
    }
}
