//! `grep`: the lines that match a regular expression.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;
use vantage_workspace::Query;

use crate::listing::{Listing, search};

const HITS: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Regex for one line. Start with (?i) to ignore case
    pattern: String,
    /// File or folder to search
    path: Option<String>,
    /// Only files like this, e.g. *.rs
    glob: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("grep", "Search the text of files that git does not ignore. Gives path:line:text.", plan)
}

fn plan(Arguments { pattern, path, glob }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let place = scope.workspace().place(path.as_deref().unwrap_or("."));
    let title = path.map_or_else(|| format!("grep {pattern}"), |_| format!("grep {pattern} in {place}"));
    let search = search(&scope, place.clone(), glob, HITS);
    let work = async move {
        let found = scope.workspace().grep(Query::new(&pattern)?, search).await?;
        let listing = Listing {
            more: found.more,
            withheld: found.withheld,
            when_empty: "No matches.",
            when_cut: "For the rest, narrow the pattern, path or glob.",
        };
        let lines = found.items.into_iter().map(|(path, hit)| format!("{path}:{}:{}", hit.line, hit.text));
        Ok(listing.render(lines, scope.output_limit))
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &place))
}
