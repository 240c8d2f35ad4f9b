//! A call by an agent that Vantage did not start. It is a run, so that it can ask and be undone, and it has no model.

use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use vantage_model::Model;
use vantage_policy::Verdict;
use vantage_protocol::{ApprovalMode, Env, ErrorCode, Problem, RunResult, Runtime, SessionId, SessionKind};
use vantage_workspace::Workspace;

use super::permission::Called;
use super::{Brief, Run};
use crate::{Agent, Definition, Ending, Scope, Surroundings, Tool, ToolError};

/// The command in events. To `privacy` it is the provider, since nothing says where the agent sends what it reads.
const GUEST: &str = "guest";

pub struct Visit {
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
    pub fn built_in_tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.toolbox.built_in.iter().find(|tool| tool.name() == name)
    }

    /// One that lists of conversations leave out.
    pub async fn side_session(&self, root: PathBuf) -> Result<SessionId, Problem> {
        Ok(self.place(SessionKind::Side, root).await?.id)
    }

    /// Gives the tool's outcome, which is not stored. To drop it is to cancel it.
    pub async fn visit(self: &Arc<Self>, visit: Visit) -> Result<Result<String, ToolError>, Problem> {
        let Visit { guest, session, workspace, setup, env, approval, absence, tool, arguments } = visit;
        let settings = self.settings(Some(workspace.root()), setup).await?;
        let tools = self.toolbox.for_run(&settings, Vec::new(), Vec::new())?;
        let around =
            Surroundings::new(self.clone(), workspace, settings.into(), env, Model::outside(GUEST, &guest), tools);
        let around = around.map_err(|problem| match problem.code {
            ErrorCode::Forbidden => problem.code.because(format!("{problem} Or list `{GUEST}` among those providers.")),
            _ => problem,
        })?;

        let (prompt, outcome) = (format!("{guest}: {}", tool.name()), Arc::new(Mutex::new(None)));
        let call = Arc::new((tool, arguments, absence, outcome.clone()));
        let work = move |scope: Scope| {
            let (agent, call) = (scope.around.agent.clone(), call.clone());
            let work = async move {
                let (tool, arguments, absence, outcome) = &*call;
                let done = match absence {
                    Some(absence) => scope.call_unattended(tool, arguments, absence).await,
                    None => scope.call(tool, arguments).await,
                };
                *outcome.lock() = Some(done);
                Ok(RunResult::Answer { markdown: String::new() })
            };
            // An edit may not be dropped half-way.
            async move { agent.to_the_end(work).await }.boxed()
        };
        let definition = Definition { ending: Ending::Work(Box::new(work)), ..Definition::new("", SessionKind::Side) };
        let brief = Brief::new(GUEST, prompt, definition, Runtime::Agent, around.into())?;
        let brief = Brief { mode: Some(approval), with_history: false, ..brief };

        let run = Run::new(self.conversation(&session).await?, brief, &self.stopping);
        let _hang_up = run.scope.cancel.clone().drop_guard();
        self.to_the_end(async move {
            let (_, started) = run.enqueue(None).await?;
            run.execute(started).await
        })
        .await?;
        outcome.lock().take().ok_or_else(|| ErrorCode::Internal.because("The call gave no result."))
    }
}

impl Scope {
    /// Whether the calls come from an agent that has tools of its own, over ACP or through `vantage mcp`.
    pub fn is_outside_agent(&self) -> bool {
        self.around.model.agent().is_some() || self.around.model.provider() == GUEST
    }

    /// Refuses what needs a yes. Nobody would see the question, and the guest's later calls would wait behind it.
    async fn call_unattended(
        &self,
        tool: &Tool,
        arguments: &Map<String, Value>,
        absence: &str,
    ) -> Result<String, ToolError> {
        let plan = tool.plan(arguments, self.clone())?;
        let called = Called { tool: tool.name(), arguments };
        if let Verdict::Ask(concern) = self.judge(called, &plan) {
            let saved = self.around.agent.saved_rules(self.conversation.root()).await?;
            if let Some(question) = self.question(called, &plan, concern, &saved) {
                return Err(ToolError(format!("This needs the user's yes, since {}. {absence}", question.reason)));
            }
        }
        self.permit(tool.name(), arguments, plan).await?.await
    }
}
