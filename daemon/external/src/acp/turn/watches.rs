//! Decides when each of an agent's calls may be writing files. What changes in the workspace in that time is the call's.
//!
//! Agents do not say reliably when a call starts to run. So a call is watched from its announcement until its end, except
//! while the agent waits for the user. Any other change during the turn has an unknown author.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{ToolCallStatus, ToolKind};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use vantage_agent::{ToolContext, Turn};
use vantage_changes::{CommandInfo, CommandReport, CommandWatch};
use vantage_workspace::process::Process;

use crate::acp::call::Call;

#[derive(Default)]
pub struct Watches {
    calls: Mutex<Calls>,
    terminals: parking_lot::Mutex<Vec<TerminalWatch>>,
}

#[derive(Default)]
struct Calls {
    open: Vec<CallWatch>,
    /// The number of the agent's requests that may be waiting for the user.
    questions: usize,
}

struct CallWatch {
    context: ToolContext,
    info: CommandInfo,
    stage: Stage,
    watch: Option<CommandWatch>,
    /// What the call changed before its watch was paused.
    reports: Vec<CommandReport>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The call may be running, or may be waiting for another call.
    Announced,
    Asking,
    Running,
    /// The call should change nothing. It is watched in the background, to notice if it does.
    Refused,
}

struct TerminalWatch {
    id: String,
    call: String,
    /// Dropping the guard moves a terminal that is still running to the background.
    foreground: DropGuard,
    report: JoinHandle<CommandReport>,
}

impl Watches {
    /// Call this for each update of a call. `title` has no secrets.
    pub async fn follow(&self, turn: &Turn, call: &Call, title: &str) {
        if !call.may_write() || call.lacks_arguments() {
            return;
        }
        let mut calls = self.calls.lock().await;
        let watched = calls.find_or_add(turn, call, title);
        let has_process = call.reported.kind == ToolKind::Execute && call.terminals().next().is_some();
        if watched.stage == Stage::Announced && has_process && call.reported.status == ToolCallStatus::InProgress {
            watched.stage = Stage::Running;
        }
        calls.resume(true).await;
    }

    /// Awaits a decision for which the user may be asked. The calls that are not known to be running are paused meanwhile.
    pub async fn while_asking<T>(&self, decision: impl Future<Output = T>) -> T {
        self.calls.lock().await.begin_question().await;
        let outcome = decision.await;
        self.calls.lock().await.end_question().await;
        outcome
    }

    /// Awaits the decision on a call's permission request. Only the changes after an approval are the call's.
    pub async fn while_deciding<T, E>(
        &self,
        turn: &Turn,
        call: &Call,
        title: &str,
        decision: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let mut calls = self.calls.lock().await;
        if call.may_write() {
            calls.find_or_add(turn, call, title).stage = Stage::Asking;
        }
        calls.begin_question().await;
        drop(calls);

        let verdict = decision.await;
        let mut calls = self.calls.lock().await;
        if let Some(mut watched) = calls.remove(call) {
            watched.stage = if verdict.is_ok() { Stage::Running } else { Stage::Refused };
            // Among several watches, the latest gets the changes.
            calls.open.push(watched);
        }
        calls.end_question().await;
        verdict
    }

    /// Records what a terminal's process changes. `watch` was started with `info` before the process.
    pub fn add_terminal(
        &self,
        id: &str,
        context: &ToolContext,
        info: CommandInfo,
        watch: CommandWatch,
        process: &Process,
    ) {
        let in_background = CancellationToken::new();
        let foreground = in_background.clone().drop_guard();
        let call = info.call.clone();
        let changes = Arc::clone(context.run_context.changes());
        let workspace = context.workspace().clone();
        let mut ended = Box::pin(process.ended());
        let report = tokio::spawn(async move {
            tokio::select! {
                biased;
                () = &mut ended => {}
                () = in_background.cancelled() => {
                    let info = CommandInfo { is_background: true, may_have_begun: true, ..info };
                    tokio::spawn(changes.watch_command(&workspace, info).await.follow_until(ended));
                }
            }
            watch.finish().await
        });
        self.terminals.lock().push(TerminalWatch { id: id.into(), call, foreground, report });
    }

    /// Returns what a call and its terminals have changed. A terminal that is still running moves to the background.
    pub async fn finish(&self, call: &Call) -> Vec<CommandReport> {
        let is_own =
            |terminal: &TerminalWatch| terminal.call == call.id || call.terminals().any(|id| id == terminal.id);
        let mut reports = self.finish_terminals(is_own).await;
        let mut calls = self.calls.lock().await;
        let Some(mut watched) = calls.remove(call) else { return reports };
        if watched.stage == Stage::Announced && call.reported.status == ToolCallStatus::Completed {
            watched.start(true).await;
        }
        // A call that has only been announced must not get this call's changes.
        calls.pause().await;
        reports.append(&mut watched.reports);
        if let Some(watch) = watched.watch {
            reports.push(watch.finish().await);
        }
        calls.resume(true).await;
        reports
    }

    /// Call this when a round has ended. It also covers the terminals that belong to no call.
    pub async fn finish_all(&self) {
        self.finish_terminals(|_| true).await;
        let open = std::mem::take(&mut self.calls.lock().await.open);
        for watch in open.into_iter().filter_map(|watched| watched.watch) {
            watch.finish().await;
        }
    }

    async fn finish_terminals(&self, is_chosen: impl Fn(&TerminalWatch) -> bool) -> Vec<CommandReport> {
        let chosen: Vec<_> = self.terminals.lock().extract_if(.., |terminal| is_chosen(terminal)).collect();
        let mut reports = Vec::new();
        for TerminalWatch { foreground, report, .. } in chosen {
            drop(foreground);
            reports.extend(report.await);
        }
        reports
    }
}

impl Calls {
    fn find_or_add(&mut self, turn: &Turn, call: &Call, title: &str) -> &mut CallWatch {
        let index = self.position(call).unwrap_or_else(|| {
            let context = turn.of_call(&call.id).context;
            let info = context.command_info(title);
            self.open.push(CallWatch { context, info, stage: Stage::Announced, watch: None, reports: Vec::new() });
            self.open.len() - 1
        });
        let watched = &mut self.open[index];
        watched.info.title = title.into();
        watched
    }

    fn position(&self, call: &Call) -> Option<usize> {
        self.open.iter().position(|watched| watched.info.call == call.id)
    }

    fn remove(&mut self, call: &Call) -> Option<CallWatch> {
        self.position(call).map(|index| self.open.remove(index))
    }

    async fn begin_question(&mut self) {
        self.questions += 1;
        self.pause().await;
    }

    async fn end_question(&mut self) {
        self.questions -= 1;
        self.resume(false).await;
    }

    /// Stops the watches of the calls that are not known to be running. They do not get the unrecorded changes.
    async fn pause(&mut self) {
        for watched in self.open.iter_mut().filter(|it| matches!(it.stage, Stage::Announced | Stage::Asking)) {
            if let Some(watch) = watched.watch.take() {
                watched.reports.push(watch.withdraw().await);
            }
        }
    }

    /// Starts the watches that are due. Without `may_have_begun`, the unrecorded changes are not those calls' changes.
    async fn resume(&mut self, mut may_have_begun: bool) {
        for watched in &mut self.open {
            let is_due = match watched.stage {
                Stage::Announced => self.questions == 0,
                Stage::Asking => false,
                Stage::Running | Stage::Refused => true,
            };
            if is_due && watched.watch.is_none() {
                watched.start(may_have_begun).await;
                // The first start has recorded the earlier changes.
                may_have_begun = true;
            }
        }
    }
}

impl CallWatch {
    async fn start(&mut self, may_have_begun: bool) {
        if self.watch.is_none() {
            let info = CommandInfo { is_background: self.stage == Stage::Refused, may_have_begun, ..self.info.clone() };
            self.watch = Some(self.context.watch_command(info).await);
        }
    }
}
