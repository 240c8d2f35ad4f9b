//! Commands that an agent has the client run. They pass the gate as `bash` does, and end with the agent at the latest.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    CreateTerminalRequest, CreateTerminalResponse, TerminalExitStatus, TerminalId, TerminalOutputResponse,
    WaitForTerminalExitResponse,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use vantage_agent::{ToolContext, Turn};
use vantage_policy::Effect;
use vantage_protocol::EntryId;
use vantage_workspace::process::{Launch, Process};

use super::Work;
use super::permission::{Grant, arguments, plan};
use super::requests::error_of;
use crate::acp::call::{command_line, quoted};

const MOST_OPEN: usize = 16;
const OUTPUT_BYTES: u64 = 1 << 20;
const KEPT_BYTES: u64 = 16_000;
const SHOWN_BYTES: u64 = 2000;
const SHOW_EVERY: Duration = Duration::from_millis(50);
/// Nothing may wait for a person.
const UNATTENDED: [(&str, &str); 5] =
    [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "false"), ("GIT_TERMINAL_PROMPT", "0"), ("TERM", "dumb")];

#[derive(Default)]
pub struct Terminals {
    open: Mutex<HashMap<String, Terminal>>,
    /// The output of the latest that were released, whose calls may not have ended yet.
    released: Mutex<Vec<(String, String)>>,
}

#[derive(Clone)]
struct Terminal {
    process: Arc<Process>,
    limit: u64,
    is_shown: bool,
}

impl Work {
    pub(super) async fn start_terminal(&self, turn: &Turn, request: CreateTerminalRequest) -> Result<Value, Error> {
        self.require(turn.common_tool("bash").is_some(), "run commands").map_err(error_of)?;
        let (run_context, terminals) = (&turn.context.run_context, &self.seat.terminals);
        if terminals.open.lock().len() >= MOST_OPEN {
            return Err(Error::invalid_request().data(format!("{MOST_OPEN} terminals are open. Release one first.")));
        }
        let words: Vec<_> = [&request.command].into_iter().chain(&request.args).map(String::as_str).collect();
        let (line, folder) = (command_line(&words), run_context.workspace.place(request.cwd.unwrap_or_default()));
        let is_agreed = self.redeem(|grant| matches!(grant, Grant::Run(agreed) if *agreed == line));
        let assignments = request.env.iter().map(|it| format!("{}={} ", quoted(&it.name), quoted(&it.value)));
        let judged = assignments.collect::<String>() + &line;
        let place = if folder.real == run_context.workspace.root() { String::new() } else { format!(" (in {folder})") };
        let plan = plan(format!("$ {judged}{place}"), Effect::Shell { confined: false }).touching("", &folder);
        drop(turn.permit("bash", &arguments(Some(("command", &judged))), plan, is_agreed).await.map_err(error_of)?);

        let mut env = run_context.child_env();
        env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        env.extend(request.env.into_iter().map(|variable| (variable.name, variable.value)));
        let arguments = if words.len() > 1 { words } else { vec!["bash", "-c", &line] };
        let arguments = arguments.into_iter().map(Into::into).collect();
        let process =
            Process::start(Launch { arguments, folder: &folder.real, env: &env, input: "", side_channel: None });
        let (id, limit) =
            (EntryId::generate().to_string(), request.output_byte_limit.unwrap_or(OUTPUT_BYTES).min(OUTPUT_BYTES));
        let terminal =
            Terminal { process: Arc::new(process.map_err(Error::into_internal_error)?), limit, is_shown: false };
        terminals.open.lock().insert(id.clone(), terminal);
        Ok(json!(CreateTerminalResponse::new(id)))
    }
}

impl Terminals {
    pub fn output(&self, id: &TerminalId) -> Result<Value, Error> {
        let Terminal { process, limit, .. } = self.get(id)?;
        let response = TerminalOutputResponse::new(tail(&process, limit), process.output.length() > limit);
        Ok(json!(response.exit_status(process.exit_code().map(status))))
    }

    pub async fn wait(&self, id: &TerminalId, turn: &Turn) -> Result<Value, Error> {
        let process = self.get(id)?.process;
        let code =
            turn.context.cancel.run_until_cancelled(process.wait()).await.ok_or_else(Error::request_cancelled)?;
        Ok(json!(WaitForTerminalExitResponse::new(status(code))))
    }

    pub async fn kill(&self, id: &TerminalId) -> Result<Value, Error> {
        self.get(id)?.process.kill().await;
        Ok(json!({}))
    }

    pub async fn release(&self, id: &TerminalId) -> Result<Value, Error> {
        let answer = self.kill(id).await?;
        let (printed, mut released) = (self.printed(&id.0), self.released.lock());
        let excess = released.len().saturating_sub(MOST_OPEN);
        released.drain(..excess);
        released.push((id.to_string(), printed));
        self.open.lock().remove(&*id.0);
        Ok(answer)
    }

    pub async fn kill_all(&self) {
        let all: Vec<_> = self.open.lock().drain().collect();
        for (_, terminal) in all {
            terminal.process.kill().await;
        }
    }

    pub fn printed(&self, id: &str) -> String {
        let open = self.open.lock().get(id).map(|terminal| plain(&tail(&terminal.process, KEPT_BYTES)));
        open.or_else(|| self.released.lock().iter().find(|(own, _)| own == id).map(|(_, text)| text.clone()))
            .unwrap_or_default()
    }

    /// Shows its output under the scope's call as it comes.
    pub fn show(&self, id: &str, context: ToolContext, tasks: &mut JoinSet<()>) {
        let mut open = self.open.lock();
        let Some(terminal) = open.get_mut(id).filter(|terminal| !terminal.is_shown) else { return };
        terminal.is_shown = true;
        let process = terminal.process.clone();
        tasks.spawn(async move {
            let mut shown = 0;
            loop {
                process.output.grown_past(shown).await;
                shown = process.output.length();
                context.show(plain(&tail(&process, SHOWN_BYTES)));
                tokio::time::sleep(SHOW_EVERY).await;
            }
        });
    }

    fn get(&self, id: &TerminalId) -> Result<Terminal, Error> {
        self.open
            .lock()
            .get(&*id.0)
            .cloned()
            .ok_or_else(|| Error::invalid_params().data(format!("There is no terminal {id}.")))
    }
}

fn tail(process: &Process, bytes: u64) -> String {
    let end = process.output.length();
    process.output.text(end.saturating_sub(bytes)..end).unwrap_or_default()
}

fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).into()
}

fn status(code: i32) -> TerminalExitStatus {
    TerminalExitStatus::new().exit_code(code.unsigned_abs())
}
