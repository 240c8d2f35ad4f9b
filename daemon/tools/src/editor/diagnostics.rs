//! `diagnostics`: the errors and warnings of the editor's language servers and linters.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Diagnostic, Location, ToolQuery};
use vantage_workspace::{Loading, Place};

use crate::paths;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("diagnostics", "Get the editor's errors and warnings, of one file or of all.", plan)
}

fn plan(Arguments { path }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = context.workspace().place(path.as_deref().unwrap_or("."));
    let title = format!("diagnostics {place}");
    let work = {
        let place = place.clone();
        async move { if place.real.is_dir() { of_open_files(&context).await } else { of_file(&place, &context).await } }
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &place))
}

async fn of_open_files(context: &ToolContext) -> Result<String, ToolError> {
    let query = ToolQuery::AllDiagnostics { path: None };
    let found = super::with_language_servers(context)?.query(query).await.map_err(ToolError)?;
    let none = "The editor reports none. It knows only of files that a language server has looked at. To check another \
                file, give its `path`.";
    Ok(super::list(found, none, context))
}

async fn of_file(place: &Place, context: &ToolContext) -> Result<String, ToolError> {
    let workspace = super::with_language_servers(context)?;
    if !place.real.is_file() && !workspace.is_modified(place) {
        return Err(paths::missing(place, context));
    }
    let Some(found) = workspace.diagnostics(place, true, Loading::Always).await.map_err(ToolError)? else {
        return Ok("The editor reports none, but it has no language server for this file.".into());
    };
    let locate = |Diagnostic { line, severity, message }| Location {
        path: place.real.clone(),
        line,
        text: message,
        kind: Some(severity),
    };
    Ok(super::list(found.into_iter().map(locate).collect(), "The editor reports none.", context))
}
