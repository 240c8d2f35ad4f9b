//! Reads the files on either side of a diff.

use vantage_protocol::{BothSides, ComparisonTarget, ErrorCode, Problem, Side};

use super::{Diff, Git, git};
use crate::Error;
use crate::whole_file::WHOLE_FILE_LIMIT;

impl Diff {
    /// The text of a file on one side. The file may be unchanged. The text is empty if that side has no such file.
    pub async fn text(&self, path: &str, side: Side) -> Result<String, String> {
        let path = self.relative(path)?;
        let changed = self.files.iter().find(|file| file.path == path);
        if let Some(cause) = changed.and_then(|file| file.excluded) {
            return Err(format!("{path} is left out, since {cause}"));
        }
        self.text_even_if_excluded(&path, side).await
    }

    /// Like `text`, for checks that no model sees. `path` has the form that `relative` gives.
    pub async fn text_even_if_excluded(&self, path: &str, side: Side) -> Result<String, String> {
        let changed = self.files.iter().find(|file| file.path == path);
        if let Some(text) = self.unsaved.get(path).filter(|_| side == Side::Right) {
            return Ok(text.clone());
        }
        match (side, &self.comparison.target) {
            (Side::Left, _) if changed.is_some_and(|file| file.is_new() || file.status == 'T') => Ok(String::new()),
            (Side::Left, _) => {
                self.blob(&self.comparison.base.commit, changed.map_or(path, |file| &file.old_path)).await
            }
            (Side::Right, _) if changed.is_some_and(|file| file.status == 'D') => Ok(String::new()),
            (Side::Right, ComparisonTarget::Commit { commit, .. }) => self.blob(commit, path).await,
            (Side::Right, ComparisonTarget::Worktree { .. }) => {
                match self.workspace.read_whole(&self.workspace.place_inside(path)?).await {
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

    /// Whether `path` may be read as a file of the target. In a working tree, ignored files and links may not.
    pub async fn target_includes(&self, path: &str) -> crate::Result<bool> {
        if matches!(self.comparison.target, ComparisonTarget::Commit { .. }) || self.unsaved.contains_key(path) {
            return Ok(true);
        }
        let listed =
            git(self.root(), ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path]).await?;
        let file = self.root().join(path);
        Ok(listed.split(|byte| *byte == 0).any(|name| name == path.as_bytes())
            && file.canonicalize().is_ok_and(|real| real == file))
    }

    /// The paths of all files of the working tree that git does not ignore, including those that are not saved yet.
    pub async fn working_files(&self) -> crate::Result<Vec<String>> {
        let listing =
            Git::new(self.root()).text(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await?;
        let mut paths: Vec<_> = listing.split_terminator('\0').map(String::from).collect();
        paths.extend(self.unsaved.keys().cloned());
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    pub fn unsaved_text(&self, path: &str) -> Option<&str> {
        self.unsaved.get(path).map(String::as_str)
    }

    async fn blob(&self, commit: &str, path: &str) -> Result<String, String> {
        if let Some(bytes) = self.blobs.file(commit, &self.root().join(path)).await {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        // The file is missing or too large, or a partial clone has yet to fetch it.
        let name = format!("{commit}:{path}");
        let Ok(size) = Git::new(self.root()).text(["cat-file", "-s", &name]).await else { return Ok(String::new()) };
        if size.parse().is_ok_and(|size: u64| size > WHOLE_FILE_LIMIT) {
            return Err(format!("{path} is over 16 MiB"));
        }
        let bytes = git(self.root(), ["cat-file", "blob", &name]).await.map_err(|error| error.to_string())?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
