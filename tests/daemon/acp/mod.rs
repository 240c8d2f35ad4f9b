//! Outside agents, driven over ACP.

mod changes;
mod commands;
mod failures;
mod gate;
pub mod managing;
mod peers;
pub mod puppet;
mod secrets;
mod trust;
mod turns;
