//! Patches with the line numbers of both sides on each line, because a model cannot count lines from a hunk's header.

use std::collections::HashMap;
use std::fmt::{self, Write};

use vantage_protocol::{Problem, Side};

use super::diff::{comparison_error, diff_arguments};
use super::{ChangedFile, Diff, git};

const PATCH_OPTIONS: [&str; 4] = ["--patch", "--no-ext-diff", "--no-textconv", "--no-color"];
/// A diff with more changed lines is not held in memory as a whole.
const MAX_LINES_IN_MEMORY: usize = 500_000;

/// Changed lines, with three unchanged lines on each side.
pub struct Hunk {
    /// The line that starts with `@@`.
    pub header: String,
    pub lines: Vec<PatchLine>,
}

/// A line of a patch. An added line has no left number, and a removed line has no right number.
#[derive(Debug, Clone, PartialEq)]
pub struct PatchLine {
    pub left: Option<usize>,
    pub right: Option<usize>,
    /// The text, without its `+` or `-`.
    pub text: String,
}

impl PatchLine {
    pub fn number(&self, side: Side) -> Option<usize> {
        if side == Side::Left { self.left } else { self.right }
    }

    pub fn is_changed(&self) -> bool {
        self.left.is_some() != self.right.is_some()
    }

    /// A line with no number is git's remark that a file lacks its last line break.
    pub fn mark(&self) -> char {
        match (self.left, self.right) {
            (Some(_), Some(_)) => ' ',
            (Some(_), None) => '-',
            (None, Some(_)) => '+',
            (None, None) => '\\',
        }
    }
}

impl fmt::Display for PatchLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for number in [self.left, self.right] {
            number.map_or(Ok(()), |number| write!(f, "{number}"))?;
            f.write_char('\t')?;
        }
        write!(f, "{}{}", self.mark(), self.text)
    }
}

impl Diff {
    pub async fn numbered_patch(&self, file: &ChangedFile) -> Result<String, Problem> {
        let mut text = String::new();
        for Hunk { header, lines } in self.hunks(file).await? {
            let _ = writeln!(text, "{header}");
            for line in lines {
                let _ = writeln!(text, "{line}");
            }
        }
        Ok(text)
    }

    pub async fn hunks(&self, file: &ChangedFile) -> Result<Vec<Hunk>, Problem> {
        // Git gives two patches for a file that has changed its type.
        if self.is_unknown_to_git(file) || file.status == 'T' {
            return Ok(parse_hunks(&self.own_patch(file).await.map_err(comparison_error)?));
        }
        // A file on one side may be a folder on the other. The filter keeps that folder's files out.
        let filter = format!("--diff-filter={}", file.status);
        let options = [&PATCH_OPTIONS[..], &["--text", &filter]].concat();
        let arguments = diff_arguments(&self.comparison, &options, &[&file.path, &file.old_path]);
        let patch = git(self.root(), arguments).await.map_err(comparison_error)?;
        Ok(parse_hunks(&String::from_utf8_lossy(&patch)))
    }

    /// The hunks of most files, by path. It runs git once, since each run reads the whole index.
    ///
    /// Renamed, untracked, unsaved and large files are left out, and so are names that git quotes. Use `hunks` for those.
    pub async fn hunks_of_most_files(&self) -> Result<HashMap<String, Vec<Hunk>>, Problem> {
        if self.files.iter().map(|file| file.added + file.removed).sum::<usize>() > MAX_LINES_IN_MEMORY {
            return Ok(HashMap::new());
        }
        // With the files as arguments, git would compare each name with every name in the index.
        let options = [&PATCH_OPTIONS[..], &["--diff-filter=AMD"]].concat();
        let arguments = diff_arguments(&self.comparison, &options, &[]);
        let output = git(self.root(), [&["-c", "core.bigFileThreshold=1m"], &arguments[..]].concat()).await;
        let output = output.map_err(comparison_error)?;
        let shown = self.files.iter().filter(|file| file.excluded.is_none() && !self.is_unknown_to_git(file));
        let paths: Vec<String> = shown.map(|file| file.path.clone()).collect();
        let parse = move || {
            let output = format!("\n{}", String::from_utf8_lossy(&output));
            // A line of a file cannot be mistaken for a header, since it has a mark in front.
            let patches: HashMap<_, _> =
                output.split("\ndiff --git ").filter_map(|patch| patch.split_once('\n')).collect();
            let found = paths.into_iter().filter_map(|path| {
                let hunks = parse_hunks(patches.get(&*format!("a/{path} b/{path}"))?);
                (!hunks.is_empty()).then_some((path, hunks))
            });
            found.collect()
        };
        Ok(crate::blocking(parse).await)
    }
}

fn parse_hunks(patch: &str) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut next_numbers = [0, 0];
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("@@ -") {
            let start =
                |range: &str| range.split([',', ' ']).next().and_then(|line| line.parse().ok()).unwrap_or(0usize);
            next_numbers = [start(header), header.split_once('+').map_or(0, |(_, range)| start(range))];
            hunks.push(Hunk { header: line.into(), lines: Vec::new() });
        } else if let Some(hunk) = hunks.last_mut() {
            let [left, right] = [(0, '-'), (1, '+')].map(|(side, mark)| {
                (line.is_empty() || line.starts_with([' ', mark])).then(|| {
                    next_numbers[side] += 1;
                    next_numbers[side] - 1
                })
            });
            hunk.lines.push(PatchLine { left, right, text: line.get(1..).unwrap_or_default().into() });
        }
    }
    hunks
}
