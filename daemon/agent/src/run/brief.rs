//! What a run is to do, fixed when it is accepted.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_protocol::{ApprovalMode, Block, Entry, ErrorCode, Problem, Runtime, SessionKind, UserMessage};
use vantage_store::Seen;

use crate::context::briefing::News;
use crate::context::{View, unstored};
use crate::{Briefing, Definition, Ending, FollowUp, Surroundings, Tool};

const TITLE_CHARS: usize = 80;

pub struct Brief {
    pub command: &'static str,
    pub prompt: String,
    pub message: UserMessage,
    /// The files that the message shows.
    pub shown: Vec<(PathBuf, Seen)>,
    pub system: String,
    pub tools: Vec<Arc<Tool>>,
    pub session: SessionKind,
    /// Whether requests include the session's earlier runs.
    pub with_history: bool,
    /// In place of the session's approval mode.
    pub mode: Option<ApprovalMode>,
    /// What the command allows in any mode.
    pub least_mode: ApprovalMode,
    /// If it has to queue, the run under way makes room at its next step.
    pub steers: bool,
    pub background: Vec<Arc<Entry>>,
    pub briefings: Arc<[Briefing]>,
    pub follow_up: Option<FollowUp>,
    pub ending: Ending,
    pub around: Arc<Surroundings>,
    /// Shown to the user as the run starts.
    pub notices: Vec<String>,
}

impl Brief {
    pub fn new(
        command: &'static str,
        prompt: String,
        definition: Definition,
        runtime: Runtime,
        around: Arc<Surroundings>,
    ) -> Result<Self, Problem> {
        let Definition {
            system,
            default_prompt,
            mut context,
            tools,
            own_tools,
            background,
            briefings,
            notices,
            follow_up,
            session,
            approval,
            ending,
            ..
        } = definition;
        let prompt = Some(prompt).filter(|prompt| !prompt.trim().is_empty()).or(default_prompt);
        let prompt =
            prompt.ok_or_else(|| ErrorCode::InvalidRequest.because("The prompt is empty. Say what you want."))?;
        context.push(Block::text(&prompt));
        let built_in =
            tools.iter().filter_map(|name| around.tool(name).filter(|tool| (tool.is_available)(&around)).cloned());
        let is_agent = runtime == Runtime::Agent;
        let brief = Self {
            command,
            prompt,
            message: UserMessage { content: context },
            system: format!(
                "{system}\nThe workspace is {}. Relative paths start there.",
                around.workspace.root().display()
            ),
            tools: built_in.chain(own_tools.into_iter().map(Arc::new)).filter(|_| is_agent).collect(),
            session: if is_agent { session } else { SessionKind::Single },
            with_history: is_agent,
            mode: None,
            least_mode: approval,
            steers: false,
            shown: Vec::new(),
            ending,
            around,
            notices,
            follow_up,
            briefings: briefings.into(),
            background: background.into_iter().map(unstored).collect(),
        };
        brief.check_fit().map(|()| brief)
    }

    pub(super) fn briefings(&self) -> impl Iterator<Item = &Briefing> {
        let has = |name: &str| self.tools.iter().any(|tool| tool.name() == name);
        self.briefings.iter().filter(move |briefing| briefing.needs.is_none_or(has))
    }

    pub(super) fn briefing_room(&self) -> usize {
        self.room() / 2
    }

    /// What goes before the prompt, given what the model knows.
    pub(super) fn news(&self, view: &View) -> News {
        let touched = self.around.briefings_on(self.shown.iter().map(|(path, _)| path));
        News::of(self.briefings().chain(&touched), view, self.briefing_room())
    }

    /// The start of the prompt, and what it is about.
    pub(super) fn title(&self) -> String {
        let label = self.message.content.iter().find_map(|block| match block {
            Block::Context { label: Some(label), .. } => Some(format!("({label})")),
            _ => None,
        });
        let words = self.prompt.split_whitespace().chain(label.as_deref());
        let spaced = words.flat_map(|word| word.chars().chain([' '])).filter(|c| !c.is_control());
        spaced.take(TITLE_CHARS).collect::<String>().trim_end().into()
    }
}
