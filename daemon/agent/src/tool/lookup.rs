//! Finds the tool that a name stands for.
//!
//! `edit` and `apply_patch` are two forms of one ability. A command asks for `edit`, a model is shown the form that it
//! was trained on, and a run that has either form accepts calls of both.

use std::sync::Arc;

use vantage_config::EditTool;

use super::{Tool, aliases};
use crate::{RunContext, ToolContext};

const EDIT: &str = "edit";
const APPLY_PATCH: &str = "apply_patch";

impl RunContext {
    /// Returns the named tools that can work in this run, with `edit` in the form that the run's model prefers.
    pub(crate) fn tools_named(&self, names: &[String]) -> Vec<Arc<Tool>> {
        let prefers_patches = self.model.as_model().is_some_and(|model| model.edit_tool() == EditTool::ApplyPatch);
        let mut tools = Vec::<Arc<Tool>>::new();
        for name in names {
            let name = if name == EDIT && prefers_patches { APPLY_PATCH } else { name };
            let is_new = tools.iter().all(|tool| tool.name() != name);
            tools.extend(self.tool(name).filter(|tool| is_new && (tool.is_available)(self)).cloned());
        }
        tools
    }
}

impl ToolContext {
    /// Whether the run may call the tool with this name.
    pub fn offers(&self, name: &str) -> bool {
        let has = |name: &str| self.offered.iter().any(|tool| tool.name() == name);
        has(name) || ([EDIT, APPLY_PATCH].contains(&name) && (has(EDIT) || has(APPLY_PATCH)))
    }

    /// Finds the tool that a model means by `called`, which may be another agent's name for a built-in tool.
    pub(crate) fn find_tool(&self, called: &str) -> Option<&Arc<Tool>> {
        self.offered.iter().find(|tool| tool.name() == called).or_else(|| {
            let mut built_in = self.offered.iter().chain(&self.run_context.tools).filter(|tool| tool.is_built_in());
            built_in.find(|tool| aliases::names_tool(called, tool.name()) && self.offers(tool.name()))
        })
    }
}
