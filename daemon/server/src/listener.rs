//! The daemon's Unix socket, which accepts connections only from the daemon's own user.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use axum::serve::Listener;
use tokio::net::UnixListener;
use tokio::net::unix::SocketAddr;
use tokio::signal::unix::{Signal, SignalKind, signal};
use vantage_config::Paths;

use crate::unix_stream::LowWakeupStream;

/// Removes the socket file when dropped.
pub struct PrivateListener {
    listener: UnixListener,
    path: PathBuf,
    paths: Paths,
    /// A client sends SIGURG when the daemon's lock is held but its socket is gone, as happens after a logout. Unlike
    /// most signals, SIGURG does no harm to a process that does not expect it.
    rebind_requests: Signal,
}

impl PrivateListener {
    pub fn bind(paths: &Paths) -> io::Result<Self> {
        let rebind_requests = signal(SignalKind::from_raw(rustix::process::Signal::URG.as_raw()))?;
        let (listener, path) = listen(paths)?;
        Ok(Self { listener, path, paths: paths.clone(), rebind_requests })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn rebind(&mut self) {
        if self.path.exists() && self.paths.socket() == self.path {
            return;
        }
        match listen(&self.paths) {
            Ok(bound) => {
                (self.listener, self.path) = bound;
                tracing::info!(socket = %self.path.display(), "recreated the socket");
            }
            Err(error) => tracing::error!(%error, "the socket is gone"),
        }
    }
}

/// The caller holds the daemon's lock, so an existing socket file is stale and can be removed.
fn listen(paths: &Paths) -> io::Result<(UnixListener, PathBuf)> {
    let path = paths.place_socket()?;
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path).map_err(|error| {
        let remedy = "If the path is too long, set VANTAGE_HOME to a shorter one";
        io::Error::other(format!("cannot listen on {}: {error}. {remedy}", path.display()))
    })?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok((listener, path))
}

impl Listener for PrivateListener {
    type Io = LowWakeupStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (LowWakeupStream, SocketAddr) {
        loop {
            tokio::select! {
                (stream, address) = Listener::accept(&mut self.listener) => match stream.peer_cred() {
                    Ok(peer) if peer.uid() == rustix::process::geteuid().as_raw() => match LowWakeupStream::new(stream) {
                        Ok(stream) => return (stream, address),
                        Err(error) => tracing::warn!(%error, "cannot accept a connection"),
                    },
                    peer => tracing::warn!(?peer, "refused a connection from another user"),
                },
                _ = self.rebind_requests.recv() => self.rebind(),
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Drop for PrivateListener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
