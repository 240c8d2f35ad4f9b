//! Every test goes through the real binary, socket and database. Only the model is scripted.

mod acp;
mod actions;
mod adjacent;
mod agent;
mod api;
mod audit;
mod bench;
mod changes;
mod cli;
mod faults;
mod history;
mod install;
mod long;
mod mcp;
mod models;
mod monitor;
mod neovim;
mod outward;
mod peers;
mod prompts;
mod provider;
mod real;
mod remote;
mod review;
mod support;
mod wire;
