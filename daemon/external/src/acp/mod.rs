//! Outside agents, driven over ACP.
//!
//! A conversation that an agent takes part in has a `seat`: a `link` to a process of its own, and a session in that.
//! `memory` finds the session again after a restart, `prompt` tells the agent what it has missed, and `turn` serves
//! it while it works.

mod call;
mod commands;
mod link;
mod manage;
mod memory;
mod options;
mod prompt;
mod quirks;
mod replay;
mod seat;
mod seats;
mod servers;
mod site;
mod turn;

use async_trait::async_trait;
use futures::future;
use vantage_agent::{Backend, Contribution, Extension, PendingRun, RunContext, Turn};
use vantage_protocol::{Block, Problem, Row, Section, SessionId, SlashCommand, Stop};

pub use site::{Site, known_agents};

#[derive(Default)]
pub struct Agents {
    seats: seats::Seats,
    desks: servers::Desks,
}

#[async_trait]
impl Extension for Agents {
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        // A default action applies to any prompt, so only an action that the prompt names hides the agent's own command.
        let called = run.prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        let names_action =
            run.action.zip(called).is_some_and(|(action, called)| action.to_lowercase() == called.to_lowercase());
        if !names_action || run.run_context.model().agent().is_none() {
            return Ok(Contribution::default());
        }
        let note = Block::Context { label: None, text: commands::NOT_THE_AGENTS.into() };
        Ok(Contribution { context: vec![note], ..Contribution::default() })
    }

    async fn slash_commands(&self, run_context: &RunContext, session: Option<&SessionId>) -> Vec<SlashCommand> {
        // What keeps the agent from starting is reported by the first prompt.
        commands::known(run_context, session).await.unwrap_or_default()
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let seats = self.seats.all().into_iter().filter(|seat| seat.link.site.root == run_context.workspace.root());
        let rows = seats.map(|seat| Row {
            name: seat.link.site.model(),
            detail: seat.link.describe(),
            broken: !seat.link.is_alive(),
        });
        vec![Section { title: "Outside agents".into(), rows: rows.collect() }]
    }

    async fn session_deleted(&self, session: &SessionId) {
        if let Some(seat) = self.seats.remove(session.as_str()) {
            seat.terminals.kill_all().await;
            seat.link.stop().await;
        }
    }

    async fn close(&self) {
        future::join_all(self.seats.all().iter().map(|seat| seat.link.stop())).await;
    }
}

#[async_trait]
impl Backend for Agents {
    async fn take(&self, turn: Turn) -> Result<Stop, Problem> {
        self.take_turn(turn).await
    }
}
