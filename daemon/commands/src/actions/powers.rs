//! What of an action can run a command, widen a permission or send data elsewhere. A project needs trust for that.

use serde_json::json;
use vantage_agent::Definition;
use vantage_protocol::Action;

/// Each in words.
pub fn of(action: &Action) -> Vec<String> {
    let model = action.model.iter().map(|model| format!("uses the model {}", json!(model)));
    let commands = action.steps.iter().filter_map(|step| Some(format!("runs {}", json!(step.until.as_ref()?))));
    let tools =
        action.tools.iter().filter(|tools| tools.iter().any(|tool| !Definition::READING_TOOLS.contains(&&**tool)));
    let tools = tools.map(|tools| format!("offers the tools {}", json!(tools)));
    let unconfirmed = action.ignore_tool_confirm.then(|| "skips confirmations".into());
    model.chain(commands).chain(tools).chain(unconfirmed).collect()
}

/// Takes all away but the tools, which are cut down to the mode's own once those are known.
pub fn withhold(action: &mut Action) {
    (action.model, action.ignore_tool_confirm) = (None, false);
    action.steps.iter_mut().for_each(|step| step.until = None);
}
