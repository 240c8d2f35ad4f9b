//! The commands. Each command turns a request into a definition for the one run loop, and keeps its prompts in its folder.

pub mod actions;
pub mod annotate;
mod answer;
pub mod baseline;
pub mod buddy;
mod chat;
pub mod comparison;
mod explain;
mod git_listing;
mod inline;
pub mod location;
pub mod review;
mod search;
pub mod tour;

use futures::FutureExt;
use vantage_agent::Command;

pub fn all() -> Vec<Command> {
    let single = vec![
        Command { name: "annotate", define: |invocation| annotate::define(invocation).boxed() },
        Command { name: "search", define: |invocation| search::define(invocation).boxed() },
        Command { name: "walkthrough", define: |invocation| tour::walkthrough::define(invocation).boxed() },
        Command { name: "diff_tour", define: |invocation| tour::guide::define(invocation).boxed() },
        Command { name: "review", define: |invocation| review::define(invocation).boxed() },
    ];
    [chat::commands(), explain::commands(), inline::commands(), single].into_iter().flatten().collect()
}
