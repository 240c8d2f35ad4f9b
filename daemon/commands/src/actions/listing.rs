//! Lists the actions for clients.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use vantage_agent::{Agent, RunContext};
use vantage_protocol::{
    ActionList, ActionMode, Env, ListedAction, ModeActions, Problem, PromptWords, Row, Section, SessionId, SlashCommand,
};

use super::defaults::Defaults;
use super::library::{BUILT_IN, Entry, Library, Source};

/// Works without a model.
pub async fn list(
    agent: &Agent,
    root: &Path,
    session: Option<&SessionId>,
    setup: Map<String, Value>,
) -> Result<ActionList, Problem> {
    let settings = agent.settings.load(Some(root), setup.clone()).await?;
    let library = Library::load(agent, root).await;
    let defaults = Defaults { agent, root, session, settings: &settings, setup: &setup, library: &library };
    let is_trusted = library.is_trusted(agent, root).await?;
    let listed = |entry: &Entry| ListedAction {
        action: entry.action.clone(),
        path: path(entry).cloned(),
        waits_for_trust: entry.needs_trust() && !is_trusted,
    };
    let name = async |mode| Ok::<_, Problem>(defaults.default(mode).await?.map(|default| default.name));
    Ok(ActionList {
        items: library.enabled().map(listed).collect(),
        built_in: BUILT_IN.to_vec(),
        broken: library.errors.iter().map(|(_, error)| error.into()).collect(),
        opening: defaults.opening().await?,
        defaults: ModeActions {
            chat: name(ActionMode::Chat).await?,
            insert: name(ActionMode::Insert).await?,
            diff: name(ActionMode::Diff).await?,
        },
    })
}

/// The `/names` and tool groups that a prompt can use. Until a model is set up, the only names are those of actions.
pub async fn words(
    agent: &Arc<Agent>,
    root: PathBuf,
    session: Option<&SessionId>,
    setup: Map<String, Value>,
    env: Option<Env>,
) -> Result<PromptWords, Problem> {
    let groups = agent.settings.load(Some(&root), setup.clone()).await?.tool_groups.into_iter();
    let tool_groups = groups.map(|(name, group)| SlashCommand { name, description: group.tools.join(", ") }).collect();
    let commands = match vantage_agent::inspect::run_context(agent, root.clone(), setup, env).await {
        Ok(run_context) => run_context.slash_commands(session).await,
        Err(_) => slash_commands(agent, &root).await,
    };
    Ok(PromptWords { commands, tool_groups })
}

pub async fn slash_commands(agent: &Agent, root: &Path) -> Vec<SlashCommand> {
    let library = Library::load(agent, root).await;
    let command = |Entry { action, .. }: &Entry| SlashCommand {
        name: action.name.clone(),
        description: action.description.clone(),
    };
    library.enabled().map(command).collect()
}

pub async fn status(run_context: &RunContext) -> Section {
    let agent = run_context.agent();
    let root = run_context.workspace.root();
    let library = Library::load(agent, root).await;
    let is_trusted = library.is_trusted(agent, root).await.unwrap_or(false);
    let row = |entry: &Entry| {
        let waits = if entry.needs_trust() && !is_trusted {
            "; some of it waits for :VantageTrust or `vantage trust`"
        } else {
            ""
        };
        let detail = format!("{}{waits}", run_context.workspace.show(path(entry)?));
        Some(Row { name: format!("/{}", entry.action.name), detail, broken: false })
    };
    let broken = library.errors.iter().map(|(_, error)| error.into());
    Section { title: "Actions".into(), rows: library.enabled().filter_map(row).chain(broken).collect() }
}

fn path(entry: &Entry) -> Option<&PathBuf> {
    if let Source::Project(path) | Source::User(path) = &entry.source { Some(path) } else { None }
}
