//! Patches with the line numbers of both sides on each line, because a model cannot count lines from a hunk's header.

use std::collections::HashMap;

use vantage_protocol::Problem;

use super::diff::{comparison_error, diff_arguments};
use super::{ChangedFile, Diff, git};

const PATCH_OPTIONS: [&str; 4] = ["--patch", "--no-ext-diff", "--no-textconv", "--no-color"];
/// A diff with more changed lines is not held in memory as a whole.
const MAX_LINES_IN_MEMORY: usize = 500_000;

impl Diff {
    pub async fn numbered_patch(&self, file: &ChangedFile) -> Result<String, Problem> {
        // A file on one side may be a folder on the other. The filter keeps that folder's files out.
        let filter = format!("--diff-filter={}", file.status);
        let options = [&PATCH_OPTIONS[..], &["--text", &filter]].concat();
        let arguments = diff_arguments(&self.comparison, &options, &[&file.path, &file.old_path]);
        let patch = git(self.root(), arguments).await.map_err(comparison_error)?;
        Ok(add_line_numbers(&String::from_utf8_lossy(&patch)))
    }

    /// The patches of most files, by path. It runs git once, since each run reads the whole index.
    ///
    /// Renamed files, large files and names that git quotes are left out. Use `numbered_patch` for those.
    pub async fn numbered_patches(&self) -> Result<HashMap<&str, String>, Problem> {
        if self.files.iter().map(|file| file.added + file.removed).sum::<usize>() > MAX_LINES_IN_MEMORY {
            return Ok(HashMap::new());
        }
        // With the files as arguments, git would compare each name with every name in the index.
        let options = [&PATCH_OPTIONS[..], &["--diff-filter=AMD"]].concat();
        let arguments = diff_arguments(&self.comparison, &options, &[]);
        let output = git(self.root(), [&["-c", "core.bigFileThreshold=1m"], &arguments[..]].concat()).await;
        let output = format!("\n{}", String::from_utf8_lossy(&output.map_err(comparison_error)?));
        // A line of a file cannot be mistaken for a header, since it has a mark in front.
        let patches: HashMap<_, _> = output.split("\ndiff --git ").filter_map(|patch| patch.split_once('\n')).collect();
        let shown = self.files.iter().filter(|file| file.excluded.is_none());
        let found = shown.filter_map(|ChangedFile { path, .. }| {
            let patch = add_line_numbers(patches.get(&*format!("a/{path} b/{path}"))?);
            (!patch.is_empty()).then_some((&**path, patch))
        });
        Ok(found.collect())
    }
}

fn add_line_numbers(patch: &str) -> String {
    let mut text = String::new();
    let mut next_numbers = [0, 0];
    for line in patch.lines().skip_while(|line| !line.starts_with("@@")) {
        if let Some(header) = line.strip_prefix("@@ -") {
            let start =
                |range: &str| range.split([',', ' ']).next().and_then(|line| line.parse().ok()).unwrap_or(0usize);
            next_numbers = [start(header), header.split_once('+').map_or(0, |(_, range)| start(range))];
        } else {
            for (number, mark) in next_numbers.iter_mut().zip(['-', '+']) {
                if line.is_empty() || line.starts_with([' ', mark]) {
                    text.push_str(&number.to_string());
                    *number += 1;
                }
                text.push('\t');
            }
        }
        text.extend([line, "\n"]);
    }
    text
}
