//! Answers what a run would use, without starting one. Nothing is remembered, and no model is called.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
use vantage_config::{ACP, Options, RuleSet, Settings};
use vantage_protocol::{Check, Checked, ClientSetup, Env, Loaded, Problem};
use vantage_workspace::{Workspace, blocking, root_of};

use crate::{Agent, Responder, RunContext};

pub(crate) const NO_MODEL: &str = "no/model";

/// Returns the model that a run would use, or the reason why no run could start.
pub async fn check(agent: &Arc<Agent>, check: Check) -> Checked {
    let root = check.workspace.map(|folder| root_of(&folder, check.cwd.as_deref())).transpose();
    let run_context = async { run_context(agent, root.clone()?, check.setup, check.env).await }.await;
    let run_context = run_context.map(Arc::new);
    let shared = run_context.as_ref().ok().cloned();
    let sandbox_obstacle = blocking(move || shared?.bubblewrap()?.err()).await;
    Checked {
        workspace: root.ok().flatten(),
        config_file: agent.paths.config_file(),
        log_folder: agent.paths.logs.clone(),
        model: run_context.as_ref().ok().map(|run_context| run_context.model_name().into()),
        sandbox_obstacle,
        problem: run_context.err(),
    }
}

/// Returns the context that a run in this workspace would have.
pub async fn run_context(
    agent: &Arc<Agent>,
    root: impl Into<Option<PathBuf>>,
    setup: Map<String, Value>,
    env: Option<Env>,
) -> Result<RunContext, Problem> {
    let root = root.into();
    let env = env.unwrap_or_else(Env::current);
    let settings = agent.settings.load(root.as_deref(), setup).await?;
    let model = default_model(agent, &settings, &env).await?;
    let workspace = Workspace::new(root.unwrap_or_else(|| "/".into()), None);
    RunContext::with_default_tools(agent, workspace, settings, env, model)
}

/// Returns the rules, skills, servers and so on that the workspace's runs get. It works without a model or a key.
pub async fn loaded(agent: &Arc<Agent>, workspace: Workspace, client: ClientSetup) -> Result<Loaded, Problem> {
    let settings = agent.settings.load(Some(workspace.root()), client.setup).await?;
    let env = client.env.unwrap_or_else(Env::current);
    let model = default_model(agent, &settings, &env).await.unwrap_or_else(|_| Responder::Nobody(NO_MODEL.into()));
    let run_context = RunContext::with_default_tools(agent, workspace, settings, env, model)?;
    Ok(Loaded { sections: run_context.status().await })
}

/// Returns the context that a run on the outside agent `name` would have. Fails if `privacy` closes the workspace to it.
pub fn outside_agent_context(
    agent: &Arc<Agent>,
    name: &str,
    root: PathBuf,
    settings: Settings,
    env: Env,
) -> Result<RunContext, Problem> {
    let responder = Responder::OutsideAgent(format!("{ACP}/{name}"));
    context_without_editor_tools(agent, Workspace::new(root, None), settings, env, responder)
}

/// Returns the context for an edit that the user makes without a model. `privacy` does not apply, since nothing is sent.
pub async fn user_context(
    agent: &Arc<Agent>,
    workspace: Workspace,
    client: ClientSetup,
) -> Result<RunContext, Problem> {
    let mut settings = agent.settings.load(Some(workspace.root()), client.setup).await?;
    for rules in &mut settings.rules {
        rules.privacy = Default::default();
    }
    let env = client.env.unwrap_or_else(Env::current);
    context_without_editor_tools(agent, workspace, settings, env, Responder::Nobody(NO_MODEL.into()))
}

fn context_without_editor_tools(
    agent: &Arc<Agent>,
    workspace: Workspace,
    mut settings: Settings,
    env: Env,
    responder: Responder,
) -> Result<RunContext, Problem> {
    let tools = agent.features.toolbox.for_run(&settings, Vec::new(), Vec::new())?;
    // A rule may name a tool that an editor declares only with its prompts. Such a rule is not an error here.
    for RuleSet { permission, risk, .. } in &mut settings.rules {
        let is_known = |name: &String| tools.iter().any(|tool| tool.name() == name);
        for rules in [&mut permission.deny, &mut permission.ask, &mut permission.allow] {
            rules.retain(|name, _| is_known(name));
        }
        risk.retain(|name, _| is_known(name));
    }
    RunContext::new(agent.clone(), workspace, settings.into(), env, responder, tools)
}

async fn default_model(agent: &Agent, settings: &Settings, env: &Env) -> Result<Responder, Problem> {
    let (model, _) =
        agent.model_chooser.choose(settings, [settings.agent.options.clone(), Options::new()], env).await?;
    Ok(model)
}
