//! `task`: hands a piece of work to a sub-agent.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, SubAgentTask, Tool, ToolContext, ToolError};
use vantage_policy::Effect;

use crate::tasks::agents::{Agent, Agents, EXPLORER};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    prompt: String,
    agent: Option<String>,
}

pub fn tool() -> Tool {
    let description = "Give a sub-agent, by default a read-only explorer, a self-contained job. Calls run in parallel.";
    Tool::new("task", description, plan)
}

/// Starting a sub-agent counts as a read, since each of the sub-agent's own calls passes the gate.
fn plan(Arguments { prompt, agent }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let name = agent.filter(|name| !name.is_empty()).unwrap_or_else(|| EXPLORER.into());
    Ok(Plan::with_output(
        format!("task {name}: {}", prompt.trim().lines().next().unwrap_or_default()),
        Effect::Read,
        async move {
            let mut agents = Agents::load(&context.run_context).await?.by_name;
            // Claude Code calls its explorer `Explore`.
            let name = if agents.contains_key(&name) { name } else { name.to_lowercase() };
            let Some(Agent { system, tools, model, always_asks, has_worktree, .. }) = agents.remove(&name) else {
                let known: Vec<_> = agents.into_keys().collect();
                return Err(ToolError(format!("There is no agent `{name}`. There are: {}.", known.join(", "))));
            };
            let mut output = context
                .run_sub_agent(SubAgentTask { agent: name, system, prompt, tools, model, always_asks, has_worktree })
                .await?;
            let report = &mut output.text;
            if report.len() > context.output_limit {
                report.truncate(report.floor_char_boundary(context.output_limit));
                report.push_str("\n[Cut. For more, give a narrower task.]");
            }
            Ok(output)
        },
    ))
}
