//! From a prompt to its answer. By the end, every request of the agent's is answered and every call has its result.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, PromptRequest, StopReason};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use vantage_agent::Turn;
use vantage_protocol::Problem;

use super::Work;
use crate::acp::link::Inbound;

/// How long a cancelled agent has to stop by itself.
const GRACE: Duration = Duration::from_secs(3);

pub struct Round {
    /// Cancelling it cancels the prompt and the requests that wait.
    pub turn: Turn,
    /// The requests that are being served.
    pub serving: JoinSet<()>,
    /// What shows the output of terminals.
    pub showing: JoinSet<()>,
}

impl Work {
    pub(super) async fn round(self: &Arc<Self>, prompt: Vec<ContentBlock>) -> Result<StopReason, Problem> {
        let (link, session) = (&self.seat.link, &self.seat.session);
        let mut round = Round { turn: self.turn.part(), serving: JoinSet::new(), showing: JoinSet::new() };
        let (cancel, patience) = (round.turn.context.cancel.clone(), link.site.agent.idle_timeout);
        let mut inbox = link.mailbox.listen();
        let mut answer = pin!(link.send(PromptRequest::new(session.clone(), prompt)));
        let (mut deadline, mut is_cancelled) = (Instant::now() + patience, false);
        let outcome = loop {
            tokio::select! {
                biased;
                () = cancel.cancelled(), if !is_cancelled => {
                    link.cancel(session);
                    (deadline, is_cancelled) = (Instant::now() + GRACE, true);
                }
                // While it waits for the user or for a terminal, its silence means nothing.
                () = sleep_until(deadline), if is_cancelled || round.serving.is_empty() => {
                    break Err(match is_cancelled {
                        true => link.failure("did not stop when it was told to, and was ended").await,
                        false => link.timed_out("was silent for", patience, "idle_timeout").await,
                    });
                }
                Some(inbound) = inbox.recv() => self.receive(inbound, &mut round).await,
                Some(_) = round.serving.join_next() => {}
                answer = &mut answer => break answer.map(|answer| answer.stop_reason),
            }
            if !is_cancelled {
                deadline = Instant::now() + patience;
            }
        };
        inbox.close();
        cancel.cancel();
        while let Some(inbound) = inbox.recv().await {
            self.receive(inbound, &mut round).await;
        }
        while round.serving.join_next().await.is_some() {}
        if is_cancelled || outcome.is_err() {
            self.seat.terminals.kill_all().await;
        }
        let open = std::mem::take(&mut self.state.lock().calls);
        for call in open {
            self.conclude(call).await;
        }
        outcome
    }

    async fn receive(self: &Arc<Self>, inbound: Inbound, round: &mut Round) {
        match inbound {
            Inbound::Update(notification) if notification.session_id == self.seat.session => {
                self.follow(notification.update, round).await;
            }
            Inbound::Update(_) => {}
            Inbound::Request(request, responder) => self.serve(*request, responder, round),
            Inbound::Tool { name, arguments, answer } => self.serve_tool(name, arguments, answer, round),
        }
    }
}
