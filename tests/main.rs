//! Every test goes through the real binary, socket and database. Only the model is scripted.

mod bench;
mod cli;
mod daemon;
mod docs;
mod faults;
mod neovim;
mod support;
