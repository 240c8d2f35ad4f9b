//! Every test goes through the real binary, socket and database. Only the model is scripted.

mod changes;
mod models;
mod prompts;
mod monitor;
mod review;
mod api;
mod cli;
mod neovim;
mod provider;
mod real;
mod support;
mod wire;
