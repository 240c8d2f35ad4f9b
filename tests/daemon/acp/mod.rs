//! Outside agents, driven over ACP.

mod changes;
mod commands;
mod failures;
mod gate;
pub mod managing;
mod own_work;
mod peers;
pub mod puppet;
mod reports;
mod secrets;
mod trust;
mod turns;
