//! An agent's process and the connection to it. However that fails, the error names the agent and quotes its stderr.

use std::io;
use std::sync::{Arc, OnceLock};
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
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Map, Value};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::task::AbortOnDropHandle;
use vantage_mcp_client::Secrets;
use vantage_protocol::{ErrorCode, Problem, ToolAnswer};
use vantage_workspace::process::Peer;

use crate::acp::options::Offer;
use crate::acp::site::{Site, redact};

const LINE_LIMIT: usize = 64 << 20;
/// Between the end of its output and its exit, in either order.
const LAST_MOMENTS: Duration = Duration::from_secs(1);
const QUOTED_LINES: usize = 10;
const QUOTED_CHARS: usize = 500;

pub enum Inbound {
    Update(Box<SessionNotification>),
    Request(Box<AgentRequest>, Responder),
    /// A call that came by way of `vantage mcp`.
    Tool {
        name: String,
        arguments: Map<String, Value>,
        answer: oneshot::Sender<ToolAnswer>,
    },
}

/// Hands what the agent sends to the turn that listens. Between turns, nothing is kept for the next.
#[derive(Default)]
pub struct Mailbox {
    listener: Mutex<Option<UnboundedSender<Inbound>>>,
    offer: Mutex<Offer>,
    /// What it wrote that is not ACP.
    junk: OnceLock<String>,
}

impl Mailbox {
    pub fn post(&self, inbound: Inbound) {
        if let Inbound::Update(notification) = &inbound {
            self.offer.lock().follow(&notification.update);
        }
        let unheard = match &*self.listener.lock() {
            Some(listener) => listener.send(inbound).err().map(|error| error.0),
            None => Some(inbound),
        };
        if let Some(Inbound::Request(request, responder)) = unheard {
            crate::acp::turn::turn_away(&request, responder);
        }
    }

    /// Until the receiver is closed or dropped.
    pub fn listen(&self) -> UnboundedReceiver<Inbound> {
        let (listener, inbox) = unbounded_channel();
        *self.listener.lock() = Some(listener);
        inbox
    }
}

pub struct Link {
    pub site: Site,
    pub mailbox: Arc<Mailbox>,
    /// What it said of itself.
    pub hello: InitializeResponse,
    secrets: Vec<String>,
    of_servers: Secrets,
    peer: Peer,
    connection: ConnectionTo<acp::Agent>,
    _serving: AbortOnDropHandle<()>,
}

impl Link {
    /// `of_servers` are the secrets that it will be given besides its variables.
    pub async fn start(site: Site, mailbox: Arc<Mailbox>, of_servers: Secrets) -> Result<Self, Problem> {
        let (model, agent) = (site.model(), &site.agent);
        let (peer, stdin, stdout) =
            Peer::start(&agent.command, &agent.args, &site.root, &site.env).map_err(|error| {
                ErrorCode::PeerFailed.because(format!(
                    "{model} cannot run `{}`: {error}. {}",
                    agent.command,
                    site.remedy()
                ))
            })?;
        let (connected, connection) = oneshot::channel();
        let _serving = AbortOnDropHandle::new(tokio::spawn(serve(stdin, stdout, mailbox.clone(), connected)));
        let connection =
            connection.await.map_err(|_| ErrorCode::PeerFailed.because(format!("{model} did not start.")))?;
        let secrets = site.secrets().map(String::from).collect();
        let hello = InitializeResponse::new(ProtocolVersion::V1);
        let link = Self { site, mailbox, hello, secrets, of_servers, peer, connection, _serving };

        let capabilities = ClientCapabilities::new()
            .fs(FileSystemCapabilities::new().read_text_file(true).write_text_file(true))
            .terminal(true)
            .auth(AuthCapabilities::new().terminal(true));
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(capabilities)
            .client_info(Implementation::new("vantage", env!("CARGO_PKG_VERSION")));
        Ok(Self { hello: link.ask(request).await?, ..link })
    }

    /// For all that should be quick.
    pub async fn ask<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Problem> {
        let (method, limit) = (request.method().to_owned(), self.site.agent.start_timeout);
        match timeout(limit, self.send(request)).await {
            Ok(answer) => answer,
            Err(_) => Err(self.timed_out(&format!("gave no answer to `{method}` for"), limit, "start_timeout").await),
        }
    }

    /// The request goes out at once.
    pub fn send<R: JsonRpcRequest>(&self, request: R) -> impl Future<Output = Result<R::Response, Problem>> {
        let sent = self.connection.send_request(request);
        async move {
            let gone = async {
                self.peer.wait().await;
                sleep(LAST_MOMENTS).await;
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
                Some(error) => Err(self.refusal(&error)),
                None => Err(self.loss().await),
            }
        }
    }

    pub fn cancel(&self, session: &SessionId) {
        // If the connection is gone, the prompt's answer says so.
        let _ = self.connection.send_notification(CancelNotification::new(session.clone()));
    }

    pub fn offer(&self) -> MutexGuard<'_, Offer> {
        self.mailbox.offer.lock()
    }

    pub fn is_alive(&self) -> bool {
        self.peer.exit_code().is_none() && !self.connection.is_incoming_closed()
    }

    pub async fn stop(&self) {
        self.peer.stop().await;
    }

    /// Ends it, and says why.
    pub async fn timed_out(&self, what: &str, limit: Duration, setting: &str) -> Problem {
        let (seconds, name) = (limit.as_secs_f64(), &self.site.agent.name);
        self.failure(&format!("{what} {seconds} s (`acp.{name}.{setting}`), and was stopped")).await
    }

    pub fn redact(&self, text: &str) -> String {
        self.of_servers.withhold(&redact(text, &self.secrets))
    }

    pub fn describe(&self) -> String {
        let state = self.peer.exit_code().map_or_else(|| "running".into(), |code| format!("exited with code {code}"));
        let options: String = self.offer().options().iter().map(|it| format!(" · {} {}", it.id, it.current)).collect();
        [self.quote(&(state + &options))].into_iter().chain(self.stderr()).collect::<Vec<_>>().join("\n")
    }

    fn refusal(&self, error: &acp::Error) -> Problem {
        let (model, name) = (self.site.model(), &self.site.agent.name);
        let data = error.data.as_ref().map(|data| data.as_str().map_or_else(|| data.to_string(), String::from));
        let said = self.quote(&data.map_or_else(|| error.message.clone(), |data| format!("{}: {data}", error.message)));
        match error.code {
            acp::ErrorCode::AUTH_REQUIRED => ErrorCode::MissingKey.because(format!(
                "{model} needs a login ({said}). Run `vantage agents login {name}`, or :VantageLogin {model}."
            )),
            _ => ErrorCode::PeerFailed.because(self.with_stderr(format!("{model} answered with an error: {said}"))),
        }
    }

    async fn loss(&self) -> Problem {
        let what = match self.mailbox.junk.get() {
            Some(junk) => format!("wrote something that is not ACP to its stdout: {}", self.quote(junk)),
            None => match timeout(LAST_MOMENTS, self.peer.wait()).await {
                Ok(code) => format!("exited with code {code}"),
                Err(_) => "closed its connection".into(),
            },
        };
        self.failure(&what).await
    }

    pub async fn failure(&self, what: &str) -> Problem {
        self.stop().await;
        ErrorCode::PeerFailed.because(self.with_stderr(format!("{} {what}", self.site.model())))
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

    /// As one short line with no secret in it.
    fn quote(&self, text: &str) -> String {
        let text = self.redact(&console::strip_ansi_codes(text));
        self.of_servers.quote(&text).chars().take(QUOTED_CHARS).collect()
    }
}

async fn serve(
    stdin: ChildStdin,
    stdout: ChildStdout,
    mailbox: Arc<Mailbox>,
    connected: oneshot::Sender<ConnectionTo<acp::Agent>>,
) {
    let (of_lines, of_requests) = (mailbox.clone(), mailbox.clone());
    // The first line that is not a message ends the input. The library would answer it, and leave the turn waiting.
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(LINE_LIMIT))
        .map(|line| line.map(|line| line.trim_start_matches('\u{feff}').trim().to_owned()))
        .filter(|line| future::ready(!line.as_ref().is_ok_and(String::is_empty)))
        .scan((), move |(), line| {
            let message = line.map_err(|error| error.to_string()).and_then(|line| {
                if serde_json::from_str::<RawJsonRpcMessage>(&line).is_ok() { Ok(line) } else { Err(line) }
            });
            future::ready(message.map_err(|junk| of_lines.junk.set(junk)).ok().map(Ok))
        });
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other);
    let ended = Client
        .v1()
        .on_receive_request(
            async move |request: AgentRequest, responder: Responder, _| {
                of_requests.post(Inbound::Request(Box::new(request), responder));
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
        .connect_with(Lines::new(outgoing, incoming), async |connection: ConnectionTo<acp::Agent>| {
            let _ = connected.send(connection.clone());
            connection.incoming_closed().await;
            Ok(())
        })
        .await;
    tracing::debug!(code = ?ended.err().map(|error| error.code), "an agent's connection ended");
}
