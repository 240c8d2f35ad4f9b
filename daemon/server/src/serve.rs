//! The daemon's life, from taking the lock to letting it go.

use std::fmt::Display;
use std::fs::{File, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;
use vantage_agent::Agent;
use vantage_config::{Host, Paths};
use vantage_protocol::{DaemonProgram, ErrorCode, Problem};

use crate::limits::connections;
use crate::listener::PrivateListener;
use crate::remote::{Listen, Remote};
use crate::{features, logging, router};

/// Starts the line that the daemon writes to stderr, once it takes requests.
pub const READY: &str = "Listening on ";

/// How long clients get to read their last events.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long a daemon that is stopping may keep its lock.
const HAND_OVER: Duration = Duration::from_secs(10);

/// Set before the first request is taken.
pub static PROGRAM: OnceLock<DaemonProgram> = OnceLock::new();

/// Runs until it is told to stop, by a client or a signal.
pub async fn serve(paths: Paths, program: DaemonProgram, listen: Option<Listen>) -> Result<(), Problem> {
    PROGRAM.get_or_init(|| program);
    paths.create().map_err(unable)?;
    let _lock = lock(&paths).await?;
    let is_shared = vantage_store::network_file_system(&paths.data).is_some();
    Host::this().claim(&paths.data, is_shared).map_err(unable)?;
    logging::start(&paths.logs).map_err(unable)?;
    let agent = Agent::open(paths.clone(), features::all()).await?;
    stop_on_signals(&agent).map_err(unable)?;
    let listener = PrivateListener::bind(&paths).map_err(unable)?;
    let remote = match listen {
        Some(listen) => Some(Remote::bind(listen, &paths.token()).await.map_err(unable)?),
        None => None,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
    announce(listener.path(), remote.as_ref());

    let sockets = TaskTracker::new();
    let router = router::http(agent.clone(), sockets.clone());
    if let Some(remote) = remote {
        sockets.spawn(remote.serve(router.clone(), agent.clone()));
    }
    sockets.spawn(connections::serve(listener, None, router, agent.clone()));
    agent.until_stopping().await;
    agent.drain().await;
    sockets.close();
    let _ = timeout(FAREWELL, sockets.wait()).await;
    tracing::info!("stopped");
    agent.close().await
}

fn announce(socket: &Path, remote: Option<&Remote>) {
    let also = remote.map(|remote| format!(" and http://{}", remote.address)).unwrap_or_default();
    let _ = writeln!(io::stderr(), "{READY}{}{also}", socket.display());
    if remote.is_some_and(|remote| !remote.address.ip().is_loopback()) {
        let risk = "That address has no TLS, and the token is as good as a shell here.";
        let _ = writeln!(io::stderr(), "{risk} Keep it to a network that you trust.");
    }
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
    // A logout ends a daemon that runs in that terminal, and neither a detached one nor one under `nohup`.
    let hangup = (SignalKind::hangup(), io::stderr().is_terminal());
    for (kind, stops) in [(SignalKind::interrupt(), true), (SignalKind::terminate(), true), hangup] {
        // Once made, this keeps the signal from killing the process, whether or not it is awaited.
        let (mut signal, agent) = (signal(kind)?, agent.clone());
        if stops {
            tokio::spawn(async move {
                signal.recv().await;
                agent.stop(false).await
            });
        }
    }
    Ok(())
}

fn unable(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}."))
}
