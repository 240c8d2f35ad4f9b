//! `vantage lsp`: serves findings, threads and hunks to any editor that speaks the Language Server Protocol (LSP) on stdio.

mod answers;
mod approvals;
mod buffers;
mod code_actions;
mod commands;
mod connection;
mod diagnostics;
mod disk;
mod documents;
mod edits;
mod folders;
mod instruction;
mod items;
mod markdown;
mod messages;
mod peer;
mod runs;
mod server;
mod text;
mod user;

use std::process::ExitCode;
use std::sync::Arc;

use lsp_server::{ErrorCode as RpcError, Message, Response};
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem};

use peer::{Incoming, Peer};
use server::Server;

#[derive(clap::Args)]
pub struct Lsp {
    /// Has no effect. Some language clients always pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let (peer, mut incoming) = Peer::on_stdio();
        let outcome = match initialize(paths, &peer, &mut incoming).await {
            Ok(Some(server)) => {
                let outcome = serve(&server, &mut incoming).await;
                server.connection.flush().await;
                server.answers.remove_all();
                outcome
            }
            ended => ended.map(|_| ExitCode::SUCCESS),
        };
        peer.close();
        outcome
    }
}

/// Waits for the `initialize` request. Returns `None` if the editor leaves first.
async fn initialize(paths: &Paths, peer: &Arc<Peer>, incoming: &mut Incoming) -> Result<Option<Arc<Server>>, Problem> {
    while let Some(message) = next(incoming).await? {
        match message {
            Message::Request(request) if request.method == "initialize" => {
                let server = Arc::new(Server::new(paths, peer.clone(), &request.params));
                peer.respond(Response::new_ok(request.id, server.description()));
                return Ok(Some(server));
            }
            Message::Request(request) => {
                peer.refuse(request.id, RpcError::ServerNotInitialized, "Send `initialize` first.");
            }
            Message::Notification(notification) if notification.method == "exit" => break,
            _ => {}
        }
    }
    Ok(None)
}

/// No handler waits here, so changes to documents always apply in order.
async fn serve(server: &Arc<Server>, incoming: &mut Incoming) -> Result<ExitCode, Problem> {
    let mut is_shut_down = false;
    while let Some(message) = next(incoming).await? {
        match message {
            Message::Response(response) => server.peer.deliver(response),
            Message::Request(request) if is_shut_down => {
                server.peer.refuse(request.id, RpcError::InvalidRequest, "The server has shut down.");
            }
            Message::Request(request) if request.method == "shutdown" => {
                is_shut_down = true;
                // Some editors kill the server as soon as they have the response.
                server.connection.flush().await;
                server.answers.remove_all();
                server.peer.respond(Response::new_ok(request.id, ()));
            }
            Message::Request(request) => drop(tokio::spawn(messages::answer(server.clone(), request))),
            Message::Notification(notification) if notification.method == "exit" => {
                return Ok(if is_shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            Message::Notification(notification) => messages::handle(server, notification),
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn next(incoming: &mut Incoming) -> Result<Option<Message>, Problem> {
    incoming.recv().await.transpose().map_err(|error| {
        let cause: String = error.to_string().chars().take(200).collect();
        let remedy = "`vantage lsp` is for an editor's language client to start";
        ErrorCode::PeerFailed.because(format!("The input is not an LSP message: {cause}. {remedy}."))
    })
}
