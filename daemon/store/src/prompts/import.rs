//! Imports vantage.nvim's prompt history, which has one JSON object on each line, oldest first.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use vantage_protocol::{ErrorCode, HistoryImported, PastPrompt, Problem, parse};

use crate::Store;

const SIZE_LIMIT: u64 = 128 << 20;
const MAX_ERRORS_LISTED: usize = 5;
/// Timestamps from this value up are in milliseconds. It means the year 5138 in seconds, and 1973 in milliseconds.
const MILLISECONDS_FROM: f64 = 1e11;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    kind: Option<String>,
    text: String,
    timestamp: Value,
    workspace_root: PathBuf,
    file_path: Option<String>,
    submitted: Option<bool>,
}

impl Store {
    /// Adds the prompts in `file` whose text passes `admits`, which may also change the text. Invalid lines are skipped
    /// and listed in the summary.
    pub async fn import_prompts(
        &self,
        file: &Path,
        limit: u32,
        admits: impl Fn(&mut String) -> bool,
    ) -> Result<HistoryImported, Problem> {
        let text = read(file).await?;
        let mut prompts = Vec::new();
        let mut errors = String::new();
        let mut unreadable = 0;
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            match prompt(line) {
                Ok(prompt) => prompts.push(prompt),
                Err(cause) => {
                    unreadable += 1;
                    if unreadable <= MAX_ERRORS_LISTED {
                        errors += &format!("\n  line {}: {cause}", index + 1);
                    }
                }
            }
        }
        if prompts.is_empty() && unreadable > 0 {
            return Err(import_error(file, format!("no line is a JSON object with a prompt.{errors}")));
        }
        let found = prompts.len() as u64;
        prompts.retain_mut(|prompt| admits(&mut prompt.text));
        let imported = self.add_prompts(&prompts, limit).await?;
        let left_out = found - imported;
        let mut summary = format!("Imported {imported} prompt(s) from {}.", file.display());
        if left_out > 0 {
            summary += &format!(" Left out {left_out}: repeats, or past history.limit ({limit}) or max_entry_bytes.");
        }
        if unreadable > 0 {
            summary += &format!(" Skipped {unreadable} unreadable line(s):{errors}");
        }
        Ok(HistoryImported { imported, left_out, unreadable: unreadable as u64, summary })
    }
}

async fn read(file: &Path) -> Result<String, Problem> {
    if file.is_relative() {
        return Err(import_error(file, "give its absolute path."));
    }
    let found =
        tokio::fs::metadata(file).await.map_err(|error| import_error(file, format!("{error}. Name the file.")))?;
    if !found.is_file() {
        return Err(import_error(file, "it is not a regular file."));
    }
    if found.len() > SIZE_LIMIT {
        return Err(import_error(file, format!("it is over {} MiB. Import its last lines.", SIZE_LIMIT >> 20)));
    }
    let bytes = tokio::fs::read(file).await.map_err(|error| import_error(file, error))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn prompt(line: &str) -> Result<PastPrompt, String> {
    let json: Value = serde_json::from_str(line).map_err(|error| format!("not JSON at column {}", error.column()))?;
    let Line { kind, text, timestamp, workspace_root, file_path, submitted } = parse(json)?;
    if workspace_root.is_relative() {
        return Err("`workspaceRoot` is not an absolute path".into());
    }
    Ok(PastPrompt {
        kind: kind.unwrap_or_else(|| "prompt".into()),
        text,
        timestamp: seconds(&timestamp).ok_or("`timestamp` is neither Unix time nor an RFC 3339 time")?,
        workspace: workspace_root.canonicalize().unwrap_or(workspace_root),
        path: file_path,
        submitted: submitted.unwrap_or(true),
    })
}

fn seconds(timestamp: &Value) -> Option<i64> {
    match timestamp.as_f64() {
        Some(number) => Some(if number < MILLISECONDS_FROM { number } else { number / 1000.0 } as i64),
        None => timestamp.as_str()?.parse().ok().map(Timestamp::as_second),
    }
}

fn import_error(file: &Path, cause: impl Display) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot import {}: {cause}", file.display()))
}
