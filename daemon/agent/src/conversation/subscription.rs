//! Streams a conversation's events to one subscriber.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::Stream;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{Problem, SessionEvent};

use super::state::State;
use super::{Conversation, Cursor, cursor};

/// How many events are read from the store at a time for a subscriber that is behind.
const PAGE: u32 = 32;
/// This many deltas in a row, each within `FAST_DELTA` of the one before, are a flood. A subscriber then pauses before
/// each delta, so that it gets a few large ones. No model writes this fast, but a proxy that buffers does.
const FLOOD_DELTAS: u32 = 16;
const FAST_DELTA: Duration = Duration::from_micros(100);
const FLOOD_PAUSE: Duration = Duration::from_millis(1);

impl Conversation {
    /// Streams the events after `cursor`. The stream ends when `stopped` is cancelled and all events have been sent.
    pub fn subscribe(
        self: Arc<Self>,
        mut cursor: Cursor,
        stopped: CancellationToken,
    ) -> Result<impl Stream<Item = SessionEvent>, Problem> {
        let mut state = self.state.subscribe();
        if cursor.seq > state.borrow().position.seq {
            return Err(cursor::unknown(cursor));
        }
        let subscriber = self.subscribers.clone();
        Ok(async_stream::stream! {
            let _subscriber = subscriber;
            let mut outputs = 0;
            let mut fast_deltas = 0;
            loop {
                let last_round = stopped.is_cancelled();
                let next = next_in_memory(&state.borrow_and_update(), &mut cursor, &mut outputs);
                match next {
                    Ok(Some(event)) => yield event,
                    Ok(None) if last_round => return,
                    Ok(None) => {
                        let began = Instant::now();
                        stopped.run_until_cancelled(state.changed()).await;
                        let is_fast = began.elapsed() < FAST_DELTA && state.borrow().draft.is_some();
                        fast_deltas = if is_fast { fast_deltas + 1 } else { 0 };
                        if fast_deltas >= FLOOD_DELTAS {
                            tokio::time::sleep(FLOOD_PAUSE).await;
                        }
                    }
                    Err(until) => {
                        let mut stored = match self.store.events(&self.id, cursor.seq, PAGE.min(until - cursor.seq)).await {
                            Ok(stored) => stored,
                            Err(error) => return tracing::error!(%error, "cannot replay events"),
                        };
                        stored.retain(|(seq, _)| *seq <= until);
                        // The end of a run is missing from the store if the disk was full.
                        if stored.is_empty() {
                            cursor.seq = until;
                        }
                        for (seq, event) in stored {
                            while cursor.seq < seq {
                                yield cursor.step_towards(seq, &event);
                            }
                        }
                    }
                }
            }
        })
    }
}

/// Returns the next event, if there is one. If the cursor is too far behind, the error is the last event to read from the
/// store.
fn next_in_memory(state: &State, cursor: &mut Cursor, outputs: &mut u64) -> Result<Option<SessionEvent>, u32> {
    let known = cursor.seq.checked_sub(state.oldest_in_memory()).ok_or(state.oldest_in_memory())?;
    if let Some(event) = state.recent.get(known as usize) {
        return Ok(Some(cursor.step_towards(cursor.seq + 1, event)));
    }
    if let Some(delta) = state.draft.as_ref().and_then(|draft| cursor.follow(draft)) {
        return Ok(Some(delta));
    }
    let is_new = std::mem::replace(outputs, state.output_count) != state.output_count;
    Ok(state.output.as_ref().filter(|_| is_new).map(|output| cursor.stamp(output.clone())))
}
