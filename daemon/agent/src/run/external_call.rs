//! Serves a tool call from an agent that Vantage did not start. The call is a run with no model, so that it can ask for
//! approval and can be undone.

use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use vantage_protocol::{ApprovalMode, Env, ErrorCode, Problem, RunResult, Runtime, SessionId, SessionKind};
use vantage_workspace::Workspace;

use super::{Run, RunSpec};
use crate::gate::Consent;
use crate::{Agent, Definition, Ending, Responder, RunContext, Tool, ToolContext, ToolError};

/// The command name in the events of such a run. `privacy` uses it as the provider's name too, since the caller's real
/// provider is unknown.
const GUEST: &str = "guest";

pub struct ExternalCall {
    pub guest: String,
    pub session: SessionId,
    pub workspace: Workspace,
    /// The settings that the workspace's editor sends with every request.
    pub setup: Map<String, Value>,
    pub env: Env,
    pub approval: ApprovalMode,
    /// The reason why the user cannot be asked for approval, if they cannot.
    pub cannot_ask_reason: Option<String>,
    pub tool: Arc<Tool>,
    pub arguments: Map<String, Value>,
}

impl Agent {
    /// Runs the call and returns the tool's result, which is not stored. Dropping the future cancels the call.
    pub async fn run_external_call(self: &Arc<Self>, call: ExternalCall) -> Result<Result<String, ToolError>, Problem> {
        let ExternalCall { guest, session, workspace, setup, env, approval, cannot_ask_reason, tool, arguments } = call;
        let settings = self.settings.load(Some(workspace.root()), setup).await?;
        let run_context = RunContext::with_default_tools(
            self,
            workspace,
            settings,
            env,
            Responder::Nobody(format!("{GUEST}/{guest}")),
        );
        let run_context = run_context.map_err(|problem| match problem.code {
            ErrorCode::Forbidden => problem.code.because(format!("{problem} Or list `{GUEST}` among those providers.")),
            _ => problem,
        })?;

        let prompt = format!("{guest}: {}", tool.name());
        let outcome = Arc::new(Mutex::new(None));
        let call = Arc::new((tool, arguments, cannot_ask_reason, outcome.clone()));
        let work = move |context: ToolContext| {
            let agent = context.run_context.agent.clone();
            let call = call.clone();
            let work = async move {
                let (tool, arguments, cannot_ask_reason, outcome) = &*call;
                // With no editor, nobody would see a question, and the client's later calls would wait behind it.
                let consent = cannot_ask_reason.as_ref().map_or(Consent::Ask(&context), |cannot_ask_reason| {
                    Consent::CannotAsk(&context, cannot_ask_reason)
                });
                let done = async { context.run_plan(tool.plan(arguments, context.clone())?, consent).await }.await;
                *outcome.lock() = Some(done);
                Ok(RunResult::Answer { markdown: String::new() })
            };
            // An edit may not be dropped half-way.
            async move { agent.lifecycle.spawn_uncancellable(work).await }.boxed()
        };
        let definition = Definition { ending: Ending::Work(Box::new(work)), ..Definition::new("", SessionKind::Side) };
        let spec = RunSpec::new(GUEST, prompt, definition, Runtime::Agent, run_context.into())?;
        let spec = RunSpec { mode: Some(approval), with_history: false, ..spec };

        let run = Run::new(self.sessions.conversation(&session).await?, spec, &self.lifecycle.stopping);
        let _cancel_on_drop = run.context.cancel.clone().drop_guard();
        self.lifecycle
            .spawn_uncancellable(async move {
                let (_, started) = run.enqueue(None).await?;
                Ok(run.execute(started).await?)
            })
            .await?;
        outcome.lock().take().ok_or_else(|| ErrorCode::Internal.because("The call gave no result."))
    }
}

impl ToolContext {
    /// Whether the calls come from an agent that has tools of its own, over ACP or through `vantage mcp`.
    pub fn is_outside_agent(&self) -> bool {
        self.run_context.model.as_model().is_none()
    }
}
