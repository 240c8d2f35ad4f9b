//! A call by an agent that Vantage did not start. It is a run, so that it can ask and be undone, and it has no model.

use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use vantage_protocol::{ApprovalMode, Env, ErrorCode, Problem, RunResult, Runtime, SessionId, SessionKind};
use vantage_workspace::Workspace;

use super::{Run, RunSpec};
use crate::gate::Consent;
use crate::{Agent, Definition, Ending, Responder, RunContext, Tool, ToolContext, ToolError};

/// The command in events. To `privacy` it is the provider, since nothing says where the agent sends what it reads.
const GUEST: &str = "guest";

pub struct ExternalCall {
    pub guest: String,
    pub session: SessionId,
    pub workspace: Workspace,
    /// The standing settings of the workspace's editor.
    pub setup: Map<String, Value>,
    pub env: Env,
    pub approval: ApprovalMode,
    /// Why the user cannot be asked, if that is so.
    pub absence: Option<String>,
    pub tool: Arc<Tool>,
    pub arguments: Map<String, Value>,
}

impl Agent {
    /// Gives the tool's outcome, which is not stored. To drop it is to cancel it.
    pub async fn run_external_call(
        self: &Arc<Self>,
        run_external_call: ExternalCall,
    ) -> Result<Result<String, ToolError>, Problem> {
        let ExternalCall { guest, session, workspace, setup, env, approval, absence, tool, arguments } =
            run_external_call;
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

        let (prompt, outcome) = (format!("{guest}: {}", tool.name()), Arc::new(Mutex::new(None)));
        let call = Arc::new((tool, arguments, absence, outcome.clone()));
        let work = move |context: ToolContext| {
            let (agent, call) = (context.run_context.agent.clone(), call.clone());
            let work = async move {
                let (tool, arguments, absence, outcome) = &*call;
                // With no editor, nobody would see a question, and the client's later calls would wait behind it.
                let consent =
                    absence.as_ref().map_or(Consent::Ask(&context), |absence| Consent::CannotAsk(&context, absence));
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
        let _hang_up = run.context.cancel.clone().drop_guard();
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
