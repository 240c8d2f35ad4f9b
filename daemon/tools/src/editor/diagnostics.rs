//! `diagnostics`: the errors and warnings of the editor's language servers and linters.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;
use vantage_protocol::ToolQuery;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("diagnostics", "Get the editor's errors and warnings, of one file or of all.", plan)
}

fn plan(Arguments { path }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let place = scope.workspace().place(path.as_deref().unwrap_or("."));
    let query = ToolQuery::AllDiagnostics { path: Some(place.real.clone()).filter(|path| !path.is_dir()) };
    let work = async move {
        let none = "The editor reports none. It knows only of files that a language server has looked at.";
        Ok(super::list(scope.workspace().query(query).await.map_err(ToolError)?, none, &scope))
    };
    Ok(Plan::new(format!("diagnostics {place}"), Effect::Read, work).touching("path", &place))
}
