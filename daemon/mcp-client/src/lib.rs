//! The client of MCP servers.
//!
//! `declared` says which servers a workspace has, and the `pool` shares them among clients. A `server` outlives its
//! crashes and remembers its `catalog`; each of its lives is a `connection`, which `dial` opens. `runs` hands their
//! `tools` to the model and resolves the user's `mentions`.

mod catalog;
mod connection;
mod content;
mod declared;
mod dial;
mod fault;
mod manage;
mod mentions;
mod names;
mod oauth;
mod pool;
mod report;
mod requests;
mod runs;
mod secrets;
mod server;
mod tools;

use std::collections::HashSet;
use std::path::PathBuf;

use parking_lot::Mutex;

pub use declared::{Declaration, Transport, declarations};
pub use names::of_tool as tool_name;
pub use pool::Client;
pub use secrets::Secrets;

#[derive(Default)]
pub struct Servers {
    pool: pool::Pool,
    /// The notices that each workspace has had. They are repeated only at the start of a conversation.
    told: Mutex<HashSet<(PathBuf, String)>>,
}
