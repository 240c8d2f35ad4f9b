//! What the daemon and its clients say to each other. Types only: nothing here does I/O.

mod content;
mod daemon;
mod entry;
mod event;
mod frame;
mod id;
mod problem;
mod run;
mod session;

pub use content::*;
pub use daemon::*;
pub use entry::*;
pub use event::*;
pub use frame::*;
pub use id::*;
pub use problem::*;
pub use run::*;
pub use session::*;
