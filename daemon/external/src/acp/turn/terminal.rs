//! Starts the commands that an agent asks the client to run. The gate checks them like calls to `bash`.

use std::sync::Arc;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{CreateTerminalRequest, CreateTerminalResponse, ToolKind};
use serde_json::{Value, json};
use vantage_agent::Turn;
use vantage_policy::{Confinement, Effect};
use vantage_workspace::process::{Launch, Process};

use super::ActiveTurn;
use super::permission::{Grant, arguments, plan};
use super::requests::error_of;
use crate::acp::call::{command_line, quoted};

/// These variables stop commands from waiting for user input.
const NON_INTERACTIVE_ENV: [(&str, &str); 5] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "false"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

impl ActiveTurn {
    pub(super) async fn start_terminal(&self, turn: &Turn, request: CreateTerminalRequest) -> Result<Value, Error> {
        self.require(turn.common_tool("bash").is_some(), "run commands").map_err(error_of)?;
        let run_context = &turn.context.run_context;
        let terminals = &self.agent_session.terminals;
        terminals.check_capacity()?;
        let words: Vec<_> = [&request.command].into_iter().chain(&request.args).map(String::as_str).collect();
        let line = command_line(&words);
        let folder = run_context.workspace.place(request.cwd.unwrap_or_default());
        let is_approved = self.take_grant(|grant| matches!(grant, Grant::Run(agreed) if *agreed == line));
        let assignments = request.env.iter().map(|it| format!("{}={} ", quoted(&it.name), quoted(&it.value)));
        let judged = assignments.collect::<String>() + &line;
        let place = if folder.real == run_context.workspace.root() { String::new() } else { format!(" (in {folder})") };
        let title = format!("$ {judged}{place}");
        let plan = plan(title.clone(), Effect::Shell(Confinement::Unavailable)).touching("", &folder);
        let input = arguments(Some(("command", &judged)));
        drop(self.watches.while_asking(turn.permit("bash", &input, plan, is_approved)).await.map_err(error_of)?);

        let mut env = run_context.child_env();
        env.extend(NON_INTERACTIVE_ENV.map(|(name, value)| (name.into(), value.into())));
        env.extend(request.env.into_iter().map(|variable| (variable.name, variable.value)));
        let arguments = if words.len() > 1 { words } else { vec!["bash", "-c", &line] };
        let arguments = arguments.into_iter().map(Into::into).collect();
        let context = turn.of_call(&self.call_of_command(&line).unwrap_or_default()).context;
        let info = context.command_info(&self.agent_session.connection.redact(&title));
        let watch = context.watch_command(info.clone()).await;
        let process =
            Process::start(Launch { arguments, folder: &folder.real, env: &env, input: "", side_channel: None });
        let process = Arc::new(process.map_err(Error::into_internal_error)?);
        let id = terminals.add(process.clone(), request.output_byte_limit);
        self.watches.add_terminal(&id, &context, info, watch, &process);
        Ok(json!(CreateTerminalResponse::new(id)))
    }

    /// Returns the id of the open call that a new terminal most likely belongs to. The agent says so only later.
    fn call_of_command(&self, line: &str) -> Option<String> {
        let calls = &self.state.lock().calls;
        let mut commands = calls.iter().filter(|it| it.reported.kind == ToolKind::Execute && it.refused.is_none());
        let with_same_line = commands.clone().rfind(|call| call.command().as_deref() == Some(line));
        with_same_line.or(commands.next_back()).map(|call| call.id.clone())
    }
}
