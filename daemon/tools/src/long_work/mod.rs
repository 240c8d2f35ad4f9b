//! What long work needs: sub-agents, todos, and a summary on request.

mod agents;
mod compact;
mod task;
mod todos;

use std::path::Path;

use async_trait::async_trait;
use futures::FutureExt;
use vantage_agent::{Amendment, Arrival, Command, Definition, Extension, Surroundings, Tool};
use vantage_protocol::{NewRun, Problem, Row, Section};

use agents::Agents;

#[derive(Default)]
pub struct Tasks {}

#[async_trait]
impl Extension for Tasks {
    fn commands(&self) -> Vec<Command> {
        vec![compact::command()]
    }

    fn built_in_tools(&self) -> Vec<Tool> {
        vec![task::tool(), todos::tool(), compact::tool()]
    }

    async fn shape(&self, arrival: Arrival<'_>, _: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        let is_first = arrival.is_first;
        Ok(Some(Box::new(move |mut definition: Definition, around| {
            async move {
                if definition.tools.iter().any(|name| name == "task") {
                    let agents = Agents::load(&around).await?;
                    definition.briefings.extend(agents.listing());
                    let unknown = around.settings.context.exclude.iter().filter(|name| around.tool(name).is_none());
                    let unknown =
                        unknown.map(|name| format!("`context.exclude` names `{name}`, which is no tool here."));
                    definition.notices.extend(agents.remarks().chain(unknown).filter(|_| is_first));
                }
                Ok(definition)
            }
            .boxed()
        })))
    }

    fn grants(&self, root: &Path) -> Vec<String> {
        agents::grants(root)
    }

    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        let Ok(agents) = Agents::load(around).await else { return Vec::new() };
        let row = |(name, agent): (&String, &agents::Agent)| Row {
            name: name.clone(),
            detail: agent.describe(),
            broken: false,
        };
        let rows = agents.by_name.iter().map(row).chain(agents.faults.iter().map(Row::from)).collect();
        vec![Section { title: "Sub-agents".into(), rows }]
    }
}
