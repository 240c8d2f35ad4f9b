//! Sums up steps for a transcript: which files they changed, by how many lines, and a few of those lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_protocol::{ChangeSummary, DiffLine, FileChangeKind, FileSummary, PendingHunks, SessionId};
use vantage_store::{Digest, Step};
use vantage_workspace::{Workspace, blocking};

use super::Changes;
use crate::Result;
use crate::text::short_diff;

const LISTED_FILES: usize = 10;
const FILES_WITH_DIFF: usize = 3;
/// Counting lines reads both versions of each file. With more files than this, only the listed ones are counted.
const COUNTED_FILES: usize = 200;
const LINE_BYTES: usize = 300;

/// Removes secrets from the lines of a short diff. It gets the file's path and both of its whole texts.
pub type DiffFilter = Arc<dyn Fn(&Path, [&[u8]; 2], &mut Vec<DiffLine>) + Send + Sync>;

/// What the steps did to one file.
pub struct FileSteps {
    pub original_path: PathBuf,
    pub path: PathBuf,
    existed: bool,
    exists: bool,
    has_new_mode: bool,
    /// Pairs of versions from before and after. A new pair starts where someone else changed the file between steps.
    pub versions: Vec<[Option<Digest>; 2]>,
    /// Where the file is now, if a step moved it to the trash.
    in_trash: Option<PathBuf>,
}

impl Changes {
    /// Leaves out the steps whose author is unknown. The summary has short diffs only if there is a `filter`.
    pub async fn summarize(
        &self,
        workspace: &Workspace,
        steps: Vec<Step>,
        filter: Option<DiffFilter>,
    ) -> Result<ChangeSummary> {
        let by_file = group_by_file(steps, &self.trash);
        let file_count = by_file.len();
        let counts_all = file_count <= COUNTED_FILES;
        let mut files = Vec::new();
        for file in by_file.into_iter().take(if counts_all { file_count } else { LISTED_FILES }) {
            let filter = filter.clone().filter(|_| files.len() < FILES_WITH_DIFF);
            files.push(self.summarize_file(workspace, file, filter).await?);
        }
        let lines = files.iter().filter_map(|file| file.lines).reduce(|sum, lines| sum + lines).filter(|_| counts_all);
        files.truncate(LISTED_FILES);
        Ok(ChangeSummary { file_count, lines, files })
    }

    /// Returns the files that the steps have changed. Leaves out the steps whose author is unknown.
    pub fn files_changed_by(&self, steps: Vec<Step>) -> Vec<FileSteps> {
        group_by_file(steps, &self.trash)
    }

    /// Returns the hunks that the session's runs have left pending, in the text that the workspace's editor shows.
    pub async fn pending_of(&self, workspace: &Workspace, session: &SessionId) -> Result<Vec<PendingHunks>> {
        let mut paths = self.store.changed_paths(session).await?;
        paths.extend(self.store.move_targets(session).await?);
        // JSON can hold only a path that is UTF-8.
        paths.retain(|path| self.serial(path).is_some() && path.to_str().is_some());
        paths.sort();
        paths.dedup();
        let mut pending = Vec::new();
        for path in paths {
            let all = self.hunks(workspace, &workspace.exact(&path)).await?.hunks;
            let hunks: Vec<_> = all.into_iter().filter(|hunk| hunk.session == *session).map(|hunk| hunk.id).collect();
            pending.extend((!hunks.is_empty()).then_some(PendingHunks { path, hunks }));
        }
        Ok(pending)
    }

    async fn summarize_file(
        &self,
        workspace: &Workspace,
        file: FileSteps,
        filter: Option<DiffFilter>,
    ) -> Result<FileSummary> {
        let kind = file.kind();
        let mut summary = FileSummary {
            path: workspace.show(&file.path),
            kind,
            renamed_from: (kind == FileChangeKind::Renamed).then(|| workspace.show(&file.original_path)),
            lines: None,
            line: 1,
            diff: Vec::new(),
        };
        for [before, after] in &file.versions {
            let texts = [self.stored_bytes(before).await?, self.stored_bytes(after).await?];
            summary = add_diff(summary, file.path.clone(), texts, filter.clone()).await;
        }
        if let Some(in_trash) = &file.in_trash
            && let Ok(Some(image)) = workspace.image(&workspace.exact(in_trash)).await
        {
            summary = add_diff(summary, file.path, [image.bytes, Vec::new()], filter).await;
        }
        Ok(summary)
    }

    async fn stored_bytes(&self, digest: &Option<Digest>) -> Result<Vec<u8>> {
        let Some(digest) = digest else { return Ok(Vec::new()) };
        Ok(self.store.content(digest).await?)
    }
}

impl FileSteps {
    fn new(first: &Step) -> Self {
        let existed = first.before.is_some() || first.moved_to.is_some();
        let path = first.path.clone();
        Self {
            original_path: path.clone(),
            path,
            existed,
            exists: existed,
            has_new_mode: false,
            versions: Vec::new(),
            in_trash: None,
        }
    }

    fn add_write(&mut self, step: Step) {
        self.exists = step.after.is_some();
        self.has_new_mode |= matches!(step.details.modes, [Some(before), Some(after)] if before != after);
        match self.versions.last_mut() {
            Some([_, after]) if *after == step.before => *after = step.after,
            _ => self.versions.push([step.before, step.after]),
        }
    }

    fn add_move_to_trash(&mut self, in_trash: PathBuf) {
        self.exists = false;
        match self.versions.last_mut() {
            Some([_, after]) => *after = None,
            None => self.in_trash = Some(in_trash),
        }
    }

    /// Whether later steps have taken back all that the earlier steps did.
    fn is_as_before(&self) -> bool {
        let has_same_text = !self.versions.is_empty() && self.versions.iter().all(|[before, after]| before == after);
        has_same_text && !self.has_new_mode && self.kind() == FileChangeKind::Changed
    }

    pub fn kind(&self) -> FileChangeKind {
        match (self.existed, self.exists) {
            (false, _) => FileChangeKind::Created,
            (_, false) => FileChangeKind::Deleted,
            _ if self.path != self.original_path => FileChangeKind::Renamed,
            _ => FileChangeKind::Changed,
        }
    }
}

fn group_by_file(steps: Vec<Step>, trash: &Path) -> Vec<FileSteps> {
    let mut files = Vec::new();
    let mut index_by_path = HashMap::new();
    for mut step in steps {
        if step.details.is_folder || step.details.author_unknown || step.details.not_revertible.is_some() {
            continue;
        }
        let index = *index_by_path.entry(step.path.clone()).or_insert_with(|| {
            files.push(FileSteps::new(&step));
            files.len() - 1
        });
        match step.moved_to.take() {
            None => files[index].add_write(step),
            Some(to) if to.starts_with(trash) => files[index].add_move_to_trash(to),
            Some(to) => {
                index_by_path.remove(&step.path);
                index_by_path.insert(to.clone(), index);
                files[index].path = to;
            }
        }
    }
    files.retain(|file| (file.existed || file.exists) && !file.is_as_before());
    files
}

async fn add_diff(
    mut summary: FileSummary,
    path: PathBuf,
    [before, after]: [Vec<u8>; 2],
    filter: Option<DiffFilter>,
) -> FileSummary {
    blocking(move || {
        let is_text = !before.contains(&0) && !after.contains(&0);
        let Some(mut diff) = is_text.then(|| short_diff(&before, &after)).flatten() else { return summary };
        summary.lines = Some(summary.lines.unwrap_or_default() + diff.counts);
        summary.line = diff.first_line;
        if let Some(filter) = filter {
            // A line is cut only after it is masked, since the start of a secret would not be recognised.
            filter(&path, [&before, &after], &mut diff.lines);
            for line in diff.lines.iter_mut().filter(|line| line.text.len() > LINE_BYTES) {
                line.text.replace_range(line.text.floor_char_boundary(LINE_BYTES).., "…");
            }
            summary.diff = diff.lines;
        }
        summary
    })
    .await
}
