//! What the model is told about its environment: the date, the system, git, and what needs the user's approval.
//!
//! These facts are not in the system prompt. A change is appended to the conversation, so the prompt cache stays valid.

use vantage_protocol::ApprovalMode;
use vantage_workspace::git::worktree::origin_of;
use vantage_workspace::{GitOverview, Uncommitted};

use super::RunSpec;
use crate::{Instruction, RunContext};

const LISTED_CHANGES: usize = 20;
const PATH_BYTES: usize = 200;
const IN_WORKTREE: &str = "The workspace is your own copy of the user's project. Change files only here. The files as you \
                           leave them are merged into the user's, so you need not commit.";

impl RunSpec {
    /// Only a model that can look at the workspace needs these facts. An outside agent finds them itself.
    pub fn needs_environment(&self) -> bool {
        self.has_tool("read") && self.run_context.model.agent().is_none()
    }

    pub(super) fn environment(&self, git: Option<&GitOverview>, mode: ApprovalMode) -> Vec<Instruction> {
        let plan_mode = self.is_planning.then(crate::plan_mode::instruction);
        if !self.needs_environment() {
            return plan_mode.into_iter().collect();
        }
        let sections = [
            ("Environment", Some(date_and_system(&self.run_context))),
            ("Git", git.map(|git| describe_git(git, &self.run_context))),
            ("Worktree", origin_of(self.run_context.workspace.root()).map(|_| IN_WORKTREE.into())),
            ("Approvals", self.describe_approvals(mode)),
        ];
        let instruction =
            |(heading, text): (&str, _)| Some(Instruction { heading: heading.into(), text: text?, needs: None });
        sections.into_iter().filter_map(instruction).chain(plan_mode).collect()
    }

    fn describe_approvals(&self, mode: ApprovalMode) -> Option<String> {
        let edits = ["edit", "write", "apply_patch"].iter().any(|name| self.has_tool(name)).then_some(match mode {
            ApprovalMode::Ask => "The approval mode is `ask`: the user approves each edit before it is made.",
            ApprovalMode::Edits => "The approval mode is `edits`: edits in the workspace are made without asking.",
            ApprovalMode::Auto => "The approval mode is `auto`: edits, fetches and other tools run without asking.",
        });
        let commands = self.has_tool("bash").then(|| self.describe_commands(mode));
        let sentences: Vec<&str> = edits.into_iter().chain(commands.as_deref()).collect();
        (!sentences.is_empty()).then(|| sentences.join("\n"))
    }

    fn describe_commands(&self, mode: ApprovalMode) -> String {
        if !self.run_context.has_sandbox() {
            return "Commands are not confined by a sandbox. The user approves each one that no rule allows, so join \
                    related steps into one command."
                .into();
        }
        let network = if self.run_context.settings.shell.network { "the network" } else { "no network" };
        let asking = match mode {
            ApprovalMode::Ask => "One that only reads runs without asking, and the user approves any other",
            ApprovalMode::Edits | ApprovalMode::Auto => "They run without asking",
        };
        format!(
            "Commands are confined by a sandbox. {asking}. They have {network}, and can write only in the workspace and \
             a private /tmp. .git and existing ignored files, other than build output, are read-only. For work that \
             needs more, such as a commit or an install, set `unconfined`, which asks the user."
        )
    }
}

fn date_and_system(run_context: &RunContext) -> String {
    let today = crate::run_context::local_time(&run_context.env).strftime("%A, %Y-%m-%d");
    format!("Today is {today}. The system is {} on {}.", std::env::consts::OS, std::env::consts::ARCH)
}

fn describe_git(git: &GitOverview, run_context: &RunContext) -> String {
    let head = git.branch.as_ref().map_or_else(|| "HEAD is detached.".into(), |name| format!("The branch is {name}."));
    let Some(changes) = &git.changes else { return head };
    let is_visible = |change: &&Uncommitted| !run_context.gate.hides(&run_context.workspace.root().join(&change.path));
    let mut changes = changes.iter();
    let mut lines: Vec<_> = changes.by_ref().filter(is_visible).take(LISTED_CHANGES).map(status_line).collect();
    if changes.len() > 0 {
        lines.push(format!("and {} more", changes.len()));
    }
    if lines.is_empty() {
        return format!("{head} Nothing was uncommitted when this was written.");
    }
    format!("{head} Uncommitted when this was written:\n{}", lines.join("\n"))
}

/// A file's name can hold a line break, which must not look like the start of another message.
fn status_line(Uncommitted { code, path }: &Uncommitted) -> String {
    let path = &path[..path.floor_char_boundary(PATH_BYTES)];
    if path.contains(char::is_control) { format!("{code} {path:?}") } else { format!("{code} {path}") }
}
