//! Tells a client which action a prompt would run. An editor needs that first, to run the action's callbacks.

use std::path::Path;

use serde_json::{Map, Value, json};
use vantage_agent::Agent;
use vantage_protocol::{Action, ActionChoice, ActionInput, ActionQuery, ChosenAction, Problem, SessionId, parse};

use super::defaults::Defaults;
use super::library::{BUILT_IN, Entry, Library, Source};
use super::slash_name::{SlashName, is_same_name};
use super::{context, inheritance};

pub async fn choose_for_client(
    agent: &Agent,
    root: &Path,
    session: Option<&SessionId>,
    query: ActionQuery,
) -> Result<ActionChoice, Problem> {
    let ActionQuery { client, prompt, mode, actions: outlines } = query;
    let settings = agent.settings.load(Some(root), client.setup.clone()).await?;
    let library = Library::load(agent, root).await;
    let client_actions: Vec<_> = outlines.iter().map(ClientAction::from_outline).collect();
    let of_client = |name: &str| client_actions.iter().find(|action| is_same_name(&action.entry.action.name, name));
    // A run that calls a disabled action file is refused with the reason, so the client need not know that action.
    let find = |name: &str| match of_client(name) {
        Some(action) => Some(&action.entry),
        None => library.get(name).filter(|entry| entry.action.enabled != Some(false)),
    };
    let describe = |entry: &Entry| {
        let name = entry.action.name.clone();
        let definition = of_client(&name).map_or(Some(&entry.action), |action| action.base).cloned();
        ChosenAction { name, definition }
    };

    let defaults = Defaults { agent, root, session, settings: &settings, setup: &client.setup, library: &library };
    let default = defaults.action(mode, find, &mut Vec::new()).await?.map(|(entry, _)| entry);
    let client_default = default.filter(|entry| matches!(entry.source, Source::Client));
    let call = SlashName::parse(&prompt);
    let called = call.as_ref().and_then(|call| find(&call.name));
    let has_input = call.is_some_and(|call| !call.input.is_empty());
    // A run carries only one action of the client. A second would take the conversation away from its default's model.
    let displaces_default = |entry: &Entry| matches!(entry.source, Source::Client) && client_default.is_some();
    Ok(ActionChoice {
        called: called.map(describe),
        default: client_default.map(describe),
        needs_input: called.is_some_and(|entry| entry.action.input == ActionInput::Required && !has_input),
        starts_conversation: called
            .is_some_and(|entry| inheritance::has_inheritable_part(&entry.action) || displaces_default(entry)),
        has_mentions: context::has_mentions(&prompt),
    })
}

struct ClientAction {
    entry: Entry,
    /// The built-in action that the client's action extends.
    base: Option<&'static Action>,
}

impl ClientAction {
    /// Invalid keys are ignored, so that one broken action blocks no other prompt. Running it reports them.
    fn from_outline(outline: &Map<String, Value>) -> Self {
        let extends = outline.get("extends").and_then(Value::as_str);
        let base = BUILT_IN.iter().find(|action| Some(action.name.as_str()) == extends);
        let mut action = base.cloned().unwrap_or_default();
        for (key, value) in outline {
            let mut changed = json!(action);
            changed[key] = value.clone();
            action = parse(changed).unwrap_or(action);
        }
        Self { entry: Entry { action, source: Source::Client }, base }
    }
}
