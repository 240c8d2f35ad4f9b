//! Starts the daemon, runs it and shuts it down.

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
use vantage_protocol::{DaemonProgram, ErrorCode, Problem, READY};

use crate::features::AppState;
use crate::limits::connections;
use crate::listener::PrivateListener;
use crate::remote::{Listen, Remote};
use crate::{logging, router};

/// How long clients get to read their last events at shutdown.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
/// How long a new daemon waits for a stopping daemon to release the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// The program that this daemon runs from. It is set before the first request is accepted.
pub static PROGRAM: OnceLock<DaemonProgram> = OnceLock::new();

/// Runs the daemon until a client or a signal stops it.
pub async fn serve(paths: Paths, program: DaemonProgram, listen: Option<Listen>) -> Result<(), Problem> {
    PROGRAM.get_or_init(|| program);
    paths.create().map_err(cannot_start)?;
    let _lock = lock(&paths).await?;
    let is_shared = vantage_store::network_file_system(&paths.data).is_some();
    Host::this().claim(&paths.data, is_shared).map_err(cannot_start)?;
    let filter = vantage_agent::Secrets::open_filter(&paths).map_err(cannot_start)?;
    logging::start(&paths.logs, filter.clone()).map_err(cannot_start)?;
    let state = AppState::open(paths.clone(), filter).await?;
    let agent = state.agent.clone();
    stop_on_signals(&agent).map_err(cannot_start)?;
    let listener = PrivateListener::bind(&paths).map_err(cannot_start)?;
    let remote = match listen {
        Some(listen) => Some(Remote::bind(listen, &paths.token()).await.map_err(cannot_start)?),
        None => None,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
    announce(listener.path(), remote.as_ref());

    let sockets = TaskTracker::new();
    let router = router::http(state, sockets.clone());
    if let Some(remote) = remote {
        sockets.spawn(remote.serve(router.clone(), agent.clone()));
    }
    sockets.spawn(connections::serve(listener, router, agent.clone()));
    agent.lifecycle.until_stopping().await;
    agent.lifecycle.drain().await;
    sockets.close();
    let _ = timeout(SHUTDOWN_GRACE, sockets.wait()).await;
    tracing::info!("stopped");
    agent.close().await
}

fn announce(socket: &Path, remote: Option<&Remote>) {
    let tcp = remote.map(|remote| format!(" and http://{}", remote.address)).unwrap_or_default();
    let _ = writeln!(io::stderr(), "{READY}{}{tcp}", socket.display());
    if remote.is_some_and(|remote| !remote.address.ip().is_loopback()) {
        let risk = "That address has no TLS, and the token is as good as a shell here.";
        let _ = writeln!(io::stderr(), "{risk} Use it only on a network that you trust.");
    }
}

/// Takes the lock that allows only one daemon for each database, and writes this process's id to the lock file. The
/// system releases the lock however the process ends.
async fn lock(paths: &Paths) -> Result<File, Problem> {
    let mut file = File::options().append(true).create(true).open(paths.daemon_lock()).map_err(cannot_start)?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).map_err(cannot_start)?;
                return Ok(file);
            }
            Err(TryLockError::Error(error)) => return Err(cannot_start(error)),
            Err(TryLockError::WouldBlock) if UnixStream::connect(paths.socket()).is_ok() => {
                return Err(ErrorCode::Busy.because("The daemon is running already. `vantage stop` stops it."));
            }
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                let lock = paths.daemon_lock();
                let socket = paths.socket();
                let lock = lock.display();
                let socket = socket.display();
                return Err(cannot_start(format!(
                    "another daemon holds {lock} but is not at {socket}; that file has its pid"
                )));
            }
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(5)).await,
        }
    }
}

fn stop_on_signals(agent: &Arc<Agent>) -> io::Result<()> {
    // A logout stops a daemon that runs in that terminal. It does not stop a detached daemon, or one under `nohup`.
    let hangup = (SignalKind::hangup(), io::stderr().is_terminal());
    for (kind, stops) in [(SignalKind::interrupt(), true), (SignalKind::terminate(), true), hangup] {
        // Registering the handler keeps the signal from killing the process, even if nothing awaits it.
        let mut signal = signal(kind)?;
        let agent = agent.clone();
        if stops {
            tokio::spawn(async move {
                signal.recv().await;
                agent.stop(false).await
            });
        }
    }
    Ok(())
}

fn cannot_start(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}."))
}
