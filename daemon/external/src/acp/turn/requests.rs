//! An agent's requests. Each is served in a task of its own, since any may wait for the user.

use std::sync::Arc;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentRequest, RequestPermissionOutcome, RequestPermissionResponse, ToolCall, ToolKind,
};
use agent_client_protocol::{Error, ErrorCode};
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;
use vantage_agent::{Refused, Turn};
use vantage_protocol::{ToolAnswer, ToolStatus};

use super::Work;
use super::round::Round;

/// Answers a request that came when no turn was under way.
pub fn turn_away(request: &AgentRequest, responder: Responder) {
    let _ = responder.respond_with_result(match request {
        AgentRequest::RequestPermissionRequest(_) => {
            Ok(json!(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)))
        }
        _ => Err(Error::request_cancelled().data("No turn is under way.")),
    });
}

pub fn error_of(refused: Refused) -> Error {
    let code =
        if refused.status == ToolStatus::Cancelled { ErrorCode::REQUEST_CANCELLED } else { ErrorCode::INTERNAL_ERROR };
    Error::new(code, refused.text)
}

impl Work {
    pub(super) fn serve(self: &Arc<Self>, request: AgentRequest, responder: Responder, round: &mut Round) {
        // Here and not in the task, since the next update may already be about this call.
        let call = match &request {
            AgentRequest::RequestPermissionRequest(request) => {
                let mut said = ToolCall::new(request.tool_call.tool_call_id.clone(), "a tool").kind(ToolKind::Other);
                said.update(request.tool_call.fields.clone());
                self.begin(said.meta(request.tool_call.meta.clone()));
                self.amend(request.tool_call.clone())
            }
            _ => None,
        };
        let (work, round_turn, turn) = (self.clone(), round.turn.clone(), round.turn.part());
        round.serving.spawn(async move {
            let (withdrawn, seat) = (responder.cancellation(), &work.seat);
            let answering = async {
                match (request, call) {
                    (AgentRequest::RequestPermissionRequest(request), Some(call)) => {
                        Ok(json!(work.decide(&turn.of_call(&call.id), call, &request.options).await))
                    }
                    (AgentRequest::ReadTextFileRequest(request), _) => work.read(&turn, request).await,
                    (AgentRequest::WriteTextFileRequest(request), _) => work.write(&turn, request).await,
                    (AgentRequest::CreateTerminalRequest(request), _) => work.start_terminal(&turn, request).await,
                    (AgentRequest::TerminalOutputRequest(it), _) => seat.terminals.output(&it.terminal_id),
                    (AgentRequest::WaitForTerminalExitRequest(it), _) => {
                        seat.terminals.wait(&it.terminal_id, &turn).await
                    }
                    (AgentRequest::KillTerminalRequest(it), _) => seat.terminals.kill(&it.terminal_id).await,
                    (AgentRequest::ReleaseTerminalRequest(it), _) => seat.terminals.release(&it.terminal_id).await,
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
            // The user's reason reaches the agent only in a new prompt.
            if work.state.lock().untold.iter().any(|(_, refused)| refused.by_user) {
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
        let (work, turn) = (self.clone(), round.turn.part());
        round.serving.spawn(async move {
            let _ = answer.send(match work.call_tool(&turn, &name, &arguments).await {
                Ok(text) => ToolAnswer { text, is_error: false },
                Err(refused) => ToolAnswer { text: refused.text, is_error: true },
            });
        });
    }

    async fn call_tool(&self, turn: &Turn, name: &str, arguments: &Map<String, Value>) -> Result<String, Refused> {
        let tool = self.served.iter().find(|tool| tool.name() == name);
        let tool = tool.ok_or_else(|| Refused::because(&format!("`{name}` is not for this request")))?;
        Ok(turn.permit(name, arguments, turn.plan(tool, arguments)?, false).await?.await?)
    }
}
