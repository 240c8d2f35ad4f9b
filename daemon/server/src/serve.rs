//! The daemon's life, from taking the lock to letting it go.

use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;
use vantage_agent::Agent;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem};

use crate::listener::PrivateListener;
use crate::{features, logging, router};

/// Starts the one line that the daemon writes to stderr, once it takes requests.
pub const READY: &str = "Listening on ";

/// How long clients get to read their last events.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long a daemon that is stopping may keep its lock.
const HAND_OVER: Duration = Duration::from_secs(10);

/// Runs until it is told to stop, by a client or a signal.
pub async fn serve(paths: Paths) -> Result<(), Problem> {
    paths.create().map_err(unable)?;
    let _lock = lock(&paths).await?;
    logging::start(&paths.logs).map_err(unable)?;
    let agent = Agent::open(paths.clone(), features::all()).await?;
    stop_on_signals(&agent).map_err(unable)?;
    let socket = paths.socket();
    let listener = PrivateListener::bind(&socket).map_err(|error| {
        unable(format!(
            "cannot listen on {}: {error}. If the path is too long, set VANTAGE_HOME to a shorter one",
            socket.display()
        ))
    })?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
    let _ = writeln!(io::stderr(), "{READY}{}", socket.display());

    let (sockets, stopping) = (TaskTracker::new(), agent.clone());
    let server = axum::serve(listener, router::http(agent.clone(), sockets.clone()));
    let server =
        tokio::spawn(server.with_graceful_shutdown(async move { stopping.until_stopping().await }).into_future());
    agent.until_stopping().await;
    agent.drain().await;
    sockets.close();
    let _ = timeout(FAREWELL, async { tokio::join!(server, sockets.wait()) }).await;
    tracing::info!("stopped");
    agent.close().await
}

/// One daemon for each database. The lock goes with the process, however that ends, and its file names that process.
async fn lock(paths: &Paths) -> Result<File, Problem> {
    let mut file = File::options().append(true).create(true).open(paths.daemon_lock()).map_err(unable)?;
    let deadline = Instant::now() + HAND_OVER;
    loop {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).map_err(unable)?;
                return Ok(file);
            }
            Err(TryLockError::Error(error)) => return Err(unable(error)),
            Err(TryLockError::WouldBlock) if UnixStream::connect(paths.socket()).is_ok() => {
                return Err(ErrorCode::Busy.because("The daemon is running already. `vantage stop` stops it."));
            }
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                let (lock, socket) = (paths.daemon_lock(), paths.socket());
                let (lock, socket) = (lock.display(), socket.display());
                return Err(unable(format!(
                    "another daemon holds {lock} but is not at {socket}; that file has its pid"
                )));
            }
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(5)).await,
        }
    }
}

fn stop_on_signals(agent: &Arc<Agent>) -> io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signal, agent) = (signal(kind)?, agent.clone());
        tokio::spawn(async move {
            signal.recv().await;
            agent.stop(false).await
        });
    }
    Ok(())
}

fn unable(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}."))
}
