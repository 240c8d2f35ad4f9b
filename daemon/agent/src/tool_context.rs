//! Gives a tool call access to its run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use vantage_changes::{Author, CommandInfo, CommandReport, CommandWatch};
use vantage_protocol::{ApprovalMode, Event, Problem, RunId, SessionId};
use vantage_store::SeenFile;
use vantage_workspace::{Place, Workspace};

use crate::conversation::Conversation;
use crate::{Instruction, RunContext, Tool};

/// The context of one tool call: the run's fixed context, and the run's changing state.
#[derive(Clone)]
pub struct ToolContext {
    pub run_context: Arc<RunContext>,
    pub author: Author,
    /// How many bytes of a result the model has room for.
    pub output_limit: usize,
    pub cancel: CancellationToken,
    pub(crate) conversation: Arc<Conversation>,
    pub(crate) run: RunId,
    /// The run's title, which approvals show.
    pub(crate) title: String,
    /// The name of the sub-agent, if the run is one.
    pub(crate) sub_agent: Option<String>,
    /// How many milliseconds the run has waited for the user's answers.
    pub(crate) waited_ms: Arc<AtomicU64>,
    /// The id of the call.
    pub(crate) call: String,
    /// An approval mode that overrides the session's mode.
    pub(crate) mode: Option<ApprovalMode>,
    /// The user has allowed edits for the conversation during this run, so `mode` no longer applies.
    pub(crate) edits_allowed: Arc<AtomicBool>,
    /// The approval mode that the command grants, even if the session's mode is stricter.
    pub(crate) minimum_mode: ApprovalMode,
    /// The run is in plan mode. A child run takes this from `top_level`.
    pub(crate) is_planning: bool,
    /// The run's tools.
    pub(crate) offered: Arc<[Arc<Tool>]>,
    pub(crate) instructions: Arc<[Instruction]>,
    pub(crate) edited_files: Arc<crate::diagnostics::EditedFiles>,
    /// In a child run, this is the context of the run that the user started. The child uses that run's approval mode,
    /// and asks for approval in that run's conversation.
    pub(crate) top_level: Option<Arc<ToolContext>>,
    /// The child runs that this run has started.
    pub(crate) children: TaskTracker,
    pub(crate) task_slots: Arc<Semaphore>,
}

impl ToolContext {
    pub fn workspace(&self) -> &Workspace {
        &self.run_context.workspace
    }

    pub fn session(&self) -> &SessionId {
        &self.conversation.id
    }

    pub fn run(&self) -> &RunId {
        &self.run
    }

    pub(crate) fn top_level(&self) -> &Self {
        self.top_level.as_deref().unwrap_or(self)
    }

    /// Whether the gate refuses every call that could change something.
    pub fn is_planning(&self) -> bool {
        self.top_level().is_planning
    }

    /// Returns the approval mode that applies to this run now.
    pub(crate) fn approval_mode(&self) -> ApprovalMode {
        let Self { mode, edits_allowed, minimum_mode, conversation, .. } = self.top_level();
        let mode = mode.filter(|_| !edits_allowed.load(Ordering::Relaxed));
        let given = mode.unwrap_or(conversation.approval_mode()).max(*minimum_mode);
        // A child run's own mode can only be stricter than the top-level run's mode.
        self.mode.filter(|_| self.top_level.is_some()).map_or(given, |own| own.min(given))
    }

    /// Shows subscribers the end of what the call has printed so far.
    pub fn show(&self, text: String) {
        self.conversation.show(Event::ToolOutput { run: self.run.clone(), call: self.call.clone(), text });
    }

    /// Describes a command that this call is about to run in the foreground.
    pub fn command_info(&self, title: &str) -> CommandInfo {
        CommandInfo {
            author: self.author.clone(),
            call: self.call.clone(),
            title: title.into(),
            is_background: false,
            may_have_begun: false,
            may_commit: true,
        }
    }

    /// Starts to record what a command changes in the workspace.
    pub async fn watch_command(&self, info: CommandInfo) -> CommandWatch {
        self.run_context.changes().watch_command(self.workspace(), info).await
    }

    /// Names the files that a command has changed, for the end of its result.
    pub fn describe_changes(&self, report: &CommandReport) -> String {
        report.describe(self.workspace(), |path| self.run_context.gate.hides_by_rule(path))
    }

    /// Records which revision of a file the model has seen, so that it cannot overwrite a later revision by accident.
    pub async fn record_seen(&self, place: &Place, revision: String, whole: bool) -> Result<(), Problem> {
        Ok(self
            .run_context
            .store()
            .set_seen_file(&self.author.reader, &place.real, &SeenFile { revision, whole })
            .await?)
    }
}
