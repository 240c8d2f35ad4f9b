//! `find`: the files whose names match a glob.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;

use crate::listing::{Listing, item_limit, search};
use crate::paths;

const FILES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Glob, e.g. *.rs (at any depth) or src/**/*test*
    pattern: String,
    /// Folder to search
    path: Option<String>,
    #[schemars(extend("unlisted" = true))]
    limit: Option<usize>,
}

pub fn tool() -> Tool {
    Tool::new("find", "Find files that git does not ignore, by name.", plan)
}

fn plan(Arguments { pattern, path, limit }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let folder = paths::place(path.as_deref().unwrap_or("."), &context)?;
    let title = path.map_or_else(|| format!("find {pattern}"), |_| format!("find {pattern} in {folder}"));
    let search = search(&context, folder.clone(), Some(pattern), item_limit(limit, FILES));
    let work = async move {
        let found = context.workspace().find(search).await?;
        let listing = Listing {
            more: found.more,
            withheld: found.withheld,
            when_empty: "No files match.",
            when_cut: "For the rest, narrow the pattern.",
        };
        Ok(listing.render(found.items.into_iter().map(|(path, ())| path), context.output_limit))
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &folder))
}
