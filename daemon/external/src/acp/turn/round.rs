//! One round: a prompt and the agent's answer. When a round ends, every request is answered and every call has a
//! result.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, PromptRequest, StopReason};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use vantage_agent::Turn;
use vantage_protocol::Problem;

use super::ActiveTurn;
use crate::acp::connection::Inbound;

/// How long a cancelled agent has to stop by itself.
const GRACE: Duration = Duration::from_secs(3);

pub struct Round {
    /// Cancelling this turn cancels the prompt and all pending requests.
    pub turn: Turn,
    /// The tasks that handle the agent's requests.
    pub serving: JoinSet<()>,
    /// The tasks that stream terminal output to clients.
    pub showing: JoinSet<()>,
}

impl ActiveTurn {
    pub(super) async fn round(self: &Arc<Self>, prompt: Vec<ContentBlock>) -> Result<StopReason, Problem> {
        let connection = &self.agent_session.connection;
        let session = &self.agent_session.id;
        let mut round = Round { turn: self.turn.part(), serving: JoinSet::new(), showing: JoinSet::new() };
        let cancel = round.turn.context.cancel.clone();
        let idle_timeout = connection.launch.agent.idle_timeout;
        let mut inbox = connection.mailbox.listen();
        let mut answer = pin!(connection.send(PromptRequest::new(session.clone(), prompt)));
        let mut deadline = Instant::now() + idle_timeout;
        let mut is_cancelled = false;
        let outcome = loop {
            tokio::select! {
                biased;
                () = cancel.cancelled(), if !is_cancelled => {
                    connection.cancel(session);
                    deadline = Instant::now() + GRACE;
                    is_cancelled = true;
                }
                // The idle timeout does not apply while the agent waits for the user or for a terminal.
                () = sleep_until(deadline), if is_cancelled || round.serving.is_empty() => {
                    break Err(match is_cancelled {
                        true => connection.failure("did not stop when it was told to, and was ended").await,
                        false => connection.timed_out("was silent for", idle_timeout, "idle_timeout").await,
                    });
                }
                Some(inbound) = inbox.recv() => self.receive(inbound, &mut round).await,
                Some(_) = round.serving.join_next() => {}
                answer = &mut answer => break answer.map(|answer| answer.stop_reason),
            }
            if !is_cancelled {
                deadline = Instant::now() + idle_timeout;
            }
        };
        inbox.close();
        cancel.cancel();
        while let Some(inbound) = inbox.recv().await {
            self.receive(inbound, &mut round).await;
        }
        while round.serving.join_next().await.is_some() {}
        if is_cancelled || outcome.is_err() {
            self.agent_session.terminals.kill_all().await;
        }
        let open = std::mem::take(&mut self.state.lock().calls);
        for call in open {
            self.finish_call(call).await;
        }
        outcome
    }

    async fn receive(self: &Arc<Self>, inbound: Inbound, round: &mut Round) {
        match inbound {
            Inbound::Update(notification) if notification.session_id == self.agent_session.id => {
                self.apply_update(notification.update, round).await;
            }
            Inbound::Update(_) => {}
            Inbound::Request(request, responder) => self.serve(*request, responder, round),
            Inbound::Tool { name, arguments, answer } => self.serve_tool(name, arguments, answer, round),
        }
    }
}
