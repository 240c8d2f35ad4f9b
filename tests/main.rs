//! Every test goes through the real binary, socket and database. Only the model is scripted.

// The benchmarks drive the product with the same helpers as the tests. Only `make bench` runs them.
#[path = "../benches/mod.rs"]
mod bench;
mod cli;
mod daemon;
mod docs;
mod faults;
mod neovim;
mod support;
mod terminal;
