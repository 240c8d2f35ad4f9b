//! Outside agents, driven over ACP.

mod commands;
mod editor;
mod failures;
mod gate;
mod managing;
mod peers;
pub mod puppet;
mod secrets;
mod turns;
