//! One turn of an agent: it is seated, prompted, and served until it stops.

mod edits;
mod files;
mod permission;
mod requests;
mod round;
mod terminal;
mod updates;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, MessageId, StopReason};
use parking_lot::Mutex;
use vantage_agent::{Refused, Report, Tool, Turn};
use vantage_mcp_client::Secrets;
use vantage_protocol::{ErrorCode, Level, Problem, Stop};

use crate::acp::call::Call;
use crate::acp::link::Link;
use crate::acp::memory::{self, Standing};
use crate::acp::options::{MODE, MODEL};
use crate::acp::seat::Seat;
use crate::acp::servers::{self, Desk, Servers};
use crate::acp::site::Site;
use crate::acp::{Agents, prompt};
use edits::Edits;
use permission::Grant;
pub use requests::turn_away;
pub use terminal::Terminals;

const IDLE_IN_A_CONVERSATION: Duration = Duration::from_secs(15 * 60);
/// Long enough for the run's next turn, if it has one.
const IDLE_AFTER_A_COMMAND: Duration = Duration::from_secs(2);
/// How often in a row an agent that stops at a refusal is told the cause, and so set going again.
const MOST_NUDGES: usize = 3;

struct Work {
    turn: Turn,
    seat: Arc<Seat>,
    /// What it may call by way of `vantage mcp`.
    served: Vec<Arc<Tool>>,
    edits: Edits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those that are not over.
    calls: Vec<Call>,
    grants: Vec<Grant>,
    /// Refusals since the agent last spoke, with the titles of their calls. The protocol has no place for a cause.
    untold: Vec<(String, Refused)>,
    /// The last message of the turn before. What comes of it now is late.
    stale_message: Option<MessageId>,
    /// Text has come since the last call ended.
    is_speaking: bool,
    /// In US dollars, for the agent's whole session.
    spent: Option<f64>,
}

impl Agents {
    pub(crate) async fn take_turn(&self, turn: Turn) -> Result<Stop, Problem> {
        let key =
            if turn.with_history { turn.context.session().as_str() } else { turn.context.run().as_str() }.to_owned();
        let linger = if turn.lasting { IDLE_IN_A_CONVERSATION } else { IDLE_AFTER_A_COMMAND };
        let outcome = self.seat_and_prompt(turn, &key).await;
        self.seats.leave(&key, linger);
        outcome
    }

    async fn seat_and_prompt(&self, turn: Turn, key: &str) -> Result<Stop, Problem> {
        let run_context = turn.context.run_context.clone();
        let (name, _) = run_context.model().agent().expect("only an agent's turn comes here");
        let (store, memory) = (run_context.store(), memory::standing(turn.context.session(), name));
        let known = if turn.with_history { memory.get(store).await? } else { Standing::default() };
        let known = Some(known).filter(|known| prompt::unheard(&turn.entries, known.heard.as_ref()).is_some());
        let seating = self.seat(&turn, key, known.as_ref().and_then(|known| known.session.as_deref()));
        let Some(seated) = turn.context.cancel.run_until_cancelled(seating).await else { return Ok(Stop::Cut) };
        let (seat, served) = seated?;

        let session = Some(seat.session.to_string());
        let before = known.filter(|_| !seat.is_blank.load(Ordering::Relaxed)).unwrap_or_else(|| {
            if !run_context.gate.privacy.is_empty() {
                let text = format!(
                    "{} can read files itself, where `privacy.exclude` cannot stop it.",
                    run_context.model_name()
                );
                turn.report(Report::Notice(Level::Warning, text));
            }
            Standing { session, ..Standing::default() }
        });
        let commands = seat.link.keep_commands(store).await?;
        let (blocks, after) = prompt::compose(&turn, &served, &before, &seat.link, &commands)?;
        if turn.with_history {
            memory.set(store, &after).await?;
        }
        seat.is_blank.store(false, Ordering::Relaxed);
        let state = State { stale_message: seat.message.lock().take(), ..State::default() };
        let turn = turn.redacting({
            let seat = seat.clone();
            move |text| seat.link.redact(text)
        });
        let work = Arc::new(Work { turn: turn.clone(), seat, served, edits: Edits::new(), state: state.into() });
        let outcome = work.clone().converse(blocks).await;

        // An agent that failed may not have taken the prompt in, so it counts as missed.
        let mut standing = if outcome.is_ok() { after } else { before };
        let spent = work.state.lock().spent;
        if let Some(spent) = spent {
            // A new process may count from zero again.
            turn.report(Report::Cost(if spent >= standing.spent { spent - standing.spent } else { spent }));
            standing.spent = spent;
        }
        if turn.with_history {
            memory.set(store, &standing).await?;
        }
        work.seat.link.keep_commands(store).await?;
        work.stop_of(outcome?)
    }

    /// Gives the conversation's running agent if that suits the turn, and otherwise starts one.
    async fn seat(
        &self,
        turn: &Turn,
        key: &str,
        session: Option<&str>,
    ) -> Result<(Arc<Seat>, Vec<Arc<Tool>>), Problem> {
        let (run_context, run) = (&turn.context.run_context, turn.context.run());
        let (name, model) = run_context.model().agent().expect("only an agent's turn comes here");
        let site = Site::new(name, run_context.workspace.root(), &run_context.settings, &run_context.env)?;
        // Nothing says what a server's tools do, so only a run that may do anything passes servers on.
        let declared = match turn.common_tool("bash") {
            Some(_) => {
                vantage_mcp_client::declarations(
                    run_context.agent(),
                    &site.root,
                    &run_context.settings,
                    &run_context.env,
                )
                .await
            }
            None => Vec::new(),
        };
        let (servers, served) = (Servers::new(&declared, &site), servers::served(turn, !declared.is_empty()));
        let mut options = site.agent.options.clone();
        options.extend(memory::choices(turn.context.session(), name).get(run_context.store()).await?);
        // A mode that acts unasked would leave nothing to refuse.
        let asking_mode = site.agent.asking_mode.filter(|_| prompt::is_read_only(turn));
        options.retain(|key, _| asking_mode.is_none() || key != MODE);
        options.extend(model.map(|model| (MODEL.into(), model.into())));

        let suits = |seat: &Seat| {
            let is_same = seat.link.site.is_same_process(&site) && seat.servers == servers && seat.desk.has(&served);
            is_same && seat.link.is_alive() && session == Some(&seat.session.0)
        };
        let seat = match self.seats.get(key) {
            Some(seat) if suits(&seat) => seat,
            earlier => {
                if let Some(earlier) = &earlier {
                    earlier.link.stop().await;
                }
                let desk = Arc::new(Desk::new(run, &served, earlier.as_ref().map(|earlier| &*earlier.desk)));
                self.desks.add(run, &desk);
                let secrets = Secrets::default();
                declared.iter().for_each(|declaration| secrets.learn(declaration));
                let link = Link::start(site, desk.mailbox.clone(), secrets).await?;
                Arc::new(Seat::open(link, servers, desk, session, run_context.store()).await?)
            }
        };
        self.desks.add(run, &seat.desk);
        self.seats.occupy(key, seat.clone());
        seat.apply(options).await?;
        if let Some(mode) = asking_mode {
            seat.choose(MODE.into(), mode.into()).await?;
        }
        Ok((seat, served))
    }
}

impl Work {
    async fn converse(self: Arc<Self>, mut blocks: Vec<ContentBlock>) -> Result<StopReason, Problem> {
        let mut nudges = 0;
        loop {
            let reason = self.round(blocks).await?;
            let untold = std::mem::take(&mut self.state.lock().untold);
            nudges = if untold.iter().any(|(_, refused)| refused.by_user) { 0 } else { nudges + 1 };
            let is_declined = untold.iter().any(|(_, refused)| refused.ends_run);
            if untold.is_empty() || is_declined || nudges > MOST_NUDGES || self.turn.context.cancel.is_cancelled() {
                return Ok(reason);
            }
            let causes: String = untold.iter().map(|(title, refused)| format!("{title}: {}\n", refused.text)).collect();
            blocks = vec![prompt::text(causes + "Go on with that in mind.")];
        }
    }

    fn stop_of(&self, reason: StopReason) -> Result<Stop, Problem> {
        let (code, what) = match reason {
            StopReason::EndTurn => return Ok(Stop::Finished),
            StopReason::MaxTokens => return Ok(Stop::Length),
            StopReason::MaxTurnRequests => (ErrorCode::StepLimit, "reached its limit of steps. Send a prompt to go on"),
            StopReason::Refusal => (ErrorCode::ContentFiltered, "refused to go on"),
            _ => (ErrorCode::PeerFailed, "gave up its turn"),
        };
        Err(code.because(format!("{} {what}.", self.seat.link.site.model())))
    }
}
