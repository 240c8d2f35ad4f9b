//! What a run is to do, fixed when it is accepted.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_protocol::{ApprovalMode, Block, Entry, ErrorCode, Problem, Runtime, SessionKind, UserMessage};
use vantage_store::SeenFile;
use vantage_workspace::GitOverview;

use crate::context::briefing::News;
use crate::context::{View, unstored};
use crate::deferred_tools::DeferredTools;
use crate::{Briefing, Definition, Ending, FollowUp, Surroundings, Tool};

const TITLE_CHARS: usize = 80;

pub struct Brief {
    pub command: &'static str,
    pub prompt: String,
    pub message: UserMessage,
    /// The files that the message shows.
    pub shown: Vec<(PathBuf, SeenFile)>,
    pub system: String,
    /// All that the model can call. The deferred tools come last.
    pub tools: Vec<Arc<Tool>>,
    pub deferred: DeferredTools,
    pub confines_commands: bool,
    /// What git said when the run was accepted.
    pub git: Option<GitOverview>,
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
            mut briefings,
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
        let built_in = around.tools_named(&tools).into_iter();
        let is_agent = runtime == Runtime::Agent;
        let mut tools: Vec<_> = built_in.chain(own_tools.into_iter().map(Arc::new)).filter(|_| is_agent).collect();
        let deferred = DeferredTools::take_from(&mut tools, &around);
        tools.extend(deferred.tools().iter().cloned());
        briefings.splice(..0, deferred.listing(&around));
        let brief = Self {
            command,
            prompt,
            message: UserMessage { content: context },
            system: format!(
                "{system}\nThe workspace is {}. Relative paths start there.",
                around.workspace.root().display()
            ),
            tools,
            deferred,
            confines_commands: around.settings.shell.sandbox
                && (around.agent.features.toolbox.sandbox_obstacle)(&around.env).is_none(),
            git: None,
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
        self.briefings.iter().filter(|briefing| briefing.needs.is_none_or(|name| self.has_tool(name)))
    }

    /// The tools that each request lists.
    pub fn listed_tools(&self) -> &[Arc<Tool>] {
        &self.tools[..self.tools.len() - self.deferred.tools().len()]
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name() == name)
    }

    pub(super) fn briefing_room(&self) -> usize {
        self.room() / 2
    }

    /// What goes before the prompt, given what the model knows.
    pub(super) fn news(&self, view: &View, environment: &[Briefing]) -> News {
        let touched = self.around.briefings_on(self.shown.iter().map(|(path, _)| path));
        News::of(environment.iter().chain(self.briefings()).chain(&touched), view, self.briefing_room())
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
