//! Reads and searches the files on either side of a diff.

use std::collections::HashSet;

use vantage_protocol::{BothSides, ComparisonTarget, ErrorCode, Problem, Side};

use super::diff::{PATHS_PER_RUN, comparison_error, trees};
use super::{ChangedFile, Diff, Git, git};
use crate::Error;
use crate::whole_file::WHOLE_FILE_LIMIT;

const PRIVATE_KEY: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----";

/// A line that has the text that was searched for.
pub struct SearchHit {
    pub path: String,
    pub line: usize,
    pub text: String,
}

impl Diff {
    /// The text of a file on one side. The file may be unchanged. The text is empty if that side has no such file.
    pub async fn text(&self, path: &str, side: Side) -> Result<String, String> {
        let path = self.relative(path)?;
        let changed = self.files.iter().find(|file| file.path == path);
        if let Some(cause) = changed.and_then(|file| file.excluded) {
            return Err(format!("{path} is left out, since {cause}"));
        }
        match (side, &self.comparison.target) {
            (Side::Left, _) => {
                self.blob(&self.comparison.base.commit, changed.map_or(&path, |file| &file.old_path)).await
            }
            (Side::Right, _) if changed.is_some_and(|file| file.status == 'D') => Ok(String::new()),
            (Side::Right, ComparisonTarget::Commit { commit, .. }) => self.blob(commit, &path).await,
            (Side::Right, ComparisonTarget::Worktree { .. }) => {
                match self.workspace.read_whole(&self.workspace.place_inside(&path)?).await {
                    Err(Error::Missing(_)) => Ok(String::new()),
                    text => text.map_err(|error| error.to_string()),
                }
            }
        }
    }

    pub async fn both_sides(&self, path: &str) -> Result<BothSides, Problem> {
        let sides = tokio::try_join!(self.text(path, Side::Left), self.text(path, Side::Right));
        let cannot_show = |cause| ErrorCode::InvalidRequest.because(format!("Cannot show: {cause}."));
        let (left, right) = sides.map_err(cannot_show)?;
        let lines = |text: String| text.trim_start_matches('\u{feff}').lines().map(Into::into).collect();
        Ok(BothSides { left: lines(left), right: lines(right) })
    }

    /// The bytes that a checkout of the base would write for this file, after filters such as line ending conversion.
    pub async fn checked_out_base(&self, file: &ChangedFile) -> crate::Result<Vec<u8>> {
        let name = format!("{}:{}", self.comparison.base.commit, file.old_path);
        git(self.root(), ["cat-file", "--filters", &name]).await
    }

    /// Whether `path` may be read as a file of the target. In a working tree, ignored files and links may not.
    pub async fn target_includes(&self, path: &str) -> crate::Result<bool> {
        if matches!(self.comparison.target, ComparisonTarget::Commit { .. }) {
            return Ok(true);
        }
        let listed =
            git(self.root(), ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path]).await?;
        let file = self.root().join(path);
        Ok(listed.split(|byte| *byte == 0).any(|name| name == path.as_bytes())
            && file.canonicalize().is_ok_and(|real| real == file))
    }

    /// Finds the lines with this exact text in all files of the target.
    pub async fn search_target(&self, text: &str) -> crate::Result<Vec<SearchHit>> {
        let (version, prefix) = match &self.comparison.target {
            ComparisonTarget::Commit { commit, .. } => (&**commit, format!("{commit}:")),
            ComparisonTarget::Worktree { .. } => ("--untracked", String::new()),
        };
        let grep = ["grep", "-zFIn", "--no-color", "--no-column", "--no-recurse-submodules", "-e", text, version];
        let output = Git::new(self.root()).search(grep).await?;
        Ok(parse_hits(&String::from_utf8_lossy(&output), &prefix))
    }

    /// The files among `paths` that have a private key on this side.
    pub async fn paths_with_private_keys(&self, side: Side, paths: &[&str]) -> Result<HashSet<String>, Problem> {
        let (version, prefix) = match trees(&self.comparison).get(usize::from(side == Side::Right)) {
            Some(tree) => (vec![*tree], format!("{tree}:")),
            None => (vec!["--untracked", "--no-exclude-standard"], String::new()),
        };
        let grep = ["grep", "-lzE", "--no-color", "--no-recurse-submodules", "-e", PRIVATE_KEY];
        let mut found = HashSet::new();
        for paths in paths.chunks(PATHS_PER_RUN) {
            let output = Git::new(self.root()).search([&grep[..], &version, &["--"], paths].concat()).await;
            let output = output.map_err(comparison_error)?;
            let names = String::from_utf8_lossy(&output);
            found.extend(names.split_terminator('\0').filter_map(|name| name.strip_prefix(&prefix)).map(String::from));
        }
        Ok(found)
    }

    async fn blob(&self, commit: &str, path: &str) -> Result<String, String> {
        let name = format!("{commit}:{path}");
        let Ok(size) = Git::new(self.root()).text(["cat-file", "-s", &name]).await else { return Ok(String::new()) };
        if size.parse().is_ok_and(|size: u64| size > WHOLE_FILE_LIMIT) {
            return Err(format!("{path} is over 16 MiB"));
        }
        let bytes = git(self.root(), ["cat-file", "blob", &name]).await.map_err(|error| error.to_string())?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Parses the output of `git grep -z`, in which a path may have a line break. Each path starts with `prefix`.
fn parse_hits(mut output: &str, prefix: &str) -> Vec<SearchHit> {
    let next_hit = || {
        let (path, rest) = output.split_once('\0')?;
        let (line, rest) = rest.split_once('\0')?;
        let (text, rest) = rest.split_once('\n')?;
        output = rest;
        Some(SearchHit { path: path.strip_prefix(prefix)?.into(), line: line.parse().ok()?, text: text.into() })
    };
    std::iter::from_fn(next_hit).collect()
}
