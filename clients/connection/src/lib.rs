//! How a client reaches the daemon. The shell commands and the terminal interface share this crate.

pub mod client;
pub mod launch;

/// The start of each message that the program prints on stderr. A daemon that cannot start prints such a message.
pub const MESSAGE_PREFIX: &str = "vantage: ";
