//! The tools for tasks with many steps: sub-agents, todos and compaction.

mod agents;
mod compact;
mod task;
mod todos;

use std::path::Path;

use async_trait::async_trait;
use vantage_agent::{Contribution, Extension, PendingRun, RunContext, Tool};
use vantage_protocol::{Problem, Row, Section};

use agents::Agents;
pub use compact::command as compact_command;

pub fn tools() -> [Tool; 3] {
    [task::tool(), todos::tool(), compact::tool()]
}

#[derive(Default)]
pub struct Tasks {}

#[async_trait]
impl Extension for Tasks {
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        if !run.has_tool("task") {
            return Ok(Contribution::default());
        }
        let agents = Agents::load(run.run_context).await?;
        let unknown =
            run.run_context.settings.context.exclude.iter().filter(|name| run.run_context.tool(name).is_none());
        let unknown = unknown.map(|name| format!("`context.exclude` names `{name}`, but there is no such tool."));
        Ok(Contribution {
            instructions: agents.listing().into_iter().collect(),
            notices: agents.remarks().chain(unknown).filter(|_| run.is_first).collect(),
            ..Contribution::default()
        })
    }

    fn grants(&self, root: &Path) -> Vec<String> {
        agents::grants(root)
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let Ok(agents) = Agents::load(run_context).await else { return Vec::new() };
        let row = |(name, agent): (&String, &agents::Agent)| Row {
            name: name.clone(),
            detail: agent.describe(),
            broken: false,
        };
        let rows = agents.by_name.iter().map(row).chain(agents.errors.iter().map(Row::from)).collect();
        vec![Section { title: "Sub-agents".into(), rows }]
    }
}
