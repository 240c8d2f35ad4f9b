//! One turn of an agent: starts or reuses the agent, sends the prompt, and handles its messages until it stops.

mod changed_files;
mod edits;
mod files;
mod permission;
mod requests;
mod round;
mod terminal;
mod updates;
mod watches;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, MessageId, StopReason};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use vantage_agent::{Refused, Report, Tool, Turn};
use vantage_changes::{CommandInfo, CommandWatch};
use vantage_mcp_client::Secrets;
use vantage_protocol::{ErrorCode, Level, Problem, Stop};

use crate::acp::call::Call;
use crate::acp::connection::Connection;
use crate::acp::launch::LaunchSpec;
use crate::acp::options::{MODE, MODEL};
use crate::acp::servers::{self, Servers, ToolBridge};
use crate::acp::session::AgentSession;
use crate::acp::stored::{self, SyncState};
use crate::acp::{Agents, prompt};
use edits::Edits;
use permission::Grant;
use watches::Watches;

const IDLE_IN_A_CONVERSATION: Duration = Duration::from_secs(15 * 60);
/// This is long enough for the run's next turn to reuse the agent.
const IDLE_AFTER_A_COMMAND: Duration = Duration::from_secs(2);
/// When an agent stops after a refusal, it is prompted again with the reason. This limits such prompts in a row.
const MAX_FOLLOW_UPS: usize = 3;

struct ActiveTurn {
    turn: Turn,
    agent_session: Arc<AgentSession>,
    /// The tools that the agent may call through `vantage mcp`.
    served: Vec<Arc<Tool>>,
    watches: Watches,
    edits: Edits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The tool calls that have not finished.
    calls: Vec<Call>,
    grants: Vec<Grant>,
    /// The files whose change was recorded with an unknown author, and was then reported by a call.
    claimed: HashSet<PathBuf>,
    /// The refusals that the agent has not been given a reason for, with the titles of their calls. ACP's permission
    /// response has no field for a reason.
    unexplained_refusals: Vec<(String, Refused)>,
    /// The id of the previous turn's last message. Late chunks of that message are ignored.
    stale_message: Option<MessageId>,
    /// The agent has sent text since the last call ended.
    has_sent_text: bool,
    /// The cost of the agent's whole session, in US dollars.
    spent: Option<f64>,
    /// The tokens in the agent's context, and the size of its context window.
    context: Option<(u64, u64)>,
    /// The agent has reported its cost, which it does when it has finished a piece of work.
    has_reported_cost: bool,
    /// The agent has reported that its model's service failed. Its last text then says why.
    has_failed: bool,
    last_text: String,
}

impl Agents {
    pub(crate) async fn take_turn(&self, turn: Turn) -> Result<Stop, Problem> {
        let key =
            if turn.with_history { turn.context.session().as_str() } else { turn.context.run().as_str() }.to_owned();
        let idle_limit = if turn.lasting { IDLE_IN_A_CONVERSATION } else { IDLE_AFTER_A_COMMAND };
        let follower = turn.follower.clone();
        let outcome = self.start_and_prompt(turn, &key).await;
        self.pool.mark_idle(&key, idle_limit, follower);
        outcome
    }

    async fn start_and_prompt(&self, turn: Turn, key: &str) -> Result<Stop, Problem> {
        let run_context = turn.context.run_context.clone();
        let (name, _) = run_context.model().agent().expect("only an agent's turn comes here");
        let store = run_context.store();
        let stored = stored::sync_state(turn.context.session(), name);
        let known = if turn.with_history { stored.get(store).await? } else { SyncState::default() };
        let known = Some(known).filter(|known| prompt::unseen_entries(&turn.entries, known.heard.as_ref()).is_some());
        if turn.is_unprompted {
            return self.follow_own_work(turn, key, known).await;
        }
        let starting = self.session_for(&turn, key, known.as_ref().and_then(|known| known.session.as_deref()));
        let Some(started) = turn.context.cancel.run_until_cancelled(starting).await else { return Ok(Stop::Cut) };
        let (agent_session, served) = started?;

        let session = Some(agent_session.id.to_string());
        let before = known.filter(|_| !agent_session.is_new.load(Ordering::Relaxed)).unwrap_or_else(|| {
            if !run_context.gate.privacy.is_empty() {
                let text = format!(
                    "{} can read files itself, where `privacy.exclude` cannot stop it.",
                    run_context.model_name()
                );
                turn.report(Report::Notice(Level::Warning, text));
            }
            SyncState { session, ..SyncState::default() }
        });
        let commands = agent_session.connection.store_commands(store).await?;
        let (blocks, after) = prompt::compose(&turn, &served, &before, &agent_session.connection, &commands)?;
        if turn.with_history {
            stored.set(store, &after).await?;
        }
        agent_session.is_new.store(false, Ordering::Relaxed);
        ActiveTurn::run(turn, agent_session, served, Some(blocks), [before, after]).await
    }

    /// Takes the turn of an agent that has gone on by itself. `known` is what the agent knows of the conversation.
    async fn follow_own_work(&self, turn: Turn, key: &str, known: Option<SyncState>) -> Result<Stop, Problem> {
        // A prompt of the user's may have come first, and its turn has then taken the work.
        let working = self.pool.get(key).filter(|agent_session| agent_session.connection.mailbox.has_new_work());
        let Some((agent_session, before)) = working.zip(known) else { return Ok(Stop::Finished) };
        self.bridges.add(turn.context.run(), &agent_session.bridge);
        self.pool.insert_active(key, agent_session.clone());
        let served = servers::served(&turn, agent_session.servers != Servers::default());
        // If the agent has missed other entries, the next prompt tells it all that has happened since its last prompt.
        let heard = match prompt::unseen_entries(&turn.entries, before.heard.as_ref()) {
            Some([own_start]) => Some(own_start.id.clone()),
            _ => before.heard.clone(),
        };
        let after = SyncState { heard, ..before.clone() };
        ActiveTurn::run(turn, agent_session, served, None, [before, after]).await
    }

    /// Returns the conversation's running agent if it is suitable for this turn, and otherwise starts one.
    async fn session_for(
        &self,
        turn: &Turn,
        key: &str,
        session: Option<&str>,
    ) -> Result<(Arc<AgentSession>, Vec<Arc<Tool>>), Problem> {
        let run_context = &turn.context.run_context;
        let run = turn.context.run();
        let (name, model) = run_context.model().agent().expect("only an agent's turn comes here");
        let root = run_context.workspace.root();
        let launch = LaunchSpec::new(run_context.agent(), name, root, &run_context.settings, &run_context.env).await?;
        // The effects of MCP tools are unknown, so the agent gets the user's servers only if the run may use the shell.
        let declared = match turn.common_tool("bash") {
            Some(_) => {
                vantage_mcp_client::declarations(
                    run_context.agent(),
                    &launch.root,
                    &run_context.settings,
                    &run_context.env,
                )
                .await
            }
            None => Vec::new(),
        };
        let servers = Servers::new(&declared, &launch);
        let served = servers::served(turn, !declared.is_empty());
        let mut options = launch.agent.options.clone();
        options.extend(stored::choices(turn.context.session(), name).get(run_context.store()).await?);
        // A read-only request needs the mode in which the agent asks first. Otherwise Vantage could not refuse its
        // edits.
        let asking_mode = launch.agent.asking_mode.filter(|_| prompt::is_read_only(turn));
        options.retain(|key, _| asking_mode.is_none() || key != MODE);
        options.extend(model.map(|model| (MODEL.into(), model.into())));

        let is_reusable = |agent_session: &AgentSession| {
            let is_same = agent_session.connection.launch.is_same_process(&launch)
                && agent_session.servers == servers
                && agent_session.bridge.has(&served);
            is_same && agent_session.connection.is_alive() && session == Some(&agent_session.id.0)
        };
        let agent_session = match self.pool.get(key) {
            Some(agent_session) if is_reusable(&agent_session) => agent_session,
            earlier => {
                if let Some(earlier) = &earlier {
                    earlier.connection.stop().await;
                }
                let bridge = Arc::new(ToolBridge::new(run, &served, earlier.as_ref().map(|earlier| &*earlier.bridge)));
                self.bridges.add(run, &bridge);
                let secrets = Secrets::default();
                declared.iter().for_each(|declaration| secrets.learn(declaration));
                let connection = Connection::start(launch, bridge.mailbox.clone(), secrets).await?;
                Arc::new(AgentSession::open(connection, servers, bridge, session, run_context.store()).await?)
            }
        };
        self.bridges.add(run, &agent_session.bridge);
        self.pool.insert_active(key, agent_session.clone());
        agent_session.apply(options).await?;
        if let Some(mode) = asking_mode {
            agent_session.choose(MODE.into(), mode.into()).await?;
        }
        Ok((agent_session, served))
    }
}

impl ActiveTurn {
    /// Runs the turn with this prompt, or with none. The sync state `after` is stored if the turn succeeds.
    async fn run(
        turn: Turn,
        agent_session: Arc<AgentSession>,
        served: Vec<Arc<Tool>>,
        blocks: Option<Vec<ContentBlock>>,
        [before, after]: [SyncState; 2],
    ) -> Result<Stop, Problem> {
        let stale_message = agent_session.message.lock().take().filter(|_| blocks.is_some());
        let state = State { stale_message, ..State::default() };
        let turn = turn.redacting({
            let agent_session = agent_session.clone();
            move |text| agent_session.connection.redact(text)
        });
        let whole_turn =
            CommandInfo { is_background: true, ..turn.context.command_info(&agent_session.connection.launch.model()) };
        let watch = turn.context.watch_command(whole_turn).await;
        let active_turn = Arc::new(ActiveTurn {
            turn: turn.clone(),
            agent_session,
            served,
            watches: Watches::default(),
            edits: Edits::new(watch.coverage()),
            state: state.into(),
        });
        let outcome = active_turn.run_watched(watch, blocks).await;

        // An agent that failed may not have received the prompt, so the prompt counts as missed.
        let mut sync_state = if outcome.is_ok() { after } else { before };
        let State { spent, context, .. } = *active_turn.state.lock();
        if let Some(spent) = spent {
            // A new process may restart its cost total at zero.
            turn.report(Report::Cost(if spent >= sync_state.spent { spent - sync_state.spent } else { spent }));
            sync_state.spent = spent;
        }
        if let Some((tokens, window)) = context {
            turn.report(Report::Context { tokens, window });
        }
        let connection = &active_turn.agent_session.connection;
        let store = turn.context.run_context.store();
        if turn.with_history {
            stored::sync_state(turn.context.session(), &connection.launch.agent.name).set(store, &sync_state).await?;
        }
        connection.store_commands(store).await?;
        active_turn.stop_of(outcome?)
    }

    /// Runs the turn, while `watch` records the changes that belong to none of the agent's calls.
    async fn run_watched(
        self: &Arc<Self>,
        watch: CommandWatch,
        blocks: Option<Vec<ContentBlock>>,
    ) -> Result<StopReason, Problem> {
        let ended = CancellationToken::new();
        let rounds = async {
            let outcome = self.run_rounds(blocks).await;
            ended.cancel();
            outcome
        };
        let (outcome, report) = tokio::join!(rounds, watch.follow_until(ended.cancelled()));
        self.report_unknown_changes(&report);
        outcome
    }

    async fn run_rounds(self: &Arc<Self>, mut blocks: Option<Vec<ContentBlock>>) -> Result<StopReason, Problem> {
        let mut follow_ups = 0;
        loop {
            let reason = self.round(blocks).await?;
            let unexplained_refusals = std::mem::take(&mut self.state.lock().unexplained_refusals);
            follow_ups =
                if unexplained_refusals.iter().any(|(_, refused)| refused.by_user) { 0 } else { follow_ups + 1 };
            let is_declined = unexplained_refusals.iter().any(|(_, refused)| refused.ends_run);
            if unexplained_refusals.is_empty()
                || is_declined
                || follow_ups > MAX_FOLLOW_UPS
                || self.turn.context.cancel.is_cancelled()
            {
                return Ok(reason);
            }
            let causes: String =
                unexplained_refusals.iter().map(|(title, refused)| format!("{title}: {}\n", refused.text)).collect();
            blocks = Some(vec![prompt::text(causes + "Go on with that in mind.")]);
        }
    }

    fn stop_of(&self, reason: StopReason) -> Result<Stop, Problem> {
        let state = self.state.lock();
        if state.has_failed {
            let connection = &self.agent_session.connection;
            let detail =
                format!("{} reported an error. {}", connection.launch.model(), connection.quote(&state.last_text));
            return Err(ErrorCode::PeerFailed.because(detail.trim_end()));
        }
        let (code, what) = match reason {
            StopReason::EndTurn => return Ok(Stop::Finished),
            StopReason::MaxTokens => return Ok(Stop::Length),
            StopReason::MaxTurnRequests => (ErrorCode::StepLimit, "reached its limit of steps. Send a prompt to go on"),
            StopReason::Refusal => (ErrorCode::ContentFiltered, "refused to go on"),
            _ => (ErrorCode::PeerFailed, "gave up its turn"),
        };
        Err(code.because(format!("{} {what}.", self.agent_session.connection.launch.model())))
    }
}
