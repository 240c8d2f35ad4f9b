//! `show_locations`: a quickfix list for the user.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Location, ToolQuery};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    title: String,
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    path: String,
    line: usize,
    text: String,
    /// error, warning, info or note
    kind: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("show_locations", "Give the user a list of places to step through in their editor.", plan)
}

fn plan(Arguments { title, items }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    Ok(Plan::new(format!("show {title}"), Effect::Read, async move {
        let locate = |Item { path, line, text, kind }| match context.workspace().place(path) {
            place if place.real.is_file() || context.workspace().is_modified(&place) => {
                Ok(Location { path: place.real, line, text, kind })
            }
            place => Err(ToolError(format!("{place} is not a file"))),
        };
        let items: Vec<_> = items.into_iter().map(locate).collect::<Result<_, _>>()?;
        let count = items.len();
        context.workspace().query::<bool>(ToolQuery::ShowLocations { title, items }).await.map_err(ToolError)?;
        Ok(format!("{count} place(s) are in the user's quickfix list."))
    }))
}
