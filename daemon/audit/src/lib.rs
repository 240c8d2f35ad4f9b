//! Code review: by a model, of a diff, and by the user, of all that has changed since a baseline.

pub mod baseline;
mod listing;
pub mod review;

use futures::FutureExt;
use vantage_agent::Command;

pub fn commands() -> Vec<Command> {
    vec![Command { name: "review", define: |invocation| review::define(invocation).boxed() }]
}
