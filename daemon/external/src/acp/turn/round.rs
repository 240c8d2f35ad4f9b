//! One round: a prompt and the agent's answer. When a round ends, every request is answered and every call has a
//! result.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, PromptRequest, StopReason, ToolKind};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use vantage_agent::Turn;
use vantage_protocol::Problem;

use super::ActiveTurn;
use crate::acp::call::Call;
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
        let mut commands = None;
        let outcome = loop {
            tokio::select! {
                biased;
                () = cancel.cancelled(), if !is_cancelled => {
                    // An agent may kill only a command's shell, and the shell's children cannot be found after that.
                    if self.must_kill_commands() {
                        commands = Some(connection.running_commands().await);
                    }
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
        if let Some(commands) = commands {
            commands.kill().await;
        }
        // Codex reports that it has stopped, and leaves its commands running. The next prompt resumes its session.
        if self.must_kill_commands() {
            connection.stop().await;
        }
        if is_cancelled || outcome.is_err() {
            self.agent_session.terminals.kill_all().await;
        }
        let open = std::mem::take(&mut self.state.lock().calls);
        for call in open {
            self.finish_call(call).await;
        }
        self.watches.finish_all().await;
        outcome
    }

    /// Returns whether the user has cancelled the turn while the agent may be running a command.
    fn must_kill_commands(&self) -> bool {
        self.turn.context.cancel.is_cancelled()
            && self.state.lock().calls.iter().any(|call| self.may_have_own_process(call))
    }

    /// Returns whether an unfinished call may be a command that the agent is running itself.
    fn may_have_own_process(&self, call: &Call) -> bool {
        let is_command = call.reported.kind == ToolKind::Execute && call.command().is_some();
        is_command && call.refused.is_none() && !call.terminals().any(|id| self.agent_session.terminals.is_open(id))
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
