//! `bash` and `job`. Each command gets a fresh shell, and what it changed of its folder and variables is carried to the
//! conversation's next one, so nothing is left to hang between calls.

mod bash;
mod confine;
mod job;
mod state;
pub mod supervise;
mod unsaved;

use std::sync::Arc;

pub use confine::sandbox_obstacle;
use state::Shells;
use vantage_agent::Tool;

pub fn tools() -> [Tool; 2] {
    let shells = Arc::new(Shells::default());
    [bash::tool(shells.clone()), job::tool(shells)]
}
