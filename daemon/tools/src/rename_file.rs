//! `rename_file`: moves a file. It never replaces another file.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_workspace::{Error, Place};

use crate::paths;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    new_path: String,
}

#[derive(Clone)]
pub struct Rename {
    pub from: Place,
    pub to: Place,
}

pub fn tool() -> Tool {
    Tool::new("rename_file", "Rename or move a file.", plan)
}

fn plan(Arguments { path, new_path }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let rename = Rename::new(&path, &new_path, &context)?;
    let Rename { from, to } = rename.clone();
    let work = async move {
        rename.check(&context)?;
        rename.perform(&context).await
    };
    let plan = Plan::new(format!("rename {from} to {to}"), Effect::Rename, work);
    Ok(plan.touching("path", &from).touching("new_path", &to))
}

impl Rename {
    pub fn new(path: &str, new_path: &str, context: &ToolContext) -> Result<Self, ToolError> {
        let from = paths::entry(path, context)?;
        // The rule that hides a file would not match its new name.
        if context.run_context.gate.hides_by_rule(&from.real) {
            return Err(ToolError(format!("{from} may not be read, and so may not be renamed.")));
        }
        Ok(Self { from, to: paths::destination(new_path, context)? })
    }

    /// Fails if the rename cannot work. It changes nothing.
    pub fn check(&self, context: &ToolContext) -> Result<(), ToolError> {
        let Self { from, to } = self;
        if from.real.symlink_metadata().is_err() {
            return Err(paths::missing(from, context));
        }
        if to.real != from.real && to.real.symlink_metadata().is_ok() {
            return Err(Error::Exists(to.to_string()).into());
        }
        let has_folder = to.real.parent().is_some_and(|folder| folder.is_dir());
        if !has_folder && !context.run_context.settings.file_ops.create_dirs_on_rename {
            let cause = format!("the folder of {to} does not exist, and `file_ops.create_dirs_on_rename` is off");
            return Err(ToolError(cause));
        }
        Ok(())
    }

    /// Returns the report for the model.
    pub async fn perform(&self, context: &ToolContext) -> Result<String, ToolError> {
        context.run_context.changes().rename(context.workspace(), &self.from, &self.to, &context.author).await?;
        Ok(format!("Renamed {} to {}.", self.from, self.to))
    }
}
