//! The MCP client.
//!
//! `declared` finds a workspace's servers, and `pool` shares them among clients. A `server` keeps its `catalog` of
//! tools across restarts. Each time a server starts, `connector` opens a new `connection`. `runs` gives the servers'
//! `tools` to the model and resolves the user's `mentions`.

mod catalog;
mod connection;
mod connector;
mod content;
mod declared;
mod error;
mod http;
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
mod stdio;
mod stream_transport;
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
    /// The notices that were already shown in each workspace. They are repeated only at the start of a conversation.
    shown_notices: Mutex<HashSet<(PathBuf, String)>>,
}
