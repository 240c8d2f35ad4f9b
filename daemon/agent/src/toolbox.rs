//! The tools that a run can be given, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use vantage_config::Settings;
use vantage_protocol::{ClientTool, Env, ErrorCode, Problem};

use crate::Tool;

pub struct Toolbox {
    pub built_in: Vec<Arc<Tool>>,
    /// Makes the user's own, from their settings and from what their client declares.
    pub own: fn(&Settings, Vec<ClientTool>) -> Vec<Tool>,
    /// Returns why commands cannot be confined in this environment, if they cannot.
    pub sandbox_obstacle: fn(&Env) -> Option<String>,
}

impl Toolbox {
    pub fn built_in(&self, name: &str) -> Option<&Arc<Tool>> {
        self.built_in.iter().find(|tool| tool.name() == name)
    }

    /// The user's come last.
    pub(crate) fn for_run(
        &self,
        settings: &Settings,
        declared: Vec<ClientTool>,
        more: Vec<Tool>,
    ) -> Result<Vec<Arc<Tool>>, Problem> {
        let mut tools = self.built_in.clone();
        for tool in (self.own)(settings, declared).into_iter().chain(more) {
            let name = tool.name();
            // What every provider takes.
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

/// The names of each tool's arguments, which rules are checked against.
pub(crate) fn arguments(tools: &[Arc<Tool>]) -> BTreeMap<String, Vec<String>> {
    let names = |tool: &Tool| {
        tool.spec.parameters["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect()
    };
    tools.iter().map(|tool| (tool.name().into(), names(tool))).collect()
}
