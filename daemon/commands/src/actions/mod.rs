//! Actions and workflows: commands that users define. An action is data. It picks one of the built-in commands for a
//! request, and changes that command's definition.

mod choice;
mod context;
mod defaults;
mod file;
mod for_client;
mod inheritance;
mod instructions;
mod library;
mod listing;
mod preprocess;
mod privileges;
mod slash_name;
mod text_result;
mod workflow;

use std::path::Path;

use async_trait::async_trait;
use vantage_agent::{DefinitionPatch, Extension, IncomingRequest, Preprocessor, RunContext};
use vantage_protocol::{NewRun, Problem, Section, SessionId, SlashCommand};

pub use for_client::choose_for_client;
use library::Library;
pub use listing::{list, words};

#[derive(Default)]
pub struct Actions {}

#[async_trait]
impl Preprocessor for Actions {
    async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<DefinitionPatch>, Problem> {
        preprocess::apply_action(incoming, request).await
    }
}

#[async_trait]
impl Extension for Actions {
    fn grants(&self, root: &Path) -> Vec<String> {
        Library::of_project(root).grants
    }

    async fn slash_commands(&self, run_context: &RunContext, _: Option<&SessionId>) -> Vec<SlashCommand> {
        listing::slash_commands(run_context.agent(), run_context.workspace.root()).await
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        vec![listing::status(run_context).await]
    }
}
