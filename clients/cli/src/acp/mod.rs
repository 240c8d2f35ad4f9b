//! `vantage acp`: the daemon's conversations, for any editor that speaks ACP on stdio.

mod buffers;
mod calls;
mod editor;
mod options;
mod permission;
mod prompt;
mod requests;
mod thread;
mod transcript;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::schema::{ClientCapabilities, ClientNotification, ClientRequest, ErrorCode as RpcCode};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, ByteStreams, Error, on_receive_notification, on_receive_request};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem, RunId};

use crate::client::{Dialer, segment};
use thread::Order;

/// The connection to the editor.
type Peer = ConnectionTo<agent_client_protocol::Client>;

#[derive(clap::Args)]
pub struct Acp {}

struct Bridge {
    dialer: Dialer,
    /// This editor's name to the daemon.
    id: String,
    capabilities: OnceLock<ClientCapabilities>,
    /// The open sessions.
    threads: Mutex<HashMap<String, mpsc::UnboundedSender<Order>>>,
    saved: buffers::Saved,
}

impl Acp {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let bridge = Arc::new(Bridge {
            dialer: Dialer::new(paths),
            id: format!("acp-{}", RunId::generate()),
            capabilities: OnceLock::new(),
            threads: Mutex::default(),
            saved: buffers::Saved::default(),
        });
        let notified = bridge.clone();
        // Neither handler waits, since that would hold up the whole connection.
        let agent = Agent
            .v1()
            .on_receive_request(
                async move |request: ClientRequest, responder, peer| {
                    bridge.receive(request, responder, peer);
                    Ok(())
                },
                on_receive_request!(),
            )
            .on_receive_notification(
                async move |notification: ClientNotification, _| {
                    if let ClientNotification::CancelNotification(cancel) = notification {
                        notified.order(&cancel.session_id, Order::Cancel);
                    }
                    Ok(())
                },
                on_receive_notification!(),
            );
        let served =
            agent.connect_to(ByteStreams::new(tokio::io::stdout().compat_write(), tokio::io::stdin().compat()));
        served.await.map_err(|error| ErrorCode::PeerFailed.because(format!("Lost the ACP client: {error}.")))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The route of a session, followed by `rest`.
fn route(session: &impl ToString, rest: &str) -> String {
    format!("/v1/sessions/{}{rest}", segment(&session.to_string()))
}

fn respond(responder: Responder, outcome: Result<impl Serialize, Problem>) {
    let outcome = outcome.map_err(refusal).and_then(|response| Ok(serde_json::to_value(response)?));
    // It fails only if the editor has left.
    let _ = responder.respond_with_result(outcome);
}

fn refusal(problem: Problem) -> Error {
    let code = match problem.code {
        ErrorCode::NotFound => RpcCode::ResourceNotFound,
        _ if problem.status < 500 => RpcCode::InvalidParams,
        _ => RpcCode::InternalError,
    };
    Error::new(i32::from(code), problem.detail).data(serde_json::json!({ "code": problem.code }))
}
