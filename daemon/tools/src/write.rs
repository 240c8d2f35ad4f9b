//! `write`: creates a file, or replaces the whole of one.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_changes::text::{Document, check_placeholders, strip_line_numbers};
use vantage_protocol::RunResult;
use vantage_secrets::Restorer;

use crate::{Revision, paths, plan_file_change};

/// A file with one of these extensions cannot start with a code fence.
const SOURCE_EXTENSIONS: &str =
    "c cc cpp cs css go h hpp html java js json jsx kt lua mjs php py rb rs sh sql swift toml ts tsx yaml yml";

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

struct Write {
    path: PathBuf,
    content: String,
}

pub fn tool() -> Tool {
    Tool::new("write", "Create a file and its folders, or replace a file that you have read in full.", plan)
}

/// Returns the bytes of a file whose whole text becomes `content`. An existing file keeps its line endings and byte
/// order mark.
pub fn whole_file(path: &Path, current: Option<&[u8]>, content: &str) -> Result<Vec<u8>, ToolError> {
    let current = current.unwrap_or_default();
    let document = Document::new(current);
    let old = document.text();
    if is_source_file(path) && is_fenced(content) && !is_fenced(old) {
        return Err(ToolError("the content is inside a Markdown code fence. Send it again without the fence".into()));
    }
    let (_, content) = strip_line_numbers(path, old, old, content)?;
    check_placeholders(old, &content)?;
    if current.is_empty() {
        return Ok(content.into_owned().into());
    }
    Ok(document.splice(0..old.len(), content.trim_start_matches('\u{feff}')))
}

fn is_source_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.split(' ').any(|listed| extension == listed)
}

fn is_fenced(text: &str) -> bool {
    text.trim_start().starts_with("```") && text.trim_end().ends_with("\n```")
}

fn plan(Arguments { path, content }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = paths::file(&path, &context)?;
    Ok(plan_file_change("write", place.clone(), Write { path: place.real, content }, context))
}

impl Revision for Write {
    fn texts_from_model(&self) -> Vec<&str> {
        vec![&self.content]
    }

    fn new_contents(
        &self,
        current: Option<&[u8]>,
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        Ok((whole_file(&self.path, current, &secrets.restore(&self.content)?)?, None))
    }

    fn overwrites(&self) -> bool {
        true
    }
}
