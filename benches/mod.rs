//! `make bench`: each feature through each interface, at a usual size and at ten times that. Nothing here asserts a time.
//!
//! A scenario is one call of `compare`, and a row one call of `time`, `cycle` or `once` inside it.

mod clients;
mod code_index;
mod commands;
mod confinement;
mod conversation;
mod edits;
mod extensions;
mod harness;
mod history;
mod language_server;
mod load;
mod parrot;
mod review;
mod samples;
mod secrets;
mod streams;
mod terminal;
mod threads;
mod tree;
mod usage;
mod wire_formats;
mod worktrees;
