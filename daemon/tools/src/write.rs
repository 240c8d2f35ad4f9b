//! `write`: makes a file, or replaces all of one.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_changes::text::Document;
use vantage_protocol::RunResult;

use crate::{Revision, revise};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

struct Write(String);

pub fn tool() -> Tool {
    Tool::new("write", "Create a file, with its folders, or replace all of one.", plan)
}

fn plan(Arguments { path, content }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    if path.ends_with('/') || (path.starts_with("~/") && !scope.workspace().root().join("~").exists()) {
        return Err(ToolError("`path` must name a file, from the workspace or from /. `~` is not expanded.".into()));
    }
    Ok(revise("write", scope.workspace().place(path), Write(content), scope))
}

impl Revision for Write {
    const OVERWRITES: bool = true;

    /// A file that exists keeps its line endings and its byte order mark.
    fn revise(&self, current: Option<&[u8]>) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let Some(document) = current.filter(|bytes| !bytes.is_empty()).map(Document::new) else {
            return Ok((self.0.clone().into(), None));
        };
        Ok((document.splice(0..document.text().len(), self.0.trim_start_matches('\u{feff}')), None))
    }
}
