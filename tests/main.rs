//! Every test goes through the real binary, socket and database. Only the model is scripted.

mod api;
mod cli;
mod neovim;
mod provider;
mod real;
mod support;
mod wire;
