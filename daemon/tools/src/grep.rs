//! `grep`: the lines that match a regular expression.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_workspace::{Hit, Line, Query};

use crate::listing::{Listing, item_limit, search};
use crate::paths;

const MATCHES: usize = 100;
const FILES: usize = 500;
const MAX_CONTEXT_LINES: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Regex, within one line
    pattern: String,
    /// File or folder
    path: Option<String>,
    /// e.g. *.rs
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// Lines around each match
    context: Option<usize>,
    files_only: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    before: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    after: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    literal: Option<bool>,
    #[schemars(extend("unlisted" = true))]
    limit: Option<usize>,
}

pub fn tool() -> Tool {
    Tool::new("grep", "Search the files that git does not ignore. Gives path:line:text.", plan)
}

fn plan(arguments: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let Arguments {
        pattern,
        path,
        glob,
        ignore_case,
        context: context_lines,
        files_only,
        before,
        after,
        literal,
        limit,
    } = arguments;
    let place = paths::place(path.as_deref().unwrap_or("."), &context)?;
    let title = path.map_or_else(|| format!("grep {pattern}"), |_| format!("grep {pattern} in {place}"));
    let files_only = files_only == Some(true);
    let lines =
        |side: Option<usize>| side.or(context_lines).filter(|_| !files_only).unwrap_or(0).min(MAX_CONTEXT_LINES);
    let query = Query {
        pattern,
        ignore_case: ignore_case == Some(true),
        literal: literal == Some(true),
        before: lines(before),
        after: lines(after),
        first_only: files_only,
    };
    let when_empty = match !query.literal && query.pattern.contains(r"\|") {
        true => r"No matches. In this pattern, \| matches a literal |. For alternatives, write | alone.",
        false => "No matches.",
    };
    let has_context = query.before + query.after > 0;
    let search = search(&context, place.clone(), glob, item_limit(limit, if files_only { FILES } else { MATCHES }));
    let work = async move {
        let found = context.workspace().grep(query, search).await?;
        let listing = Listing {
            more: found.more,
            withheld: found.withheld,
            when_empty,
            when_cut: "For the rest, narrow the pattern, path or glob.",
        };
        let lines = match files_only {
            true => found.items.into_iter().map(|(path, _)| path).collect(),
            false => lines_of(&found.items, has_context),
        };
        Ok(listing.render(lines.into_iter(), context.output_limit))
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &place))
}

/// Formats hits as grep does: `path:line:text` for a match, `path-line-text` for context, and `--` at each gap.
fn lines_of(hits: &[(String, Hit)], has_context: bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut expected = None;
    for (path, Hit { before, line, after }) in hits {
        let marked =
            before.iter().map(|line| ('-', line)).chain([(':', line)]).chain(after.iter().map(|line| ('-', line)));
        for (mark, Line { number, text }) in marked {
            if has_context && expected.is_some_and(|expected| expected != (path, *number)) {
                lines.push("--".into());
            }
            lines.push(format!("{path}{mark}{number}{mark}{text}"));
            expected = Some((path, number + 1));
        }
    }
    lines
}
