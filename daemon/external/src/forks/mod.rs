//! Forks of the conversations of agents that run beside the editor.
//!
//! A running `pi` or a `transcript` on disk gives a `conversation`. `screen` takes out of it what the policy keeps from
//! the model, and `background` fits the rest in front of a review command's prompt. The parent is only ever read.

mod background;
mod conversation;
mod fork;
mod listing;
mod pi;
mod records;
mod screen;
mod seat;
mod transcript;

use async_trait::async_trait;
use futures::FutureExt;
use vantage_agent::{DefinitionPatch, Extension, IncomingRequest, Preprocessor, RunContext};
use vantage_protocol::{AdjacentChoice, NewRun, Problem, Runtime, Section};

use fork::Parent;
pub use listing::conversations;
use seat::Seats;
use transcript::Format;

#[derive(Default)]
pub struct Adjacent {
    seats: Seats,
}

#[async_trait]
impl Preprocessor for Adjacent {
    async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<DefinitionPatch>, Problem> {
        let command = incoming.agent.features.command(request.command.as_deref())?;
        if !command.can_fork {
            return Ok(None);
        }
        let runtime = request.args.runtime.or_else(|| incoming.settings.commands.get(command.name)?.runtime);
        if runtime == Some(Runtime::Completion) {
            return Ok(None);
        }
        let parent = match request.args.adjacent.take() {
            Some(AdjacentChoice::ClaudeCode { id, provider }) => {
                Some(Parent::Transcript { format: Format::ClaudeCode, id, provider })
            }
            Some(AdjacentChoice::Codex { id, provider }) => {
                Some(Parent::Transcript { format: Format::Codex, id, provider })
            }
            Some(AdjacentChoice::Pi { socket }) => self.fork_pi(Some(socket), incoming, request).await?,
            None => self.fork_pi(None, incoming, request).await?,
        };
        let asked = fork::size_of(request);
        Ok(parent.map(|parent| -> DefinitionPatch {
            Box::new(move |definition, run_context| parent.amend(definition, run_context, asked).boxed())
        }))
    }
}

#[async_trait]
impl Extension for Adjacent {
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        vec![Section { title: "Adjacent Agent".into(), rows: self.row(run_context).await.into_iter().collect() }]
    }
}
