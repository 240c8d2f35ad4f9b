//! The settings of a chat action that later prompts inherit: its system prompt, model, temperature and tools.

use vantage_protocol::Action;

use super::instructions::system_instructions;

pub fn inheritable_part(action: Action) -> Action {
    let system = system_instructions(&action).cloned().collect();
    let Action { name, model, temperature, tools, ignore_tool_confirm, .. } = action;
    let instructions = Some(Vec::new());
    Action { name, system, instructions, model, temperature, tools, ignore_tool_confirm, ..Action::default() }
}

pub fn has_inheritable_part(action: &Action) -> bool {
    let has_settings = action.model.is_some() || action.temperature.is_some() || action.tools.is_some();
    has_settings || action.ignore_tool_confirm || system_instructions(action).next().is_some()
}

/// Fills in the settings that `action` does not have. `ignore_tool_confirm` is never passed to another action.
pub fn inherit(action: &mut Action, inherited: Action) {
    if system_instructions(action).next().is_none() {
        action.system.extend(inherited.system);
    }
    action.model = action.model.take().or(inherited.model);
    action.temperature = action.temperature.or(inherited.temperature);
    action.tools = action.tools.take().or(inherited.tools);
}
