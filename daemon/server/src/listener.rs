//! The daemon's socket, which only its own user can use.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use axum::serve::Listener;
use tokio::net::UnixListener;
use tokio::net::unix::SocketAddr;
use tokio::signal::unix::{Signal, SignalKind, signal};
use vantage_config::Paths;

use crate::quiet::QuietStream;

/// Removes its file when dropped.
pub struct PrivateListener {
    listener: UnixListener,
    path: PathBuf,
    paths: Paths,
    /// SIGURG, from a client that finds the daemon's lock held and its socket gone, as it is after a logout. Unlike
    /// most signals, it does no harm to a process that does not expect it.
    knocks: Signal,
}

impl PrivateListener {
    pub fn bind(paths: &Paths) -> io::Result<Self> {
        let knocks = signal(SignalKind::from_raw(rustix::process::Signal::URG.as_raw()))?;
        let (listener, path) = listen(paths)?;
        Ok(Self { listener, path, paths: paths.clone(), knocks })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn restore(&mut self) {
        if self.path.exists() && self.paths.socket() == self.path {
            return;
        }
        match listen(&self.paths) {
            Ok(bound) => {
                (self.listener, self.path) = bound;
                tracing::info!(socket = %self.path.display(), "made the socket again");
            }
            Err(error) => tracing::error!(%error, "the socket is gone"),
        }
    }
}

/// The caller holds the daemon's lock, so a socket that is there already is dead.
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
    type Io = QuietStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (QuietStream, SocketAddr) {
        loop {
            tokio::select! {
                (stream, address) = Listener::accept(&mut self.listener) => match stream.peer_cred() {
                    Ok(peer) if peer.uid() == rustix::process::geteuid().as_raw() => match QuietStream::new(stream) {
                        Ok(stream) => return (stream, address),
                        Err(error) => tracing::warn!(%error, "cannot take a connection"),
                    },
                    peer => tracing::warn!(?peer, "refused a connection from another user"),
                },
                _ = self.knocks.recv() => self.restore(),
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
