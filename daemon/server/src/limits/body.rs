//! Receiving request bodies in bounded memory.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use futures::StreamExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use vantage_protocol::{ErrorCode, Problem};

use super::BODY_LIMIT;

/// A body up to this size is always taken, whatever other clients are sending.
const SMALL: usize = 64 << 10;
/// For all the larger ones that are arriving at a time.
const SHARED_LIMIT: usize = 4 * BODY_LIMIT;
static SHARED: Semaphore = Semaphore::const_new(SHARED_LIMIT);
/// How long one of those may pause.
const STALL_LIMIT: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is discarded. Many clients read no answer until they have sent it all.
const LINGER: Duration = Duration::from_secs(10);

pub async fn receive(body: Body) -> Result<Vec<u8>, Problem> {
    let announced = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    let received = if announced > BODY_LIMIT as u64 { Err(too_large()) } else { collect(&mut chunks).await };
    if received.is_err() {
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = chunks.next().await {} }));
    }
    received
}

pub fn too_large() -> Problem {
    ErrorCode::TooLarge.because(format!("The request is over the limit of {} MiB. Send less.", BODY_LIMIT >> 20))
}

async fn collect(chunks: &mut BodyDataStream) -> Result<Vec<u8>, Problem> {
    let (mut bytes, mut share) = (Vec::new(), SHARED.try_acquire_many(0).map_err(|_| crowded())?);
    loop {
        let next = match bytes.len() {
            ..=SMALL => chunks.next().await,
            _ => timeout(STALL_LIMIT, chunks.next()).await.map_err(|_| stalled())?,
        };
        let Some(chunk) = next else { return Ok(bytes) };
        let chunk = chunk.map_err(|error| ErrorCode::InvalidRequest.because(format!("Bad request body: {error}.")))?;
        match bytes.len() + chunk.len() {
            ..=SMALL => {}
            length if length > BODY_LIMIT => return Err(too_large()),
            _ => share.merge(SHARED.try_acquire_many(chunk.len() as u32).map_err(|_| crowded())?),
        }
        bytes.extend_from_slice(&chunk);
    }
}

fn crowded() -> Problem {
    let limit = SHARED_LIMIT >> 20;
    ErrorCode::Busy.because(format!("The requests now arriving are over the limit of {limit} MiB in all. Try again."))
}

fn stalled() -> Problem {
    let seconds = STALL_LIMIT.as_secs();
    ErrorCode::InvalidRequest.because(format!("The body paused for over the limit of {seconds} s. Send it again."))
}
