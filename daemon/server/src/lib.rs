//! The daemon: its routes, its socket, its start and its stop. It wires the other crates together.

mod error;
mod extract;
mod features;
mod listener;
mod logging;
mod router;
mod routes;
mod serve;
mod socket;
mod stream;

pub use serve::{READY, serve};

/// The largest request body or WebSocket message.
pub const BODY_LIMIT: usize = 32 << 20;
