//! The terminal: its modes, its keys, and the rows that are redrawn below the scrollback.

mod modes;
mod viewport;

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event};
pub use modes::{RawMode, is_in_line_mode};
use tokio::task::JoinHandle;
pub use viewport::{Frame, Viewport};

/// The screen is redrawn after at most this many events.
const MAX_BATCH: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub fn of_terminal() -> Self {
        match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Self { width: size.ws_col.into(), height: size.ws_row.into() }
            }
            _ => Self { width: 80, height: 24 },
        }
    }
}

/// Waits on another thread for the next events. Nothing reads the terminal between two calls, so another program can.
pub fn read_events() -> JoinHandle<io::Result<Vec<Event>>> {
    tokio::task::spawn_blocking(|| {
        let mut events = vec![event::read()?];
        while events.len() < MAX_BATCH && event::poll(Duration::ZERO)? {
            events.push(event::read()?);
        }
        Ok(events)
    })
}
