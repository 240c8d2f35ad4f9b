//! Confining a command with bubblewrap. Everything here blocks.
//!
//! The command starts from an empty file system and gets only the paths that it needs. A read-only view of everything
//! would still show other projects' secrets, and let the command connect to any socket.

mod bubblewrap;
mod layout;
mod search;
mod toolchains;

pub use bubblewrap::Bubblewrap;
pub use layout::{Layout, Mount};
pub use search::{FolderSearch, file_version};
pub use toolchains::Toolchains;
