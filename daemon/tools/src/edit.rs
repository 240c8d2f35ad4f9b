//! `edit`: replaces one passage of a file.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_changes::text::replace;
use vantage_protocol::RunResult;

use crate::{Revision, revise};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// Copied from the file, without line numbers, and long enough to stand in it only once
    old_text: String,
    new_text: String,
}

struct Edit {
    old: String,
    new: String,
    /// A mismatch quotes the file, which a rule may forbid.
    may_quote: bool,
}

pub fn tool() -> Tool {
    Tool::new("edit", "Replace one passage of a file.", plan)
}

fn plan(Arguments { path, old_text, new_text }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let place = scope.workspace().place(path);
    let may_quote = !scope.around.gate.hides(&place.real);
    Ok(revise("edit", place, Edit { old: old_text, new: new_text, may_quote }, scope))
}

impl Revision for Edit {
    fn revise(&self, current: Option<&[u8]>) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let current = current
            .or(self.old.is_empty().then_some(b""))
            .ok_or_else(|| ToolError("the file does not exist".into()))?;
        match replace(current, &self.old, &self.new) {
            Ok(bytes) => Ok((bytes, None)),
            Err(mismatch) if self.may_quote => Err(mismatch.into()),
            Err(_) => Err(ToolError("the old text does not stand in the file exactly once".into())),
        }
    }
}
