//! A Unix socket that wakes the daemon only when it has to.
//!
//! tokio's is always watched for room to write, and Linux reports that each time the client reads. That is a second
//! wake-up for every delta. This one asks for room only once it has run out of it.

use std::io::{self, ErrorKind, IoSlice};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};

/// The ends of a pipe are tokio's safe way to watch a descriptor in one direction.
pub struct QuietStream {
    socket: Receiver,
    /// The same socket, while it is full.
    awaiting_room: Option<Sender>,
}

impl QuietStream {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self { socket: Receiver::from_owned_fd_unchecked(stream.into_std()?.into())?, awaiting_room: None })
    }
}

impl AsyncRead for QuietStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for QuietStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        loop {
            if let Some(full) = &mut self.awaiting_room {
                let written = ready!(Pin::new(full).poll_write_vectored(context, parts));
                self.awaiting_room = None;
                return Poll::Ready(written);
            }
            match SockRef::from(&self.socket).send_vectored(parts) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.awaiting_room =
                        Some(Sender::from_owned_fd_unchecked(self.socket.as_fd().try_clone_to_owned()?)?);
                }
                written => return Poll::Ready(written),
            }
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(SockRef::from(&self.socket).shutdown(Shutdown::Write))
    }
}
