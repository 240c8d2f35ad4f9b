//! One round: a prompt and the agent's answer. When a round ends, every request is answered and every call has a
//! result.
//!
//! A round with no prompt follows work that the agent has started by itself. ACP has no message for the end of such work,
//! so the round ends when the agent reports its cost or falls silent.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, PromptRequest, StopReason, ToolKind};
use futures::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use vantage_agent::Turn;
use vantage_protocol::Problem;

use super::ActiveTurn;
use crate::acp::call::Call;
use crate::acp::mailbox::Inbound;
use crate::acp::session::AgentSession;

/// How long a cancelled agent has to stop by itself.
const GRACE: Duration = Duration::from_secs(3);
/// Work that has no prompt is over once the agent has had no open call and has sent nothing for this long.
const QUIET_TIME: Duration = Duration::from_secs(3);

pub struct Round {
    /// Cancelling this turn cancels the prompt and all pending requests.
    pub turn: Turn,
    /// The tasks that handle the agent's requests.
    pub serving: JoinSet<()>,
    /// The tasks that stream terminal output to clients.
    pub showing: JoinSet<()>,
}

impl ActiveTurn {
    pub(super) async fn round(self: &Arc<Self>, prompt: Option<Vec<ContentBlock>>) -> Result<StopReason, Problem> {
        let connection = &self.agent_session.connection;
        let session = &self.agent_session.id;
        let mut round = Round { turn: self.turn.part(), serving: JoinSet::new(), showing: JoinSet::new() };
        let cancel = round.turn.context.cancel.clone();
        let idle_timeout = connection.launch.agent.idle_timeout;
        let mut inbox = connection.mailbox.listen();
        let has_prompt = prompt.is_some();
        let mut answer = pin!(match prompt {
            Some(prompt) => connection.send(PromptRequest::new(session.clone(), prompt)).left_future(),
            None => connection.until_gone().map(Err).right_future(),
        });
        let mut deadline = Instant::now() + idle_timeout;
        let mut last_heard = Instant::now();
        let mut is_cancelled = false;
        let mut commands = None;
        let outcome = loop {
            let may_be_over = !has_prompt && inbox.is_empty() && self.is_at_rest(&round);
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
                () = sleep_until(last_heard + self.quiet_time()), if may_be_over => {
                    break Ok(StopReason::EndTurn);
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
            last_heard = Instant::now();
            if !is_cancelled {
                deadline = last_heard + idle_timeout;
            }
        };
        if self.turn.follower.is_some() && !is_cancelled && matches!(outcome, Ok(StopReason::EndTurn)) {
            // Claude Code sends nothing late, and the service behind it may give every message the same id.
            let may_send_late = !self.agent_session.workarounds.ends_own_work_with_cost;
            connection.mailbox.hold_new_work(self.agent_session.message.lock().clone().filter(|_| may_send_late));
        }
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

    fn is_at_rest(&self, round: &Round) -> bool {
        let state = self.state.lock();
        state.has_reported_cost || (round.serving.is_empty() && state.calls.is_empty())
    }

    /// Returns how long an agent that has no prompt must be silent before its work counts as over.
    fn quiet_time(&self) -> Duration {
        let AgentSession { connection, workarounds, .. } = &*self.agent_session;
        match self.state.lock().has_reported_cost {
            true => Duration::ZERO,
            false if workarounds.ends_own_work_with_cost => connection.launch.agent.idle_timeout,
            false => QUIET_TIME,
        }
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
