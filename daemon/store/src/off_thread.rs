//! Keeps file I/O and compression off the async thread.

use std::io;

use crate::Result;

pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(io::Error::from)??)
}
