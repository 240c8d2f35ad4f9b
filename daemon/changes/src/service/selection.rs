//! Accepts or rejects hunks across the files of a workspace, and takes such a reject back.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use vantage_protocol::{ErrorCode, Hunk, HunkId, HunkSelection, Problem, ResolvedFile, ResolvedFiles, complete_id};
use vantage_workspace::git::Repository;
use vantage_workspace::{Place, Workspace};

use super::{Changes, OpenFile, WriteTarget};
use crate::{Error, Result};

type Reply<T> = std::result::Result<T, Problem>;

/// The chosen hunks of one file.
struct Chosen {
    place: Place,
    hunks: Vec<Hunk>,
    /// The user has named the file or its hunks, and not just a folder.
    is_named: bool,
}

/// Each file of a workspace's last reject, with an id that identifies the file's part of that reject.
type LastReject = BTreeMap<PathBuf, HunkId>;

impl Changes {
    pub async fn accept_all(&self, workspace: &Workspace, selection: &HunkSelection) -> Reply<ResolvedFiles> {
        let mut resolved = ResolvedFiles::default();
        for file in self.select(workspace, selection).await? {
            let accept =
                async { self.open_any(workspace, &file.place, WriteTarget::Auto).await?.accept(file.ids()).await };
            add(&mut resolved, &file.place, accept.await.map(|()| file.hunks.len()));
        }
        Ok(resolved)
    }

    pub async fn reject_all(&self, workspace: &Workspace, selection: &HunkSelection) -> Reply<ResolvedFiles> {
        let mut resolved = ResolvedFiles::default();
        let mut files = self.select(workspace, selection).await?;
        for file in files.iter_mut().filter(|file| !file.is_named && !selection.author_unknown) {
            if file.hunks.extract_if(.., |hunk| hunk.author_unknown).count() > 0 {
                resolved.author_unknown.push(file.place.real.clone());
            }
        }
        files.retain(|file| !file.hunks.is_empty());

        let mut last_reject = LastReject::new();
        let mut failed = Vec::new();
        for file in files {
            match self.reject_chosen(workspace, &file, &mut last_reject).await {
                Ok(count) => add(&mut resolved, &file.place, Ok(count)),
                Err(_) => failed.push(file),
            }
        }
        // A file cannot return while a new file or folder has its place. That one may be gone by now.
        for file in failed {
            add(&mut resolved, &file.place, self.reject_chosen(workspace, &file, &mut last_reject).await);
        }
        if !last_reject.is_empty() {
            let record = serde_json::to_string(&last_reject).map_err(Error::from)?;
            self.store.remember(&last_reject_key(workspace), &record).await?;
        }
        Ok(resolved)
    }

    /// Takes back the last reject of each file. With no `paths`, it takes back the workspace's last `reject_all`. A folder
    /// stands for its part of that reject.
    pub async fn unreject_all(&self, workspace: &Workspace, paths: &[PathBuf]) -> Reply<ResolvedFiles> {
        let mut resolved = ResolvedFiles::default();
        let record = self.store.remembered(&last_reject_key(workspace)).await?;
        let mut last_reject: LastReject =
            record.and_then(|record| serde_json::from_str(&record).ok()).unwrap_or_default();
        let mut folders = Vec::new();
        for path in paths {
            let place = self.place_with_hunks(workspace, &workspace.entry(path).real);
            if last_reject.keys().any(|file| file.starts_with(&place.real) && *file != place.real) {
                folders.push(place.real);
            } else {
                add(&mut resolved, &place, self.unreject_file(workspace, &place).await);
            }
        }
        last_reject.retain(|file, _| paths.is_empty() || folders.iter().any(|folder| file.starts_with(folder)));
        let mut failed = Vec::new();
        for (path, id) in last_reject {
            let place = workspace.exact(&path);
            if self.last_reject_id(workspace, &place).await == Some(id) {
                match self.unreject_file(workspace, &place).await {
                    Ok(count) => add(&mut resolved, &place, Ok(count)),
                    Err(_) => failed.push(place),
                }
            }
        }
        // As in a reject, another file may have been in the way.
        for place in failed {
            add(&mut resolved, &place, self.unreject_file(workspace, &place).await);
        }
        if resolved.items.is_empty() && resolved.errors.is_empty() {
            let detail = "There is no reject to take back. For an earlier one, name its file: `vantage unreject FILE`.";
            return Err(ErrorCode::Conflict.because(detail));
        }
        Ok(resolved)
    }

    /// Returns the chosen hunks by file, in path order. A path or an id that chooses nothing is an error.
    async fn select(&self, workspace: &Workspace, selection: &HunkSelection) -> Reply<Vec<Chosen>> {
        let mut files = BTreeMap::new();
        if selection.paths.is_empty() {
            self.add_files_under(workspace, workspace.root(), &mut files).await?;
        }
        for path in &selection.paths {
            let place = self.place_with_hunks(workspace, &workspace.entry(path).real);
            if self.add_files_under(workspace, &place.real, &mut files).await? == 0 {
                let detail =
                    format!("{place} has no pending hunks, so nothing was done. `vantage changes` lists them.");
                return Err(ErrorCode::NotFound.because(detail));
            }
        }
        let mut files: Vec<Chosen> = files.into_values().collect();
        if selection.hunks.is_empty() {
            return Ok(files);
        }
        let mut ids = HashSet::new();
        for prefix in &selection.hunks {
            let pending = files.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.id.as_str());
            let missing = || {
                let detail =
                    format!("No hunk `{prefix}` is pending, so nothing was done. `vantage changes` lists them.");
                ErrorCode::NotFound.because(detail)
            };
            ids.insert(complete_id(prefix, pending, "hunk")?.ok_or_else(missing)?.to_owned());
        }
        for file in &mut files {
            file.hunks.retain(|hunk| ids.contains(hunk.id.as_str()));
            file.is_named = true;
        }
        files.retain(|file| !file.hunks.is_empty());
        Ok(files)
    }

    /// Adds the files with hunks that are at or under `top`, and returns their number.
    async fn add_files_under(
        &self,
        workspace: &Workspace,
        top: &Path,
        files: &mut BTreeMap<PathBuf, Chosen>,
    ) -> Reply<usize> {
        let is_outside_git = Repository::containing(top).is_none();
        let mut count = 0;
        for path in self.paths_under(top) {
            let place = workspace.exact(&path);
            let hunks = self.hunks(workspace, &place).await?.hunks;
            if !hunks.is_empty() {
                // A folder such as `~/src` holds many projects, and is not one of them.
                if is_outside_git && let Some(repository) = Repository::containing(&path) {
                    return Err(ErrorCode::InvalidRequest.because(format!(
                        "{} is a separate project, so nothing was done. Run the command there, or name that folder.",
                        repository.top.display()
                    )));
                }
                let is_named = path == top;
                files.entry(path).or_insert(Chosen { place, hunks, is_named }).is_named |= is_named;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Returns the number of rejected hunks.
    async fn reject_chosen(&self, workspace: &Workspace, file: &Chosen, record: &mut LastReject) -> Result<usize> {
        // The reject of a moved file has also restored its old path.
        if record.contains_key(&file.place.real) {
            return Ok(file.hunks.len());
        }
        let source = {
            let open = self.open_any(workspace, &file.place, WriteTarget::Auto).await?;
            open.state.shape.as_ref().and_then(|shape| shape.renamed_from.as_deref()).map(|path| workspace.exact(path))
        };
        let mut places = vec![(file.place.clone(), None)];
        if let Some(source) = source.filter(|source| source.real != file.place.real) {
            let earlier = self.last_reject_id(workspace, &source).await;
            places.push((source, earlier));
        }
        self.reject(workspace, &file.place, file.ids()).await?;
        for (place, earlier) in places {
            let latest = self.last_reject_id(workspace, &place).await;
            record.extend(latest.filter(|id| Some(id) != earlier.as_ref()).map(|id| (place.real, id)));
        }
        Ok(file.hunks.len())
    }

    /// Returns the number of hunks that the reject had.
    async fn unreject_file(&self, workspace: &Workspace, place: &Place) -> Result<usize> {
        let mut file = self.open_any(workspace, place, WriteTarget::Auto).await?;
        let count = file.state.rejected.last().map_or(0, |last| last.text.hunks.len().max(1));
        file.unreject().await.map(|()| count)
    }

    async fn last_reject_id(&self, workspace: &Workspace, place: &Place) -> Option<HunkId> {
        self.open_any(workspace, place, WriteTarget::Auto).await.ok()?.last_reject_id()
    }
}

impl OpenFile<'_> {
    fn last_reject_id(&self) -> Option<HunkId> {
        let last = self.state.rejected.last()?;
        last.text.hunks.first().map(|hunk| &hunk.id).or(last.shape.as_ref().map(|change| &change.id)).cloned()
    }
}

impl Chosen {
    fn ids(&self) -> Option<Vec<HunkId>> {
        Some(self.hunks.iter().map(|hunk| hunk.id.clone()).collect())
    }
}

fn add(resolved: &mut ResolvedFiles, place: &Place, outcome: Result<usize>) {
    match outcome {
        Ok(hunks) => resolved.items.push(ResolvedFile { path: place.real.clone(), hunks }),
        Err(error) => resolved.errors.push(error.into()),
    }
}

fn last_reject_key(workspace: &Workspace) -> String {
    format!("last reject in {}", workspace.root().display())
}
