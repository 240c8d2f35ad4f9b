//! Receives request bodies in bounded memory.
//!
//! This replaces tower-http's `RequestBodyLimitLayer`, which limits only the size of a single body. `docs/reference/limits.md`
//! also limits the total size of all arriving bodies, and how long a body may pause.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use futures::StreamExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use vantage_protocol::{ErrorCode, Problem};

use super::BODY_LIMIT;

/// A body up to this size is always accepted, whatever other clients are sending.
const SMALL_BODY: usize = 64 << 10;
/// The limit on the total size of all larger bodies that are arriving at one time.
const SHARED_LIMIT: usize = 4 * BODY_LIMIT;
static SHARED_BUDGET: Semaphore = Semaphore::const_new(SHARED_LIMIT);
/// How long a large body may pause.
const STALL_LIMIT: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is read and discarded. Many clients read the response only after they have sent
/// the whole body.
const DISCARD_TIME: Duration = Duration::from_secs(10);

pub async fn receive(body: Body) -> Result<Vec<u8>, Problem> {
    let announced = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    let received = if announced > BODY_LIMIT as u64 { Err(too_large()) } else { collect(&mut chunks).await };
    if received.is_err() {
        tokio::spawn(timeout(DISCARD_TIME, async move { while let Some(Ok(_)) = chunks.next().await {} }));
    }
    received
}

pub fn too_large() -> Problem {
    ErrorCode::TooLarge.because(format!("The request is over the limit of {} MiB. Send less.", BODY_LIMIT >> 20))
}

async fn collect(chunks: &mut BodyDataStream) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let mut reserved = SHARED_BUDGET.try_acquire_many(0).map_err(|_| over_shared_limit())?;
    loop {
        let next = match bytes.len() {
            ..=SMALL_BODY => chunks.next().await,
            _ => timeout(STALL_LIMIT, chunks.next()).await.map_err(|_| stalled())?,
        };
        let Some(chunk) = next else { return Ok(bytes) };
        let chunk = chunk.map_err(|error| ErrorCode::InvalidRequest.because(format!("Bad request body: {error}.")))?;
        match bytes.len() + chunk.len() {
            ..=SMALL_BODY => {}
            length if length > BODY_LIMIT => return Err(too_large()),
            _ => reserved.merge(SHARED_BUDGET.try_acquire_many(chunk.len() as u32).map_err(|_| over_shared_limit())?),
        }
        bytes.extend_from_slice(&chunk);
    }
}

fn over_shared_limit() -> Problem {
    let limit = SHARED_LIMIT >> 20;
    ErrorCode::Busy.because(format!("The requests now arriving are over the limit of {limit} MiB in all. Try again."))
}

fn stalled() -> Problem {
    let seconds = STALL_LIMIT.as_secs();
    ErrorCode::InvalidRequest.because(format!("The body paused for over the limit of {seconds} s. Send it again."))
}
