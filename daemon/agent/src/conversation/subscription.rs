//! One watcher's stream of a conversation's events.

use std::sync::Arc;

use futures::Stream;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{Problem, SessionEvent};

use super::state::State;
use super::{Conversation, Cursor, cursor};

/// How many events a watcher that is behind takes from the store at a time.
const PAGE: u32 = 32;

impl Conversation {
    /// All that follows `cursor`. It ends once `stopped` is cancelled and nothing is left.
    pub fn subscribe(
        self: Arc<Self>,
        mut cursor: Cursor,
        stopped: CancellationToken,
    ) -> Result<impl Stream<Item = SessionEvent>, Problem> {
        let mut state = self.state.subscribe();
        if cursor.seq > state.borrow().position.seq {
            return Err(cursor::unknown(cursor));
        }
        Ok(async_stream::stream! {
            let mut outputs = 0;
            loop {
                let last_round = stopped.is_cancelled();
                let recent = catch_up(&state.borrow_and_update(), &mut cursor, &mut outputs);
                let events = match recent {
                    Ok(events) => events,
                    Err(remembered_from) => match self.replay(&mut cursor, remembered_from).await {
                        Ok(events) => events,
                        Err(problem) => return tracing::error!(%problem, "cannot replay events"),
                    },
                };
                if events.is_empty() && cursor.seq == state.borrow().position.seq {
                    if last_round {
                        return;
                    }
                    stopped.run_until_cancelled(state.changed()).await;
                }
                for event in events {
                    yield event;
                }
            }
        })
    }

    async fn replay(&self, cursor: &mut Cursor, until: u32) -> Result<Vec<SessionEvent>, Problem> {
        let stored = self.store.events(&self.id, cursor.seq, PAGE.min(until - cursor.seq)).await?;
        let mut events = Vec::new();
        // The end of a run is missing from the store if the disk was full.
        let mut stored = stored.into_iter().take_while(|(seq, _)| *seq <= until).peekable();
        if stored.peek().is_none() {
            cursor.seq = until;
        }
        stored.for_each(|(seq, event)| cursor.pass(seq, event, &mut events));
        Ok(events)
    }
}

/// What is new in memory, or else the number up to which the store has to serve.
fn catch_up(state: &State, cursor: &mut Cursor, outputs: &mut u64) -> Result<Vec<SessionEvent>, u32> {
    let known = cursor.seq.checked_sub(state.oldest_in_memory()).ok_or(state.oldest_in_memory())?;
    let mut events = Vec::new();
    for event in state.recent.iter().skip(known as usize) {
        cursor.pass(cursor.seq + 1, event.clone(), &mut events);
    }
    if let Some(draft) = &state.draft {
        cursor.follow(draft, &mut events);
    }
    if std::mem::replace(outputs, state.output.0) != state.output.0 {
        events.extend(state.output.1.clone().map(|event| SessionEvent { event, cursor: cursor.to_string() }));
    }
    Ok(events)
}
