//! A Unix stream that wakes the daemon less often than tokio's does.
//!
//! tokio always watches its stream for writability, and Linux reports that each time the client reads. That costs a
//! second wake-up for every streamed delta, which shows in the benchmark of streaming. This stream watches for
//! writability only while the socket's buffer is full.

use std::io::{self, ErrorKind, IoSlice};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};

/// Uses tokio's pipe types, because they are its only safe way to watch a descriptor in one direction.
pub struct LowWakeupStream {
    socket: Receiver,
    /// A duplicate of the socket, present only while its buffer is full.
    blocked_writer: Option<Sender>,
}

impl LowWakeupStream {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self { socket: Receiver::from_owned_fd_unchecked(stream.into_std()?.into())?, blocked_writer: None })
    }
}

impl AsyncRead for LowWakeupStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for LowWakeupStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        loop {
            if let Some(writer) = &mut self.blocked_writer {
                let written = ready!(Pin::new(writer).poll_write_vectored(context, parts));
                self.blocked_writer = None;
                return Poll::Ready(written);
            }
            match SockRef::from(&self.socket).send_vectored(parts) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.blocked_writer =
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
