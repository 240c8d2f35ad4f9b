//! The processes that the client runs for an agent. They end with the agent at the latest.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    TerminalExitStatus, TerminalId, TerminalOutputResponse, WaitForTerminalExitResponse,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use vantage_agent::{ScreenedOutput, ToolContext, Turn};
use vantage_protocol::EntryId;
use vantage_secrets::Check;
use vantage_workspace::blocking;
use vantage_workspace::process::Process;

const MAX_OPEN: usize = 16;
const OUTPUT_BYTES: u64 = 1 << 20;
const KEPT_BYTES: u64 = 16_000;
const SHOWN_BYTES: u64 = 2000;
const SHOW_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Terminals {
    open: Mutex<HashMap<String, Terminal>>,
    /// The output of recently released terminals. It is kept because their tool calls may not have ended yet.
    released: Mutex<Vec<(String, String)>>,
}

#[derive(Clone)]
struct Terminal {
    process: Arc<Process>,
    limit: u64,
    is_shown: bool,
}

impl Terminals {
    /// Fails if no more terminals may be opened.
    pub fn check_capacity(&self) -> Result<(), Error> {
        if self.open.lock().len() >= MAX_OPEN {
            return Err(Error::invalid_request().data(format!("{MAX_OPEN} terminals are open. Release one first.")));
        }
        Ok(())
    }

    /// Adds a terminal for a started process, and returns the terminal's id.
    pub fn add(&self, process: Arc<Process>, output_limit: Option<u64>) -> String {
        let id = EntryId::generate().to_string();
        let limit = output_limit.unwrap_or(OUTPUT_BYTES).min(OUTPUT_BYTES);
        self.open.lock().insert(id.clone(), Terminal { process, limit, is_shown: false });
        id
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.lock().contains_key(id)
    }

    /// The agent sends this output to its provider, so the output is screened as a tool's result is.
    pub async fn output(&self, id: &TerminalId, turn: &Turn) -> Result<Value, Error> {
        let Terminal { process, limit, .. } = self.get(id)?;
        let exit_code = process.exit_code();
        let printed = tail(&process, limit);
        let is_cut = process.output.length() > limit;
        let run_context = turn.context.run_context.clone();
        run_context.refresh_secrets(Check::Full).await;
        let screened = blocking(move || ScreenedOutput::of(&printed, run_context.workspace.root(), &[], &run_context));
        Ok(json!(TerminalOutputResponse::new(screened.await.text, is_cut).exit_status(exit_code.map(status))))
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
        let printed = self.printed(&id.0);
        let mut released = self.released.lock();
        let excess = released.len().saturating_sub(MAX_OPEN);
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

    /// Streams the terminal's output to clients, as progress of the tool call in `context`.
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
