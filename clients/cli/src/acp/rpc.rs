//! The JSON-RPC connection to the editor, and responses to its requests.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::ErrorCode as RpcCode;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use serde::Serialize;
use vantage_protocol::{ErrorCode, Problem};

/// The connection to the editor.
pub type Peer = ConnectionTo<agent_client_protocol::Client>;

pub fn respond(responder: Responder, outcome: Result<impl Serialize, Problem>) {
    let outcome = outcome.map_err(rpc_error).and_then(|response| Ok(serde_json::to_value(response)?));
    // This fails only if the editor has disconnected.
    let _ = responder.respond_with_result(outcome);
}

fn rpc_error(problem: Problem) -> Error {
    let code = match problem.code {
        ErrorCode::NotFound => RpcCode::ResourceNotFound,
        _ if problem.status < 500 => RpcCode::InvalidParams,
        _ => RpcCode::InternalError,
    };
    Error::new(i32::from(code), problem.detail).data(serde_json::json!({ "code": problem.code }))
}
