//! The daemon's server: its routes, its socket, its start-up and its shutdown. This crate wires the others together.

mod error;
mod explorer;
mod extract;
mod features;
mod id_prefixes;
mod limits;
mod listener;
mod logging;
mod openapi;
#[cfg(debug_assertions)]
mod panics;
mod remote;
mod router;
mod routes;
mod serve;
mod socket;
mod stream;
mod unix_stream;

pub use limits::BODY_LIMIT;
pub use remote::Listen;
pub use serve::serve;
