//! The tools with which a reviewer reads and searches the version under review.
//!
//! The built-in tools would not do. They see the working tree, which may be another version. They may also ask for
//! approval, and in a git hook or in CI nobody can answer.

use std::fmt::Write;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::Side;
use vantage_workspace::git::{Diff, SearchHit};

use crate::location::Lines;

const LINE_BYTES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Relative to the workspace.
    path: String,
    /// The line to start at, from 1.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Exact text, not a pattern.
    text: String,
}

pub fn read(diff: Arc<Diff>) -> Tool {
    Tool::new("read_version", "Reads any file as it is after the change.", move |Read { path, offset }, context| {
        let diff = diff.clone();
        Ok(Plan::new(format!("read {path}"), Effect::Read, async move {
            let path = diff.relative(&path).map_err(ToolError)?;
            if !diff.target_includes(&path).await? {
                return Err(ToolError(format!("{path} is not a file of the version under review.")));
            }
            if is_hidden(&context, &diff, &path)
                || !diff.paths_with_private_keys(Side::Right, &[&path]).await?.is_empty()
            {
                return Err(ToolError(format!("{path} may not be read.")));
            }
            let lines = Lines::new(&diff.text(&path, Side::Right).await.map_err(ToolError)?);
            let rows = lines.numbered().skip(offset.unwrap_or(1).saturating_sub(1));
            let rows = rows.map(|(number, line)| format!("{number}\t{line}"));
            Ok(page(rows, context.output_limit, "There are no such lines.", "Read on with `offset`."))
        }))
    })
}

pub fn search(diff: Arc<Diff>) -> Tool {
    let description = "Finds the lines that hold a text, in all files as they are after the change.";
    Tool::new("search_version", description, move |Search { text }, context| {
        let diff = diff.clone();
        Ok(Plan::new(format!("search for {text}"), Effect::Read, async move {
            let hits = diff.search_target(&text).await?;
            let mut paths: Vec<&str> = hits.iter().map(|hit| &*hit.path).collect();
            paths.dedup();
            let with_keys = diff.paths_with_private_keys(Side::Right, &paths).await?;
            let shown =
                hits.iter().filter(|hit| !with_keys.contains(&hit.path) && !is_hidden(&context, &diff, &hit.path));
            let rows = shown.map(|SearchHit { path, line, text }| format!("{path}:{line}\t{text}"));
            Ok(page(rows, context.output_limit, "No line has that text.", "Search for a longer text."))
        }))
    })
}

/// Whether the model may not see the file, under its current or its former name.
fn is_hidden(context: &ToolContext, diff: &Diff, path: &str) -> bool {
    let gate = &context.run_context.gate;
    let place = context.workspace().place(path);
    let is_excluded = diff.files.iter().any(|file| file.path == path && file.excluded.is_some());
    is_excluded || gate.hides(&place.real) || gate.hides(&place.named)
}

fn page(rows: impl Iterator<Item = String>, limit: usize, if_none: &str, if_more: &str) -> String {
    let mut page = String::new();
    for row in rows {
        let row = row[..row.floor_char_boundary(LINE_BYTES)].trim_end();
        if page.len() + row.len() > limit {
            return format!("{page}[There is more. {if_more}]");
        }
        let _ = writeln!(page, "{row}");
    }
    if page.is_empty() { if_none.into() } else { page }
}
