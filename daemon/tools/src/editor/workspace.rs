//! `workspace`: the files that the user has open.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Location, OpenBuffer, ToolQuery};

#[derive(Deserialize, JsonSchema)]
struct Arguments {}

pub fn tool() -> Tool {
    Tool::new(
        "workspace",
        "List the files open in the user's editor, and what is on screen.",
        |Arguments {}, context| Ok(Plan::new("workspace".into(), Effect::Read, list_buffers(context))),
    )
}

async fn list_buffers(context: ToolContext) -> Result<String, ToolError> {
    let buffers: Vec<OpenBuffer> = context.workspace().query(ToolQuery::Workspace {}).await.map_err(ToolError)?;
    let describe = |OpenBuffer { path, modified, view }| {
        let shown = view.map_or_else(
            || "in the background".into(),
            |[first, _, last]| format!("the cursor; lines {first}-{last} are on screen"),
        );
        Location {
            path,
            line: view.map_or(1, |[_, cursor, _]| cursor),
            text: shown,
            kind: modified.then(|| "unsaved".into()),
        }
    };
    Ok(super::list(buffers.into_iter().map(describe).collect(), "No file is open.", &context))
}
