//! The daemon: its routes, its socket, its start and its stop. It wires the other crates together.

mod error;
mod explorer;
mod extract;
mod features;
mod limits;
mod listener;
mod logging;
mod openapi;
#[cfg(debug_assertions)]
mod panics;
mod quiet;
mod remote;
mod router;
mod routes;
mod serve;
mod socket;
mod stream;

pub use limits::BODY_LIMIT;
pub use remote::Listen;
pub use serve::{READY, serve};
