//! `find`: the files whose names match a glob.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;

use crate::listing::{Listing, search};

const FILES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Glob, e.g. *.rs (at any depth) or src/**/*test*
    pattern: String,
}

pub fn tool() -> Tool {
    Tool::new("find", "List the files that match a glob and that git does not ignore.", plan)
}

fn plan(Arguments { pattern }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let (root, title) = (scope.workspace().place("."), format!("find {pattern}"));
    let search = search(&scope, root.clone(), Some(pattern), FILES);
    let work = async move {
        let found = scope.workspace().find(search).await?;
        let listing = Listing {
            more: found.more,
            withheld: found.withheld,
            when_empty: "No files match.",
            when_cut: "For the rest, narrow the pattern.",
        };
        Ok(listing.render(found.items.into_iter().map(|(path, ())| path), scope.output_limit))
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &root))
}
