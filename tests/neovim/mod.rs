//! The plugin, in real Neovims with real screens. `NVIM_BIN` chooses the Neovim.

mod acp;
mod actions;
mod agent;
pub mod agent_terminal;
mod annotations;
mod answer_floats;
mod ask;
mod board;
mod changes;
mod chat;
mod composition;
mod connection;
mod drawing;
pub mod editor;
mod forks;
mod history;
mod layout;
mod library;
mod long_work;
mod mcp;
mod models;
mod monitor;
mod prompt_float;
mod review;
mod screens;
mod skills;
mod threads;
mod tours;

use crate::support::Sandbox;

/// The messages of the latest request to the model, as JSON.
fn last_messages(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().last().expect("the model was not called").body["messages"].to_string()
}

/// The text of that request's last message.
fn last_message(sandbox: &Sandbox) -> String {
    let requests = sandbox.provider.requests();
    let content = &requests.last().unwrap().body["messages"].as_array().unwrap().last().unwrap()["content"];
    match content.as_array() {
        Some(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        None => content.as_str().unwrap().into(),
    }
}
