//! What a tool's call can use: the context of its run, and the run's own state.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use vantage_changes::Author;
use vantage_protocol::{ApprovalMode, Event, Problem, RunId, SessionId};
use vantage_store::SeenFile;
use vantage_workspace::{Place, Workspace};

use crate::conversation::Conversation;
use crate::{Instruction, RunContext, Tool};

/// What one call of a tool works with.
#[derive(Clone)]
pub struct ToolContext {
    pub run_context: Arc<RunContext>,
    pub author: Author,
    /// How many bytes of a result the model has room for.
    pub output_limit: usize,
    pub cancel: CancellationToken,
    pub(crate) conversation: Arc<Conversation>,
    pub(crate) run: RunId,
    /// The run's, for approvals.
    pub(crate) title: String,
    /// The id of the call.
    pub(crate) call: String,
    /// In place of the session's approval mode.
    pub(crate) mode: Option<ApprovalMode>,
    /// What the command allows in any mode.
    pub(crate) minimum_mode: ApprovalMode,
    /// The run's tools.
    pub(crate) offered: Arc<[Arc<Tool>]>,
    pub(crate) instructions: Arc<[Instruction]>,
    /// Of a delegated run: the user's own run, whose approval mode holds and in whose conversation it asks.
    pub(crate) top_level: Option<Arc<ToolContext>>,
    /// The runs that this one has delegated to.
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

    /// The approval mode that holds for this run now.
    pub(crate) fn approval_mode(&self) -> ApprovalMode {
        let Self { mode, minimum_mode, conversation, .. } = self.top_level();
        let given = mode.unwrap_or(conversation.preferences().1).max(*minimum_mode);
        // A delegated run's own mode can only take rights away.
        self.mode.filter(|_| self.top_level.is_some()).map_or(given, |own| own.min(given))
    }

    /// Shows watchers the end of what the call has printed so far.
    pub fn show(&self, text: String) {
        self.conversation.show(Event::ToolOutput { run: self.run.clone(), call: self.call.clone(), text });
    }

    /// Records which revision of a file the model has, so that it cannot overwrite a later one unawares.
    pub async fn record_seen(&self, place: &Place, revision: String, whole: bool) -> Result<(), Problem> {
        Ok(self
            .run_context
            .store()
            .set_seen_file(&self.author.reader, &place.real, &SeenFile { revision, whole })
            .await?)
    }
}
