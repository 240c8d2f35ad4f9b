//! An agent's process and the connection to it. Errors name the agent and quote its stderr.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentRequest, AuthCapabilities, CancelNotification, ClientCapabilities, FileSystemCapabilities, Implementation,
    InitializeRequest, InitializeResponse, SessionId, SessionNotification,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    self as acp, Client, JsonRpcRequest, Lines, RawJsonRpcMessage, on_receive_notification, on_receive_request,
};
use futures::{SinkExt, StreamExt, future};
use parking_lot::MutexGuard;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;
use vantage_mcp_client::Secrets;
use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::process::{DetachedSessions, Peer};

use crate::acp::launch::{LaunchSpec, redact};
use crate::acp::mailbox::{Inbound, Mailbox};
use crate::acp::options::SessionFeatures;

const LINE_LIMIT: usize = 64 << 20;
/// How long to wait for the process to exit after its output ends, or for its output to end after it exits.
const EXIT_GRACE: Duration = Duration::from_secs(1);
const QUOTED_LINES: usize = 10;
const QUOTED_CHARS: usize = 500;

pub struct Connection {
    pub launch: LaunchSpec,
    pub mailbox: Arc<Mailbox>,
    /// The agent's response to `initialize`, with its name and capabilities.
    pub handshake: InitializeResponse,
    secrets: Vec<String>,
    server_secrets: Secrets,
    peer: Peer,
    rpc: ConnectionTo<acp::Agent>,
    _serving: AbortOnDropHandle<()>,
}

impl Connection {
    /// Starts and initializes the agent. `server_secrets` are the secrets of the MCP servers that the agent will get.
    pub async fn start(launch: LaunchSpec, mailbox: Arc<Mailbox>, server_secrets: Secrets) -> Result<Self, Problem> {
        let model = launch.model();
        let agent = &launch.agent;
        let (peer, stdin, stdout) =
            Peer::start(&agent.command, &agent.args, &launch.root, &launch.env).map_err(|error| {
                ErrorCode::PeerFailed.because(format!(
                    "{model} cannot run `{}`: {error}. {}",
                    agent.command,
                    launch.install_hint()
                ))
            })?;
        let (connected, rpc) = oneshot::channel();
        let _serving = AbortOnDropHandle::new(tokio::spawn(serve(stdin, stdout, mailbox.clone(), connected)));
        let rpc = rpc.await.map_err(|_| ErrorCode::PeerFailed.because(format!("{model} did not start.")))?;
        let secrets = launch.secrets().map(String::from).collect();
        let handshake = InitializeResponse::new(ProtocolVersion::V1);
        let connection = Self { launch, mailbox, handshake, secrets, server_secrets, peer, rpc, _serving };

        let capabilities = ClientCapabilities::new()
            .fs(FileSystemCapabilities::new().read_text_file(true).write_text_file(true))
            .terminal(true)
            .auth(AuthCapabilities::new().terminal(true));
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(capabilities)
            .client_info(Implementation::new("vantage", env!("CARGO_PKG_VERSION")));
        Ok(Self { handshake: connection.ask(request).await?, ..connection })
    }

    /// Sends a request that should be quick. The agent is stopped if it does not answer within `start_timeout`.
    pub async fn ask<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Problem> {
        let method = request.method().to_owned();
        let limit = self.launch.agent.start_timeout;
        match timeout(limit, self.send(request)).await {
            Ok(answer) => answer,
            Err(_) => Err(self.timed_out(&format!("gave no answer to `{method}` for"), limit, "start_timeout").await),
        }
    }

    /// Sends a request with no time limit. The request is sent before the future is polled.
    pub fn send<R: JsonRpcRequest>(&self, request: R) -> impl Future<Output = Result<R::Response, Problem>> {
        let sent = self.rpc.send_request(request);
        async move {
            let gone = async {
                self.peer.wait().await;
                sleep(EXIT_GRACE).await;
            };
            let error = tokio::select! {
                answer = sent.block_task() => match answer {
                    Ok(response) => return Ok(response),
                    Err(error) => Some(error),
                },
                () = gone => None,
            };
            match error
                .filter(|error| !acp::is_incoming_transport_closed(error) && !acp::is_connection_terminated(error))
            {
                Some(error) => Err(self.response_error(&error)),
                None => Err(self.disconnect_error().await),
            }
        }
    }

    /// Waits until the agent has ended, and returns the error that says so.
    pub async fn until_gone(&self) -> Problem {
        self.peer.wait().await;
        self.disconnect_error().await
    }

    pub fn cancel(&self, session: &SessionId) {
        // If the connection is closed, the pending prompt reports that error.
        let _ = self.rpc.send_notification(CancelNotification::new(session.clone()));
    }

    pub fn features(&self) -> MutexGuard<'_, SessionFeatures> {
        self.mailbox.features.lock()
    }

    pub fn is_alive(&self) -> bool {
        self.peer.exit_code().is_none() && !self.rpc.is_incoming_closed()
    }

    pub async fn running_commands(&self) -> DetachedSessions {
        self.peer.detached_sessions().await
    }

    /// Ends the agent and the commands that it is running.
    pub async fn stop(&self) {
        self.running_commands().await.kill().await;
        self.peer.stop().await;
    }

    /// Stops the agent, and returns an error that names the timeout setting.
    pub async fn timed_out(&self, what: &str, limit: Duration, setting: &str) -> Problem {
        let seconds = limit.as_secs_f64();
        let name = &self.launch.agent.name;
        self.failure(&format!("{what} {seconds} s (`acp.{name}.{setting}`), and was stopped")).await
    }

    pub fn redact(&self, text: &str) -> String {
        self.server_secrets.redact(&redact(text, &self.secrets))
    }

    pub fn describe(&self) -> String {
        let state = self.peer.exit_code().map_or_else(|| "running".into(), |code| format!("exited with code {code}"));
        let options: String =
            self.features().options().iter().map(|it| format!(" · {} {}", it.id, it.current)).collect();
        [self.quote(&(state + &options))].into_iter().chain(self.stderr()).collect::<Vec<_>>().join("\n")
    }

    fn response_error(&self, error: &acp::Error) -> Problem {
        let model = self.launch.model();
        let name = &self.launch.agent.name;
        let data = error.data.as_ref().map(|data| data.as_str().map_or_else(|| data.to_string(), String::from));
        let message =
            self.quote(&data.map_or_else(|| error.message.clone(), |data| format!("{}: {data}", error.message)));
        match error.code {
            acp::ErrorCode::AUTH_REQUIRED => ErrorCode::MissingKey.because(format!(
                "{model} needs a login ({message}). Run `vantage agents login {name}`, or :VantageLogin {model}."
            )),
            _ => ErrorCode::PeerFailed.because(self.with_stderr(format!("{model} answered with an error: {message}"))),
        }
    }

    async fn disconnect_error(&self) -> Problem {
        let what = match self.mailbox.invalid_line.get() {
            Some(invalid_line) => {
                format!("wrote something that is not ACP to its stdout: {}", self.quote(invalid_line))
            }
            None => match timeout(EXIT_GRACE, self.peer.wait()).await {
                Ok(code) => format!("exited with code {code}"),
                Err(_) => "closed its connection".into(),
            },
        };
        self.failure(&what).await
    }

    pub async fn failure(&self, what: &str) -> Problem {
        self.stop().await;
        ErrorCode::PeerFailed.because(self.with_stderr(format!("{} {what}", self.launch.model())))
    }

    fn with_stderr(&self, cause: String) -> String {
        match self.stderr().join("\n") {
            lines if lines.is_empty() => format!("{}.", cause.trim_end_matches('.')),
            lines => format!("{}. Its last lines on stderr:\n{lines}", cause.trim_end_matches('.')),
        }
    }

    fn stderr(&self) -> Vec<String> {
        let lines = self.peer.stderr();
        lines[lines.len().saturating_sub(QUOTED_LINES)..].iter().map(|line| self.quote(line)).collect()
    }

    /// Shortens the text to one line and removes secrets from it.
    pub fn quote(&self, text: &str) -> String {
        let text = self.redact(&console::strip_ansi_codes(text));
        self.server_secrets.quote(&text).chars().take(QUOTED_CHARS).collect()
    }
}

async fn serve(
    stdin: ChildStdin,
    stdout: ChildStdout,
    mailbox: Arc<Mailbox>,
    connected: oneshot::Sender<ConnectionTo<acp::Agent>>,
) {
    let line_mailbox = mailbox.clone();
    let request_mailbox = mailbox.clone();
    // The first invalid line ends the input. Otherwise the ACP library would reply with an error, and the turn would
    // keep waiting.
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(LINE_LIMIT))
        .map(|line| line.map(|line| line.trim_start_matches('\u{feff}').trim().to_owned()))
        .filter(|line| future::ready(!line.as_ref().is_ok_and(String::is_empty)))
        .scan((), move |(), line| {
            let message = line.map_err(|error| error.to_string()).and_then(|line| {
                if serde_json::from_str::<RawJsonRpcMessage>(&line).is_ok() { Ok(line) } else { Err(line) }
            });
            future::ready(message.map_err(|invalid_line| line_mailbox.invalid_line.set(invalid_line)).ok().map(Ok))
        });
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other);
    let ended = Client
        .v1()
        .on_receive_request(
            async move |request: AgentRequest, responder: Responder, _| {
                request_mailbox.post(Inbound::Request(Box::new(request), responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                mailbox.post(Inbound::Update(Box::new(notification)));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |rpc: ConnectionTo<acp::Agent>| {
            let _ = connected.send(rpc.clone());
            rpc.incoming_closed().await;
            Ok(())
        })
        .await;
    tracing::debug!(code = ?ended.err().map(|error| error.code), "an agent's connection ended");
}
