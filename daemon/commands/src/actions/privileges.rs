//! The options of an action that can run a command, widen a permission, spend money or send data elsewhere. In a project's
//! action, they work only once the project is trusted.

use serde_json::json;
use vantage_agent::Definition;
use vantage_protocol::Action;

/// A description of each privilege that the action uses.
pub fn describe(action: &Action) -> Vec<String> {
    let model = action.model.iter().map(|model| format!("uses the model {}", json!(model)));
    let commands = action.steps.iter().filter_map(|step| Some(format!("runs {}", json!(step.until.as_ref()?))));
    let prompts = (action.steps.len() > 1).then(|| format!("sends {} prompts in a row", action.steps.len()));
    let tools =
        action.tools.iter().filter(|tools| tools.iter().any(|tool| !Definition::READING_TOOLS.contains(&&**tool)));
    let tools = tools.map(|tools| format!("offers the tools {}", json!(tools)));
    let unconfirmed = action.ignore_tool_confirm.then(|| "skips confirmations".into());
    model.chain(prompts).chain(commands).chain(tools).chain(unconfirmed).collect()
}

/// Removes all privileges except the tools. Those are limited later, when the command's own tools are known.
pub fn remove(action: &mut Action) {
    (action.model, action.ignore_tool_confirm) = (None, false);
    action.steps.truncate(1);
    action.steps.iter_mut().for_each(|step| step.until = None);
}
