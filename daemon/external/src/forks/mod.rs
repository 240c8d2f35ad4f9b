//! Forks the conversations of agents that run beside the editor.
//!
//! A `conversation` is read from a running `pi` or from a `transcript` on disk. `filter` removes what the model may not
//! see. `background` fits the rest in front of the command's prompt. The original conversation is never changed.

mod background;
mod conversation;
pub(crate) mod filter;
mod fork;
mod listing;
mod pi;
mod records;
mod selection;
pub(crate) mod transcript;

use async_trait::async_trait;
use futures::FutureExt;
use vantage_agent::{DefinitionPatch, Extension, IncomingRequest, Preprocessor, RunContext};
use vantage_protocol::{AdjacentChoice, NewRun, Problem, Runtime, Section};

use fork::Parent;
pub use listing::conversations;
use selection::PiSelections;
use transcript::Format;

#[derive(Default)]
pub struct Forks {
    selections: PiSelections,
}

#[async_trait]
impl Preprocessor for Forks {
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
            Box::new(move |definition, run_context| parent.add_to_definition(definition, run_context, asked).boxed())
        }))
    }
}

#[async_trait]
impl Extension for Forks {
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        vec![Section { title: "Adjacent Agent".into(), rows: self.row(run_context).await.into_iter().collect() }]
    }
}
