//! How a reviewer looks around. The usual tools see the working tree, which need not be the version under review, and
//! may stop to ask the user, who in a hook or in CI is not there.

use std::fmt::Write;
use std::sync::Arc;

use crate::comparison::Diff;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{ComparisonTarget, Side};
use vantage_workspace::{Error, git};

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
    Tool::new("read_version", "Reads any file as it is after the change.", move |Read { path, offset }, scope| {
        let diff = diff.clone();
        Ok(Plan::new(format!("read {path}"), Effect::Read, async move {
            let path = diff.relative(&path).map_err(ToolError)?;
            if !is_in_version(&diff, &path).await? {
                return Err(ToolError(format!("{path} is not a file of the version under review.")));
            }
            if is_hidden(&scope, &diff, &path) || !diff.holding_keys(Side::Right, &[&path]).await?.is_empty() {
                return Err(ToolError(format!("{path} may not be read.")));
            }
            let lines = diff.lines(&path, Side::Right).await.map_err(ToolError)?;
            let rows = lines.numbered().skip(offset.unwrap_or(1).saturating_sub(1));
            let rows = rows.map(|(number, line)| format!("{number}\t{line}"));
            Ok(page(rows, scope.output_limit, "There are no such lines.", "Read on with `offset`."))
        }))
    })
}

pub fn search(diff: Arc<Diff>) -> Tool {
    let description = "Finds the lines that hold a text, in all files as they are after the change.";
    Tool::new("search_version", description, move |Search { text }, scope| {
        let diff = diff.clone();
        Ok(Plan::new(format!("search for {text}"), Effect::Read, async move {
            let (version, prefix) = match &diff.comparison.target {
                ComparisonTarget::Commit { commit, .. } => (&**commit, format!("{commit}:")),
                ComparisonTarget::Worktree { .. } => ("--untracked", String::new()),
            };
            let grep = ["grep", "-zFIn", "--no-color", "--no-column", "--no-recurse-submodules", "-e", &text, version];
            let output = match git(diff.root(), grep).await {
                Err(Error::Git(cause)) if cause.is_empty() => Vec::new(),
                output => output?,
            };
            let output = String::from_utf8_lossy(&output);
            let mut paths: Vec<_> = hits(&output).filter_map(|(path, ..)| path.strip_prefix(&prefix)).collect();
            paths.dedup();
            let keys = diff.holding_keys(Side::Right, &paths).await?;
            let rows = hits(&output).filter_map(|(path, number, line)| {
                let path = path.strip_prefix(&prefix)?;
                (!keys.contains(path) && !is_hidden(&scope, &diff, path)).then(|| format!("{path}:{number}\t{line}"))
            });
            Ok(page(rows, scope.output_limit, "No line has that text.", "Search for a longer text."))
        }))
    })
}

/// A working tree also has what git ignores, and links that may lead there.
async fn is_in_version(diff: &Diff, path: &str) -> Result<bool, Error> {
    if matches!(diff.comparison.target, ComparisonTarget::Commit { .. }) {
        return Ok(true);
    }
    let listed = git(diff.root(), ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path]).await?;
    let file = diff.root().join(path);
    Ok(listed.split(|byte| *byte == 0).any(|name| name == path.as_bytes())
        && file.canonicalize().is_ok_and(|real| real == file))
}

/// Under any name that it has or had.
fn is_hidden(scope: &Scope, diff: &Diff, path: &str) -> bool {
    let (gate, place) = (&scope.around.gate, scope.workspace().place(path));
    let is_excluded = diff.files.iter().any(|file| file.path == path && file.excluded.is_some());
    is_excluded || gate.hides(&place.real) || gate.hides(&place.named)
}

/// Reads `git grep -z`, where a path may hold a line break.
fn hits(mut output: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    std::iter::from_fn(move || {
        let (path, rest) = output.split_once('\0')?;
        let (number, rest) = rest.split_once('\0')?;
        let line;
        (line, output) = rest.split_once('\n')?;
        Some((path, number, line))
    })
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
