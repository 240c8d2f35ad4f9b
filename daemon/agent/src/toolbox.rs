//! The tools that a run can be given, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use vantage_config::Settings;
use vantage_protocol::{ClientTool, ErrorCode, Problem};

use crate::Tool;

pub struct Toolbox {
    pub built_in: Vec<Arc<Tool>>,
    /// Builds the user's tools from their settings and from the tools that their client declares.
    pub user_tools: fn(&Settings, Vec<ClientTool>) -> Vec<Tool>,
}

impl Toolbox {
    pub fn built_in(&self, name: &str) -> Option<&Arc<Tool>> {
        self.built_in.iter().find(|tool| tool.name() == name)
    }

    /// Returns the built-in tools, followed by the user's tools and `more`. Fails if a name is invalid or used twice.
    pub(crate) fn for_run(
        &self,
        settings: &Settings,
        declared: Vec<ClientTool>,
        more: Vec<Tool>,
    ) -> Result<Vec<Arc<Tool>>, Problem> {
        let mut tools = self.built_in.clone();
        for tool in (self.user_tools)(settings, declared).into_iter().chain(more) {
            let name = tool.name();
            // Every provider accepts names of this form.
            let is_legal =
                (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            if !is_legal || tools.iter().any(|other| other.name() == name) {
                let detail =
                    format!("Bad tool name `{name}`. It must be new, and up to 64 letters, digits, `_` and `-`.");
                return Err(ErrorCode::InvalidSettings.because(detail));
            }
            tools.push(Arc::new(tool));
        }
        Ok(tools)
    }
}

/// Returns the names of each tool's arguments. Permission rules are validated against these names.
pub(crate) fn arguments(tools: &[Arc<Tool>]) -> BTreeMap<String, Vec<String>> {
    let names = |tool: &Tool| {
        tool.spec.parameters["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect()
    };
    tools.iter().map(|tool| (tool.name().into(), names(tool))).collect()
}
