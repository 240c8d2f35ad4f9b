//! Every test goes through the real binary, socket and database. Only the model is scripted.

mod agent;
mod api;
mod audit;
mod changes;
mod cli;
mod models;
mod monitor;
mod neovim;
mod prompts;
mod provider;
mod real;
mod review;
mod support;
mod wire;
