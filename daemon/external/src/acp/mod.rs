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
use futures::{FutureExt, future};
use vantage_agent::{Amendment, Arrival, Backend, Extension, Surroundings, Turn};
use vantage_protocol::{NewRun, Problem, Row, Section, SessionId, SlashCommand, Stop};

pub use site::{Site, known_agents};

#[derive(Default)]
pub struct Agents {
    seats: seats::Seats,
    desks: servers::Desks,
}

#[async_trait]
impl Extension for Agents {
    fn backend(&self) -> Option<&dyn Backend> {
        Some(self)
    }

    async fn shape(&self, _: Arrival<'_>, request: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        let mark: Amendment = Box::new(|definition, around| {
            let is_agent = around.model().agent().is_some();
            future::ok(if is_agent { definition.instructed(commands::NOT_THE_AGENTS) } else { definition }).boxed()
        });
        // A default action serves any prompt, the agent's own commands too.
        let called = request.prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        let action = request.args.action.as_ref().zip(called);
        Ok(action.is_some_and(|(action, called)| action.name.to_lowercase() == called.to_lowercase()).then_some(mark))
    }

    async fn slash_commands(&self, around: &Surroundings, session: Option<&SessionId>) -> Vec<SlashCommand> {
        // What keeps the agent from starting is reported by the first prompt.
        commands::known(around, session).await.unwrap_or_default()
    }

    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        let seats = self.seats.all().into_iter().filter(|seat| seat.link.site.root == around.workspace.root());
        let rows = seats.map(|seat| Row {
            name: seat.link.site.model(),
            detail: seat.link.describe(),
            broken: !seat.link.is_alive(),
        });
        vec![Section { title: "Outside agents".into(), rows: rows.collect() }]
    }

    async fn forget(&self, session: &SessionId) {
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
