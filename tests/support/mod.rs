//! The harness: a scratch machine for each test, and clients for the daemon in it.

mod api;
mod events;
pub mod peers;
pub mod provider;
mod sandbox;
mod socket;
mod terminal;
pub mod tls;
mod wait;

pub use api::*;
pub use events::*;
pub use sandbox::*;
pub use socket::*;
pub use terminal::*;
pub use wait::*;
