//! `ls`: lists one folder.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_workspace::Child;

use crate::listing::{Listing, item_limit};
use crate::paths;

const CHILDREN: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: Option<String>,
    #[schemars(extend("unlisted" = true))]
    limit: Option<usize>,
}

pub fn tool() -> Tool {
    Tool::new("ls", "List a folder, by default the workspace. Folders end in /.", plan)
}

fn plan(Arguments { path, limit }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = paths::place(path.as_deref().unwrap_or("."), &context)?;
    let limit = item_limit(limit, CHILDREN);
    let folder = place.clone();
    let work = async move {
        let mut children = context.workspace().list(&folder).await?;
        children.retain(|child| !child.path.ends_with(".git"));
        let all = children.len();
        children.retain(|child| !context.run_context.gate.hides(&child.path));
        let listing = Listing {
            more: children.len() > limit,
            withheld: all - children.len(),
            when_empty: "The folder is empty.",
            when_cut: &format!("There are {} in all; use find with a pattern for the rest.", children.len()),
        };
        Ok(listing.render(children.iter().take(limit).map(name), context.output_limit))
    };
    Ok(Plan::new(format!("ls {place}"), Effect::Read, work).touching("path", &place))
}

fn name(child: &Child) -> String {
    format!("{}{}", child.path.file_name().unwrap_or_default().display(), if child.is_folder { "/" } else { "" })
}
