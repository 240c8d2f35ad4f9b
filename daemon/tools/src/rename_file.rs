//! `rename_file`: moves a file, and never over another.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    new_path: String,
}

pub fn tool() -> Tool {
    Tool::new("rename_file", "Rename or move a file.", plan)
}

fn plan(Arguments { path, new_path }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let (from, to) = (scope.workspace().entry(path), scope.workspace().entry(new_path));
    // Under another name, a file that may not be read could be.
    if scope.around.gate.hides_by_rule(&from.real) {
        return Err(ToolError(format!("{from} may not be read, and so may not be renamed.")));
    }
    let (source, target) = (from.clone(), to.clone());
    let work = async move {
        if !scope.around.settings.file_ops.create_dirs_on_rename
            && !target.real.parent().is_some_and(|folder| folder.is_dir())
        {
            return Err(ToolError(format!(
                "the folder of {target} does not exist, and `file_ops.create_dirs_on_rename` is off"
            )));
        }
        scope.around.changes().rename(scope.workspace(), &source, &target, &scope.author).await?;
        Ok(format!("Renamed {source} to {target}."))
    };
    Ok(Plan::new(format!("rename {from} to {to}"), Effect::Rename, work)
        .touching("path", &from)
        .touching("new_path", &to))
}
