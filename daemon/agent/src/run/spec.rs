//! What a run is to do, fixed when it is accepted.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_protocol::{ApprovalMode, Block, Entry, ErrorCode, Problem, Runtime, SessionKind, UserMessage};
use vantage_store::SeenFile;
use vantage_workspace::GitOverview;

use crate::deferred_tools::DeferredTools;
use crate::request::instruction::NewInstructions;
use crate::request::{View, unstored};
use crate::{Definition, Ending, FollowUp, Instruction, RunContext, Tool};

const TITLE_CHARS: usize = 80;

pub struct RunSpec {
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
    pub minimum_mode: ApprovalMode,
    /// If it has to queue, the run under way makes room at its next step.
    pub steers: bool,
    pub background: Vec<Arc<Entry>>,
    pub instructions: Arc<[Instruction]>,
    pub follow_up: Option<FollowUp>,
    pub ending: Ending,
    pub run_context: Arc<RunContext>,
    /// Shown to the user as the run starts.
    pub notices: Vec<String>,
}

impl RunSpec {
    pub fn new(
        command: &'static str,
        prompt: String,
        definition: Definition,
        runtime: Runtime,
        run_context: Arc<RunContext>,
    ) -> Result<Self, Problem> {
        let Definition {
            system,
            default_prompt,
            mut context,
            tools,
            own_tools,
            background,
            mut instructions,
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
        let built_in = run_context.tools_named(&tools).into_iter();
        let is_agent = runtime == Runtime::Agent;
        let mut tools: Vec<_> = built_in.chain(own_tools.into_iter().map(Arc::new)).filter(|_| is_agent).collect();
        let deferred = DeferredTools::take_from(&mut tools, &run_context);
        tools.extend(deferred.tools().iter().cloned());
        instructions.splice(..0, deferred.listing(&run_context));
        let spec = Self {
            command,
            prompt,
            message: UserMessage { content: context },
            system: format!(
                "{system}\nThe workspace is {}. Relative paths start there.",
                run_context.workspace.root().display()
            ),
            tools,
            deferred,
            confines_commands: run_context.settings.shell.sandbox
                && (run_context.agent.features.toolbox.sandbox_obstacle)(&run_context.env).is_none(),
            git: None,
            session: if is_agent { session } else { SessionKind::Single },
            with_history: is_agent,
            mode: None,
            minimum_mode: approval,
            steers: false,
            shown: Vec::new(),
            ending,
            run_context,
            notices,
            follow_up,
            instructions: instructions.into(),
            background: background.into_iter().map(unstored).collect(),
        };
        spec.check_fit().map(|()| spec)
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(|instruction| instruction.needs.is_none_or(|name| self.has_tool(name)))
    }

    /// The tools that each request lists.
    pub fn listed_tools(&self) -> &[Arc<Tool>] {
        &self.tools[..self.tools.len() - self.deferred.tools().len()]
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name() == name)
    }

    pub(super) fn instruction_room(&self) -> usize {
        self.room() / 2
    }

    /// What goes before the prompt, given what the model knows.
    pub(super) fn new_instructions(&self, view: &View, environment: &[Instruction]) -> NewInstructions {
        let touched = self.run_context.instructions_for_files(self.shown.iter().map(|(path, _)| path));
        NewInstructions::of(
            environment.iter().chain(self.instructions()).chain(&touched),
            view,
            self.instruction_room(),
        )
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
