//! What an action does to a request, and then to the definition that the request's command makes.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Map, json};
use vantage_agent::{Amendment, Arrival, Definition, Surroundings};
use vantage_config::overlay;
use vantage_protocol::{
    Action, ActionInput, ActionMode, ApprovalMode, ErrorCode, NewRun, Problem, Runtime, SessionKind, Shrink,
};

use crate::actions::call::Call;
use crate::actions::choice::{Chosen, choose};
use crate::actions::{instructions, material, text_result, workflow};

pub async fn shape(arrival: Arrival<'_>, request: &mut NewRun) -> Result<Option<Amendment>, Problem> {
    if request.args.no_action {
        return Ok(None);
    }
    let mode = match request.command.as_deref().unwrap_or("chat") {
        "chat" | "plan" => Some(ActionMode::Chat),
        "insert" => Some(ActionMode::Insert),
        "rewrite" => Some(ActionMode::Diff),
        "compact" | "guest" => return Ok(None),
        _ => None,
    };
    let (call, mut notices) = (Call::read(&request.prompt).filter(|_| !request.args.verbatim), Vec::new());
    let given = request.args.action.take();
    if mode == Some(ActionMode::Chat) && given.is_none() && shrinks(arrival, call.as_ref(), request)? {
        return Ok(None);
    }
    let chosen = match mode {
        Some(mode) => choose(arrival, given, call.as_ref(), mode, &mut notices).await?,
        None => None,
    };
    let (call, unknown) =
        if chosen.as_ref().is_some_and(|chosen| chosen.is_called) { (call, None) } else { (None, call) };
    let mut input = text_result::Input::default();
    if let Some(Chosen { action, .. }) = &chosen {
        input = text_result::Input::of(request);
        admit(action, call.as_ref(), request)?;
        material::gather(action, arrival, request).await?;
        direct(action, arrival, request);
    } else if unknown.is_none() && notices.is_empty() {
        return Ok(None);
    }
    let (session, command) = (arrival.session.cloned(), request.command.clone().unwrap_or_default());
    Ok(Some(Box::new(move |mut definition, around| {
        async move {
            if let Some(unknown) = unknown {
                unknown.check(&around, session.as_ref()).await?;
            }
            definition.notices.extend(notices);
            match chosen {
                Some(chosen) => amend(definition, chosen, &command, input, around).await,
                None => Ok(definition),
            }
        }
        .boxed()
    })))
}

/// Turns `/compact` and `/clear` into the command that does both.
fn shrinks(arrival: Arrival<'_>, call: Option<&Call>, request: &mut NewRun) -> Result<bool, Problem> {
    let Some(Call { name, input }) = call else { return Ok(false) };
    request.args.shrink = match &*name.to_lowercase() {
        "compact" => Shrink::Summary,
        "clear" if input.is_empty() => Shrink::Tools,
        _ => return Ok(false),
    };
    if arrival.session.is_none() {
        let detail = format!("/{name} needs a conversation. Name one, as `vantage ask --continue` does.");
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    (request.command, request.prompt) = (Some("compact".into()), input.clone());
    Ok(true)
}

fn admit(action: &Action, call: Option<&Call>, request: &mut NewRun) -> Result<(), Problem> {
    let input = call.map_or(request.prompt.trim(), |call| &call.input);
    let edits = matches!(action.mode, ActionMode::Insert | ActionMode::Diff);
    let cause = match request.command.as_deref() {
        _ if action.enabled == Some(false) => "is turned off",
        Some("insert" | "rewrite") if !edits => "does not write into a buffer. Run it from the chat",
        Some("plan") if action.steps.iter().any(|step| step.until.is_some()) => {
            "runs commands, and plan mode runs none. Turn plan mode off"
        }
        _ if action.input == ActionInput::Required && input.is_empty() => "needs more words. Write them after its name",
        _ if action.range && !material::is_given(request) => {
            "needs code to work on. Select lines, or attach or pipe in a file"
        }
        _ => {
            if call.is_some() && action.input == ActionInput::Ignore || request.prompt.trim().is_empty() {
                request.prompt = format!("/{}", action.name);
            }
            return Ok(());
        }
    };
    Err(ErrorCode::InvalidRequest.because(format!("/{} {cause}.", action.name)))
}

/// Picks the command, the model and the temperature. The request's own settings outrank the action's.
fn direct(action: &Action, arrival: Arrival<'_>, request: &mut NewRun) {
    let command = match action.mode {
        _ if request.command.as_deref() == Some("plan") => "plan",
        ActionMode::Insert if material::has_target(request) => "insert",
        ActionMode::Diff if material::has_target(request) => "rewrite",
        _ => "chat",
    };
    let mut settings = Map::new();
    settings.extend(action.model.iter().map(|model| ("model".into(), json!(model))));
    if let Some(temperature) = action.temperature {
        let tuned = json!({ "options": { "temperature": temperature } });
        match request.args.runtime.or(arrival.settings.commands.get(command).and_then(|own| own.runtime)) {
            Some(Runtime::Completion) => settings.insert("completion".into(), tuned),
            _ => settings.insert("commands".into(), json!({ command: tuned })),
        };
    }
    overlay(&mut settings, std::mem::take(&mut request.settings));
    (request.command, request.settings) = (Some(command.into()), settings);
    request.args.action = Some(action.clone());
}

async fn amend(
    mut definition: Definition,
    Chosen { action, files, is_called, is_restrained }: Chosen,
    command: &str,
    input: text_result::Input,
    around: Arc<Surroundings>,
) -> Result<Definition, Problem> {
    for path in &files {
        let barred = |fault| ErrorCode::Forbidden.because(format!("/{} was not run. {fault}", action.name));
        around.check_unasked(path, Some(around.workspace.root())).map_err(barred)?;
    }
    if command == "chat" && action.mode != ActionMode::Chat {
        definition.session = SessionKind::Single;
        definition.tools = Definition::READING_TOOLS.map(Into::into).into();
    }
    if let Some(tools) = &action.tools {
        let may_add = !is_restrained && command != "plan";
        definition.tools = offered(&action.name, tools, (!may_add).then_some(&definition.tools), &around)?;
    }
    // The leave to edit that an inline command has is for its own edit, which the user aimed.
    if action.tools.is_some() || is_restrained {
        definition.approval = ApprovalMode::Ask;
    }
    if action.ignore_tool_confirm {
        definition.approval = ApprovalMode::Auto;
    }
    let told = definition.context.len();
    let mut definition = workflow::start(instructions::apply(definition, &action, &around).await, action.steps.clone());
    if is_called && definition.context.len() > told {
        definition = definition.instructed(include_str!("prompts/called.md"));
    }
    if command == "chat" && matches!(action.mode, ActionMode::Insert | ActionMode::Diff) {
        definition = text_result::define(definition, &action, input);
    }
    Ok(definition)
}

/// With `within`, any others are left out.
fn offered(
    action: &str,
    tools: &[String],
    within: Option<&Vec<String>>,
    around: &Surroundings,
) -> Result<Vec<String>, Problem> {
    let mut offered = Vec::new();
    for tool in tools.iter().filter(|tool| within.is_none_or(|within| within.contains(tool))) {
        if around.tool(tool).is_none() {
            let known: Vec<_> = around.tools.iter().map(|tool| tool.name()).collect();
            let detail = format!("Bad action /{action}: there is no tool `{tool}`. There are: {}.", known.join(", "));
            return Err(ErrorCode::InvalidSettings.because(detail));
        }
        if !offered.contains(tool) {
            offered.push(tool.clone());
        }
    }
    Ok(offered)
}
