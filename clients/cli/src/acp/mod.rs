//! `vantage acp`: serves the daemon's conversations to any editor that speaks the Agent Client Protocol (ACP) on stdio.

mod bridge;
mod buffers;
mod calls;
mod editor;
mod options;
mod permission;
mod prompt;
mod requests;
mod rpc;
mod session;
mod transcript;

use std::process::ExitCode;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{ClientNotification, ClientRequest};
use agent_client_protocol::{Agent, ByteStreams, on_receive_notification, on_receive_request};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem};

use bridge::Bridge;
use requests::Dispatcher;
use session::SessionRequest;

#[derive(clap::Args)]
pub struct Acp {}

impl Acp {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let dispatcher = Arc::new(Dispatcher::new(Bridge::new(paths)));
        let notified = dispatcher.clone();
        // Neither handler may wait, because that would block the whole connection.
        let agent = Agent
            .v1()
            .on_receive_request(
                async move |request: ClientRequest, responder, peer| {
                    dispatcher.receive(request, responder, peer);
                    Ok(())
                },
                on_receive_request!(),
            )
            .on_receive_notification(
                async move |notification: ClientNotification, _| {
                    if let ClientNotification::CancelNotification(cancel) = notification {
                        notified.forward(&cancel.session_id, SessionRequest::Cancel);
                    }
                    Ok(())
                },
                on_receive_notification!(),
            );
        let served =
            agent.connect_to(ByteStreams::new(tokio::io::stdout().compat_write(), tokio::io::stdin().compat()));
        match served.await.map_err(|error| error.to_string()) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            // An editor may close its end while an update is being sent. The ACP library keeps only the error's text.
            Err(cause) if cause.contains("Broken pipe") => Ok(ExitCode::SUCCESS),
            Err(cause) => Err(ErrorCode::PeerFailed.because(format!("Lost the ACP client: {cause}."))),
        }
    }
}
