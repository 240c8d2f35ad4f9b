//! Applies a language server's rename through the edit path. No file changes until the gate has allowed every file.

use serde_json::Map;
use vantage_agent::{ToolContext, ToolError};
use vantage_changes::text::Document;
use vantage_protocol::{FileEdits, RunResult, TextEdit};
use vantage_secrets::Restorer;

use crate::{Revision, plan_file_change};

struct Edits(Vec<TextEdit>);

pub async fn apply(files: Vec<FileEdits>, context: &ToolContext) -> Result<String, ToolError> {
    let mut allowed = Vec::new();
    for FileEdits { path, mut edits } in files {
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.start));
        allowed.push(
            context
                .permit(
                    "edit",
                    &Map::new(),
                    plan_file_change("edit", context.workspace().place(path), Edits(edits), context.clone()),
                )
                .await?,
        );
    }
    let mut reports = Vec::new();
    for work in allowed {
        reports.push(
            work.await.map_err(|error| {
                ToolError(format!("{}. The rename is incomplete.\n{}", error.0, reports.join("\n")))
            })?,
        );
    }
    Ok(if reports.is_empty() { "The language server has nothing to rename there.".into() } else { reports.join("\n") })
}

impl Revision for Edits {
    fn texts_from_model(&self) -> Vec<&str> {
        Vec::new()
    }

    fn new_contents(
        &self,
        current: Option<&[u8]>,
        _: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let document = Document::new(current.unwrap_or_default());
        let offset = |[line, column]: [usize; 2]| document.span(line.saturating_sub(1)..line).start + column;
        let mut text = document.text().to_owned();
        for TextEdit { start, end, old, new } in &self.0 {
            let range = offset(*start)..offset(*end);
            if text.get(range.clone()) != Some(old) {
                return Err(ToolError("the file has changed since the language server saw it".into()));
            }
            text.replace_range(range, new);
        }
        Ok((document.splice(0..document.text().len(), &text), None))
    }
}
