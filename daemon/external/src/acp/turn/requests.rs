//! Handles an agent's requests. Each request has its own task, because any request may wait for the user.

use std::sync::Arc;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{AgentRequest, ToolCall, ToolKind};
use agent_client_protocol::{Error, ErrorCode};
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;
use vantage_agent::{Refused, Turn};
use vantage_protocol::{ToolAnswer, ToolStatus};

use super::ActiveTurn;
use super::round::Round;

pub fn error_of(refused: Refused) -> Error {
    let code =
        if refused.status == ToolStatus::Cancelled { ErrorCode::REQUEST_CANCELLED } else { ErrorCode::INTERNAL_ERROR };
    Error::new(code, refused.text)
}

impl ActiveTurn {
    pub(super) fn serve(self: &Arc<Self>, request: AgentRequest, responder: Responder, round: &mut Round) {
        // Register the call before spawning the task, because the next update may already refer to the call.
        let call = match &request {
            AgentRequest::RequestPermissionRequest(request) => {
                let mut reported =
                    ToolCall::new(request.tool_call.tool_call_id.clone(), "a tool").kind(ToolKind::Other);
                reported.update(request.tool_call.fields.clone());
                self.begin(reported.meta(request.tool_call.meta.clone()));
                self.update_call(request.tool_call.clone())
            }
            _ => None,
        };
        let active_turn = self.clone();
        let round_turn = round.turn.clone();
        let turn = round.turn.part();
        round.serving.spawn(async move {
            let withdrawn = responder.cancellation();
            let agent_session = &active_turn.agent_session;
            let answering = async {
                match (request, call) {
                    (AgentRequest::RequestPermissionRequest(request), Some(call)) => {
                        Ok(json!(active_turn.decide(&turn.of_call(&call.id), call, &request.options).await))
                    }
                    (AgentRequest::ReadTextFileRequest(request), _) => active_turn.read(&turn, request).await,
                    (AgentRequest::WriteTextFileRequest(request), _) => active_turn.write(&turn, request).await,
                    (AgentRequest::CreateTerminalRequest(request), _) => {
                        active_turn.start_terminal(&turn, request).await
                    }
                    (AgentRequest::TerminalOutputRequest(it), _) => {
                        agent_session.terminals.output(&it.terminal_id, &turn).await
                    }
                    (AgentRequest::WaitForTerminalExitRequest(it), _) => {
                        agent_session.terminals.wait(&it.terminal_id, &turn).await
                    }
                    (AgentRequest::KillTerminalRequest(it), _) => agent_session.terminals.kill(&it.terminal_id).await,
                    (AgentRequest::ReleaseTerminalRequest(it), _) => {
                        agent_session.terminals.release(&it.terminal_id).await
                    }
                    _ => Err(Error::method_not_found()),
                }
            };
            let withdrawing = async {
                withdrawn.cancelled().await;
                turn.context.cancel.cancel();
                std::future::pending().await
            };
            let answer = tokio::select! {
                answer = answering => answer,
                never = withdrawing => never,
            };
            let _ = responder.respond_with_result(answer);
            // End this round, because the user's reason for a refusal can reach the agent only in a new prompt.
            if active_turn.state.lock().unexplained_refusals.iter().any(|(_, refused)| refused.by_user) {
                round_turn.context.cancel.cancel();
            }
        });
    }

    pub(super) fn serve_tool(
        self: &Arc<Self>,
        name: String,
        arguments: Map<String, Value>,
        answer: oneshot::Sender<ToolAnswer>,
        round: &mut Round,
    ) {
        let active_turn = self.clone();
        let turn = round.turn.part();
        round.serving.spawn(async move {
            let _ = answer.send(match active_turn.call_tool(&turn, &name, &arguments).await {
                Ok(text) => ToolAnswer { text, is_error: false },
                Err(refused) => ToolAnswer { text: refused.text, is_error: true },
            });
        });
    }

    async fn call_tool(&self, turn: &Turn, name: &str, arguments: &Map<String, Value>) -> Result<String, Refused> {
        let tool = self.served.iter().find(|tool| tool.name() == name);
        let tool = tool.ok_or_else(|| Refused::because(&format!("`{name}` is not available in this request")))?;
        let permitting = turn.permit(name, arguments, turn.plan(tool, arguments)?, false);
        Ok(self.watches.while_asking(permitting).await?.await?)
    }
}
