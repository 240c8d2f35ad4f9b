//! `diagnostics`: the errors and warnings of the editor's language servers and linters.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::ToolQuery;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("diagnostics", "Get the editor's errors and warnings, of one file or of all.", plan)
}

fn plan(Arguments { path }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = context.workspace().place(path.as_deref().unwrap_or("."));
    let query = ToolQuery::AllDiagnostics { path: Some(place.real.clone()).filter(|path| !path.is_dir()) };
    let work = async move {
        let none = "The editor reports none. It knows only of files that a language server has looked at.";
        Ok(super::list(context.workspace().query(query).await.map_err(ToolError)?, none, &context))
    };
    Ok(Plan::new(format!("diagnostics {place}"), Effect::Read, work).touching("path", &place))
}
