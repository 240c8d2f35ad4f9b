//! The specification of a run, which is fixed when the run is accepted.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_model::ToolSpec;
use vantage_protocol::{ApprovalMode, Block, Entry, ErrorCode, Problem, Runtime, SessionKind, UserMessage};
use vantage_store::SeenFile;
use vantage_workspace::{GitOverview, blocking};

use crate::deferred_tools::DeferredTools;
use crate::request::instruction::NewInstructions;
use crate::request::{View, size, unstored};
use crate::{Definition, Ending, FollowUp, Instruction, OnEnd, RunContext, Tool, plan_mode};

const TITLE_CHARS: usize = 80;
/// A larger request is masked off the async thread.
const SMALL_BYTES: usize = 128 << 10;

pub struct RunSpec {
    pub command: &'static str,
    pub prompt: String,
    pub message: UserMessage,
    /// The files that the message shows.
    pub shown_files: Vec<(PathBuf, SeenFile)>,
    /// The files that a patch in the message has lines of.
    pub quoted_files: Vec<PathBuf>,
    pub system: String,
    /// Every tool that the model can call. The deferred tools come last.
    pub tools: Vec<Arc<Tool>>,
    pub deferred: DeferredTools,
    /// The git status at the time when the run was accepted.
    pub git: Option<GitOverview>,
    pub session: SessionKind,
    /// Whether requests include the session's earlier runs.
    pub with_history: bool,
    /// An approval mode that overrides the session's mode.
    pub mode: Option<ApprovalMode>,
    /// The approval mode that the command grants, even if the session's mode is stricter.
    pub minimum_mode: ApprovalMode,
    /// Whether the run is in plan mode.
    pub is_planning: bool,
    /// The user sent no prompt. An outside agent has gone on working by itself.
    pub is_unprompted: bool,
    /// Whether this run, if it has to queue, asks the current run to stop at its next step.
    pub steers: bool,
    pub background: Vec<Arc<Entry>>,
    pub instructions: Arc<[Instruction]>,
    pub follow_up: Option<FollowUp>,
    pub on_end: Option<OnEnd>,
    pub ending: Ending,
    pub run_context: Arc<RunContext>,
    /// Notices that the user sees when the run starts.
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
            command_tools,
            background,
            mut instructions,
            notices,
            follow_up,
            on_end,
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
        let mut tools: Vec<_> = built_in.chain(command_tools.into_iter().map(Arc::new)).filter(|_| is_agent).collect();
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
            git: None,
            session: if is_agent { session } else { SessionKind::Single },
            with_history: is_agent,
            mode: None,
            minimum_mode: approval,
            is_planning: false,
            is_unprompted: false,
            steers: false,
            shown_files: Vec::new(),
            quoted_files: Vec::new(),
            ending,
            run_context,
            notices,
            follow_up,
            on_end,
            instructions: instructions.into(),
            background: background.into_iter().map(unstored).collect(),
        };
        spec.check_fit().map(|()| spec)
    }

    /// Masks the secrets in all the text that the run starts with.
    pub(crate) async fn masked(mut self) -> Self {
        let is_small = self.fixed_size() + size::of_blocks(&self.message.content) <= SMALL_BYTES;
        let mask = move || {
            let filter = self.run_context.filter();
            [&mut self.prompt, &mut self.system].into_iter().for_each(|text| filter.mask_in_place(text));
            filter.mask_blocks(&mut self.message.content);
            self.background.iter_mut().for_each(|entry| filter.mask_entry(&mut Arc::make_mut(entry).body));
            self
        };
        if is_small { mask() } else { blocking(mask).await }
    }

    /// Returns the tools that each request lists, as they are sent.
    pub(super) fn tool_specs(&self) -> Vec<ToolSpec> {
        self.listed_tools().iter().map(|tool| tool.masked_spec(self.run_context.filter())).collect()
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(|instruction| instruction.needs.is_none_or(|name| self.has_tool(name)))
    }

    /// Returns the tools that each request lists.
    pub fn listed_tools(&self) -> &[Arc<Tool>] {
        &self.tools[..self.tools.len() - self.deferred.tools().len()]
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name() == name)
    }

    pub(super) fn instruction_room(&self) -> usize {
        self.room() / 2
    }

    /// Returns the instructions to send before the prompt, without those that the model already has.
    pub(super) fn new_instructions(&self, view: &View, environment: &[Instruction]) -> NewInstructions {
        let touched = self.run_context.instructions_for_files(self.shown_files.iter().map(|(path, _)| path));
        let mut earlier = view.instruction_headings();
        for current in self.instructions.iter().chain(&touched) {
            earlier.remove(current.heading.as_str());
        }
        let removed = (self.run_context.agent.features.removed_instructions)(&self.run_context, earlier);
        let mut withdrawals: Vec<_> = removed.into_iter().map(Instruction::withdrawal).collect();
        let calls_model = !matches!(self.ending, Ending::Call { .. });
        withdrawals.extend((!self.is_planning && calls_model).then(|| plan_mode::ending(view)).flatten());
        let instructions = withdrawals.iter().chain(environment).chain(self.instructions()).chain(&touched);
        NewInstructions::of(instructions, view, self.instruction_room(), self.run_context.filter())
    }

    /// Returns the start of the prompt, followed by the label of its first attachment.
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
