//! The tools with which a reviewer reads and searches both versions, and looks at their history.
//!
//! The built-in tools would not do. They see the working tree, which may be another version. They may also ask for
//! approval, and in a git hook or in CI nobody can answer.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::Side;
use vantage_workspace::git::{self, Commit, Pattern, SearchHit};

use super::versions::Versions;

pub const READ: &str = "read_version";
const LINE_BYTES: usize = 500;
const LOG_COMMITS: usize = 15;
const BLAME_LINES: usize = 40;

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// Relative to the workspace.
    path: String,
    /// The line to start at, from 1.
    offset: Option<usize>,
    /// The most lines to read.
    limit: Option<usize>,
    /// `left` for the old version.
    side: Option<Side>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Exact text. Give this or `pattern`.
    text: Option<String>,
    /// A regular expression.
    pattern: Option<String>,
    /// Only in this file or folder.
    path: Option<String>,
    /// `left` for the old version.
    side: Option<Side>,
}

#[derive(Deserialize, JsonSchema)]
struct Log {
    /// Only the commits that changed this file or folder.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Blame {
    path: String,
    /// The first line, as numbered in the old version.
    line: usize,
    end_line: Option<usize>,
}

pub fn all(versions: &Arc<Versions>) -> Vec<Tool> {
    vec![read(versions.clone()), search(versions.clone()), log(versions.clone()), blame(versions.clone())]
}

fn read(versions: Arc<Versions>) -> Tool {
    let description = "Reads any file as it is after the change, or before it.";
    Tool::new(READ, description, move |Read { path, offset, limit, side }, context| {
        let versions = versions.clone();
        Ok(Plan::new(format!("read {path}"), Effect::Read, async move {
            let path = versions.path(&path).map_err(ToolError)?;
            let lines = versions.lines(&path, side.unwrap_or(Side::Right)).await.map_err(ToolError)?;
            let rows = lines.numbered().skip(offset.unwrap_or(1).saturating_sub(1)).take(limit.unwrap_or(usize::MAX));
            let mut page = Page::new(&context, "Read on with `offset`.");
            rows.take_while(|(number, line)| page.add(&format!("{number}\t{line}"))).for_each(drop);
            Ok(page.finish("That version has no such lines."))
        }))
    })
}

fn search(versions: Arc<Versions>) -> Tool {
    let description = "Finds the matching lines in all files, as they are after the change or before it.";
    Tool::new("search_version", description, move |Search { text, pattern, path, side }, context| {
        let versions = versions.clone();
        let title = format!("search for {}", pattern.as_ref().or(text.as_ref()).map_or("", String::as_str));
        Ok(Plan::new(title, Effect::Read, async move {
            let pattern = pattern.as_deref().filter(|pattern| !pattern.is_empty()).map(Pattern::Regex);
            let pattern = pattern.or(text.as_deref().map(Pattern::Exact));
            let pattern = pattern.ok_or_else(|| ToolError("Give `text` or `pattern`.".into()))?;
            let side = side.unwrap_or(Side::Right);
            let hits = versions.diff.search(pattern, side, folder(&versions, path)?.as_deref()).await?;
            let mut page = Page::new(&context, "Narrow the search.");
            let mut is_readable = HashMap::new();
            for SearchHit { path, line, text } in &hits {
                if !is_readable.contains_key(path) {
                    let current = versions.path(path).map_err(ToolError)?;
                    is_readable.insert(path, versions.lines_of_listed(&current, side).await.is_ok());
                }
                if is_readable[path] && !page.add(&format!("{path}:{line}\t{text}")) {
                    break;
                }
            }
            Ok(page.finish("No line matches."))
        }))
    })
}

fn log(versions: Arc<Versions>) -> Tool {
    Tool::new("log_version", "Shows the latest commit messages.", move |Log { path }, context| {
        let versions = versions.clone();
        Ok(Plan::new("git log".into(), Effect::Read, async move {
            let path = folder(&versions, path)?;
            if let Some(path) = path.as_deref().filter(|path| versions.is_hidden(path)) {
                return Err(ToolError(format!("{path} may not be read")));
            }
            let (root, tip) = &versions.history;
            let mut page = Page::new(&context, "Name a path.");
            for Commit { id, author, message } in git::log(root, tip, path.as_deref(), LOG_COMMITS).await? {
                format!("{id} {author}\n{message}\n ").lines().take_while(|line| page.add(line)).for_each(drop);
            }
            Ok(page.finish("There are no such commits."))
        }))
    })
}

fn blame(versions: Arc<Versions>) -> Tool {
    let description = "Shows which commit wrote each line of the old version.";
    Tool::new("blame_version", description, move |Blame { path, line, end_line }, context| {
        let versions = versions.clone();
        Ok(Plan::new(format!("git blame {path}"), Effect::Read, async move {
            let path = versions.path(&path).map_err(ToolError)?;
            let count = versions.lines(&path, Side::Left).await.map_err(ToolError)?.numbered().count();
            if !(1..=count).contains(&line) {
                return Err(ToolError(format!("The old version of {path} has {count} lines.")));
            }
            let old_path = versions.changed(&path).map_or(&path, |file| &file.old_path);
            let lines = line..=end_line.unwrap_or(line + BLAME_LINES).clamp(line, count);
            let blamed =
                git::blame(&versions.history.0, &versions.diff.comparison.base.commit, old_path, lines).await?;
            let mut page = Page::new(&context, "Ask for fewer lines.");
            let mut previous = String::new();
            for (Commit { id, author, message }, number, text) in blamed {
                if id != previous {
                    page.add(&format!("{id} {author}: {message}"));
                }
                page.add(&format!("{number}\t{text}"));
                previous = id;
            }
            Ok(page.finish("There are no such lines."))
        }))
    })
}

/// Returns `None` for the whole repository.
fn folder(versions: &Versions, path: Option<String>) -> Result<Option<String>, ToolError> {
    let path = path.filter(|path| !matches!(path.as_str(), "" | "." | "./"));
    path.map(|path| versions.diff.relative(&path)).transpose().map_err(ToolError)
}

/// The rows of a result, up to the size that the model has room for.
struct Page<'a> {
    context: &'a ToolContext,
    text: String,
    if_more: &'static str,
    is_full: bool,
}

impl<'a> Page<'a> {
    fn new(context: &'a ToolContext, if_more: &'static str) -> Self {
        Self { context, text: String::new(), if_more, is_full: false }
    }

    /// Returns false if the row does not fit.
    fn add(&mut self, row: &str) -> bool {
        // Half of a secret would not be recognised.
        let row = if row.len() > LINE_BYTES { self.context.run_context.filter().mask(row) } else { row.into() };
        let row = row[..row.floor_char_boundary(LINE_BYTES)].trim_end();
        self.is_full |= self.text.len() + row.len() > self.context.output_limit;
        if !self.is_full {
            let _ = writeln!(self.text, "{row}");
        }
        !self.is_full
    }

    fn finish(self, if_none: &str) -> String {
        match self.is_full {
            true => format!("{}[There is more. {}]", self.text, self.if_more),
            false if self.text.is_empty() => if_none.into(),
            false => self.text,
        }
    }
}
