//! The part of a chat action that holds for a whole conversation: its system prompt, model, temperature and tools.

use vantage_protocol::Action;

use crate::actions::instructions::system_instructions;

pub fn of(action: Action) -> Action {
    let system = system_instructions(&action).cloned().collect();
    let Action { name, model, temperature, tools, ignore_tool_confirm, .. } = action;
    let instructions = Some(Vec::new());
    Action { name, system, instructions, model, temperature, tools, ignore_tool_confirm, ..Action::default() }
}

pub fn is_any(action: &Action) -> bool {
    let is_tuned = action.model.is_some() || action.temperature.is_some() || action.tools.is_some();
    is_tuned || action.ignore_tool_confirm || system_instructions(action).next().is_some()
}

/// Fills in what `action` leaves open. Only an action's own prompts skip confirmations.
pub fn inherit(action: &mut Action, standing: Action) {
    if system_instructions(action).next().is_none() {
        action.system.extend(standing.system);
    }
    action.model = action.model.take().or(standing.model);
    action.temperature = action.temperature.or(standing.temperature);
    action.tools = action.tools.take().or(standing.tools);
}
