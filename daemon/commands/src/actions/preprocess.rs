//! Applies an action: first to the request, and then to the definition that the request's command makes.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Map, json};
use vantage_agent::{Command, Definition, DefinitionPatch, IncomingRequest, RunContext};
use vantage_config::overlay;
use vantage_protocol::{
    Action, ActionInput, ActionMode, ApprovalMode, ErrorCode, NewRun, Problem, Runtime, SessionKind, Shrink,
};

use super::choice::{ChosenAction, choose};
use super::slash_name::SlashName;
use super::{context, instructions, text_result, workflow};

pub async fn apply_action(
    incoming: IncomingRequest<'_>,
    request: &mut NewRun,
) -> Result<Option<DefinitionPatch>, Problem> {
    if request.args.no_action {
        return Ok(None);
    }
    let features = &incoming.agent.features;
    let asked = features.command(request.command.as_deref())?;
    if asked.ignores_slash_commands {
        return Ok(None);
    }
    let mode = asked.action_mode;
    let slash_name = SlashName::parse(&request.prompt).filter(|_| !request.args.verbatim);
    let mut notices = Vec::new();
    let given = request.args.action.take();
    if mode == Some(ActionMode::Chat) && given.is_none() && rewrite_to_compact(incoming, slash_name.as_ref(), request)?
    {
        return Ok(None);
    }
    let chosen = match mode {
        Some(mode) => choose(incoming, given, slash_name.as_ref(), mode, &mut notices).await?,
        None => None,
    };
    let (slash_name, unknown) =
        if chosen.as_ref().is_some_and(|chosen| chosen.is_named) { (slash_name, None) } else { (None, slash_name) };
    let mut input = text_result::Input::default();
    if let Some(ChosenAction { action, .. }) = &chosen {
        input = text_result::Input::of(request);
        check_request(action, asked, slash_name.as_ref(), request)?;
        context::gather(action, incoming, request).await?;
        choose_command(action, asked, incoming, request);
    } else if unknown.is_none() && notices.is_empty() {
        return Ok(None);
    }
    let session = incoming.session.cloned();
    let command = features.command(request.command.as_deref())?;
    Ok(Some(Box::new(move |mut definition, run_context| {
        async move {
            if let Some(unknown) = unknown {
                unknown.check(&run_context, session.as_ref()).await?;
            }
            definition.notices.extend(notices);
            match chosen {
                Some(chosen) => patch_definition(definition, chosen, command, input, run_context).await,
                None => Ok(definition),
            }
        }
        .boxed()
    })))
}

/// Turns a prompt of `/compact` or `/clear` into a request for the `compact` command. Returns whether it did.
fn rewrite_to_compact(
    incoming: IncomingRequest<'_>,
    slash_name: Option<&SlashName>,
    request: &mut NewRun,
) -> Result<bool, Problem> {
    let Some(SlashName { name, input }) = slash_name else { return Ok(false) };
    request.args.shrink = match &*name.to_lowercase() {
        "compact" => Shrink::Summary,
        "clear" if input.is_empty() => Shrink::Tools,
        _ => return Ok(false),
    };
    if incoming.session.is_none() {
        let detail = format!("/{name} needs a conversation. Name one, as `vantage ask --continue` does.");
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    (request.command, request.prompt) = (Some("compact".into()), input.clone());
    Ok(true)
}

/// Fails if the request lacks something that the action needs. Drops the user's words if the action ignores them.
fn check_request(
    action: &Action,
    command: Command,
    slash_name: Option<&SlashName>,
    request: &mut NewRun,
) -> Result<(), Problem> {
    let input = slash_name.map_or(request.prompt.trim(), |slash_name| &slash_name.input);
    let edits = matches!(action.mode, ActionMode::Insert | ActionMode::Diff);
    let cause = match command.action_mode {
        _ if action.enabled == Some(false) => "is turned off",
        Some(ActionMode::Insert | ActionMode::Diff) if !edits => "does not write into a buffer. Run it from the chat",
        _ if command.is_planning && action.steps.iter().any(|step| step.until.is_some()) => {
            "runs commands, and plan mode runs none. Turn plan mode off"
        }
        _ if action.input == ActionInput::Required && input.is_empty() => "needs more words. Write them after its name",
        _ if action.range && !context::has_input(request) => {
            "needs code to work on. Select lines, or attach or pipe in a file"
        }
        _ => {
            if slash_name.is_some() && action.input == ActionInput::Ignore || request.prompt.trim().is_empty() {
                request.prompt = format!("/{}", action.name);
            }
            return Ok(());
        }
    };
    Err(ErrorCode::InvalidRequest.because(format!("/{} {cause}.", action.name)))
}

/// Picks the command, the model and the temperature. The request's own settings override the action's.
fn choose_command(action: &Action, asked: Command, incoming: IncomingRequest<'_>, request: &mut NewRun) {
    let command = match action.mode {
        _ if asked.is_planning => asked.name,
        ActionMode::Insert if context::has_target(request) => "insert",
        ActionMode::Diff if context::has_target(request) => "rewrite",
        _ => "chat",
    };
    let mut settings = Map::new();
    settings.extend(action.model.iter().map(|model| ("model".into(), json!(model))));
    if let Some(temperature) = action.temperature {
        let options = json!({ "options": { "temperature": temperature } });
        match request.args.runtime.or(incoming.settings.commands.get(command).and_then(|own| own.runtime)) {
            Some(Runtime::Completion) => settings.insert("completion".into(), options),
            _ => settings.insert("commands".into(), json!({ command: options })),
        };
    }
    overlay(&mut settings, std::mem::take(&mut request.settings));
    (request.command, request.settings) = (Some(command.into()), settings);
    request.args.action = Some(action.clone());
}

async fn patch_definition(
    mut definition: Definition,
    ChosenAction { action, files, is_named, is_restricted }: ChosenAction,
    command: Command,
    input: text_result::Input,
    run_context: Arc<RunContext>,
) -> Result<Definition, Problem> {
    let is_chat = command.action_mode == Some(ActionMode::Chat) && !command.is_planning;
    for path in &files {
        let forbidden = |error| ErrorCode::Forbidden.because(format!("/{} was not run. {error}", action.name));
        run_context.check_auto_load(path, Some(run_context.workspace.root())).map_err(forbidden)?;
    }
    if is_chat && action.mode != ActionMode::Chat {
        definition.session = SessionKind::Single;
        definition.tools = Definition::READING_TOOLS.map(Into::into).into();
    }
    if let Some(tools) = &action.tools {
        let may_add = !is_restricted && !command.is_planning;
        definition.tools = offered_tools(&action.name, tools, (!may_add).then_some(&definition.tools), &run_context)?;
    }
    // An inline command may edit without asking, but that permission covers only the one edit that the user asked for.
    if action.tools.is_some() || is_restricted {
        definition.approval = ApprovalMode::Ask;
    }
    if action.ignore_tool_confirm {
        definition.approval = ApprovalMode::Auto;
    }
    let context_before = definition.context.len();
    let mut definition =
        workflow::start(instructions::apply(definition, &action, &run_context).await, action.steps.clone());
    if is_named && definition.context.len() > context_before {
        definition = definition.with_hidden_text(include_str!("prompts/called.md"));
    }
    if is_chat && matches!(action.mode, ActionMode::Insert | ActionMode::Diff) {
        definition = text_result::define(definition, &action, input);
    }
    Ok(definition)
}

/// The action's tools, each once. If `within` is given, tools that are not in it are left out.
fn offered_tools(
    action: &str,
    tools: &[String],
    within: Option<&Vec<String>>,
    run_context: &RunContext,
) -> Result<Vec<String>, Problem> {
    let mut offered_tools = Vec::new();
    for tool in tools.iter().filter(|tool| within.is_none_or(|within| within.contains(tool))) {
        if run_context.tool(tool).is_none() {
            let known: Vec<_> = run_context.tools.iter().map(|tool| tool.name()).collect();
            let detail = format!("Bad action /{action}: there is no tool `{tool}`. There are: {}.", known.join(", "));
            return Err(ErrorCode::InvalidSettings.because(detail));
        }
        if !offered_tools.contains(tool) {
            offered_tools.push(tool.clone());
        }
    }
    Ok(offered_tools)
}
