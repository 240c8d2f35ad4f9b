//! Keeps copies of the ignored and secret files that appear while a background job runs.
//!
//! A sandbox protects only the paths that exist when it starts, and a job can run for hours. If a later file disappears,
//! its copy stays in the trash. If such a file is overwritten, some of its earlier versions stay there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use vantage_agent::ToolContext;
use vantage_protocol::HunkId;
use vantage_workspace::blocking;
use vantage_workspace::sandbox::file_version;
use vantage_workspace::watch::Inventory;

use super::build_output;
use super::protected::is_made_since;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);
const MOST_FILES: usize = 200;
const LARGEST_FILE: u64 = 16 << 20;
/// Besides the first version of an overwritten file, this many of the latest versions are kept.
const LATEST_VERSIONS: usize = 3;
/// Of a larger file, only the first version is kept.
const SMALL_FILE: usize = 1 << 20;

struct Copies {
    began: SystemTime,
    /// The folder in the trash that holds a folder for each copy.
    folder: PathBuf,
    by_original: HashMap<PathBuf, KeptFile>,
    count: usize,
}

struct KeptFile {
    path: PathBuf,
    /// The version of the original when it was copied.
    version: Option<u64>,
    earlier_versions: usize,
}

/// Runs until `ended` is ready. `began` is when the job's sandbox was built.
pub async fn keep_copies(context: ToolContext, began: SystemTime, ended: impl Future<Output = ()>) {
    let run_context = &context.run_context;
    let Ok(files) = run_context.changes().tracked_files(&run_context.workspace).await else { return };
    let folder = run_context.paths().trash().join(HunkId::generate().as_str());
    let mut copies = Copies { began, folder, by_original: HashMap::new(), count: 0 };
    let mut ended = std::pin::pin!(ended);
    let mut pause = Duration::ZERO;
    let mut is_running = true;
    while is_running {
        is_running = tokio::time::timeout(pause, &mut ended).await.is_err();
        let check_began = Instant::now();
        let inventory = files.tree().inventory(build_output::has_name_of_output).await;
        let removed;
        (removed, copies) = blocking(move || (copies.update(&inventory), copies)).await;
        for (original, copy) in removed.into_iter().filter(|(path, _)| !run_context.gate.hides_by_rule(path)) {
            let note = format!(
                "{} was removed while a job ran, and undo does not cover it. There is a copy at {}. Tell the user, unless \
                 the file was a temporary one.",
                context.workspace().show(&original),
                copy.display()
            );
            let _ = run_context.store().add_note(context.session(), &note).await;
        }
        // A file that keeps changing is copied again and again, and that must not take much of a processor.
        pause = CHECK_INTERVAL.max(check_began.elapsed() * 20);
    }
    blocking(move || copies.discard()).await;
}

impl Copies {
    /// Copies the files that are new or have changed. Returns each file that is gone, with the path of its copy.
    fn update(&mut self, inventory: &Inventory) -> Vec<(PathBuf, PathBuf)> {
        for original in self.late_files(inventory) {
            if !self.by_original.contains_key(&original) && self.count < MOST_FILES {
                self.count += 1;
                let path = self.folder.join(self.count.to_string()).join(original.file_name().unwrap_or_default());
                self.by_original.insert(original, KeptFile { path, version: None, earlier_versions: 0 });
            }
        }
        for (original, copy) in &mut self.by_original {
            let version = file_version(original);
            let can_copy = original.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
            if can_copy && version != copy.version {
                copy.version = version.filter(|_| copy.refresh(original).is_ok());
            }
        }
        let removed = self.by_original.extract_if(|original, _| original.symlink_metadata().is_err());
        removed.map(|(original, copy)| (original, copy.path)).filter(|(_, copy)| copy.exists()).collect()
    }

    fn late_files(&self, inventory: &Inventory) -> Vec<PathBuf> {
        let secrets = inventory.excluded.iter().filter(|path| vantage_policy::is_secret(path));
        let paths = inventory.ignored_files.iter().chain(secrets).chain(&inventory.ignored_folders);
        let mut paths: Vec<_> = paths.filter(|path| is_made_since(path, self.began)).cloned().collect();
        let mut files = Vec::new();
        while let Some(path) = paths.pop().filter(|_| files.len() < MOST_FILES) {
            if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                files.extend(Some(path).filter(|path| !build_output::is_file(path)));
            } else if !build_output::is_folder(&path) && !is_installed(&path) {
                paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        files
    }

    /// Removes the copies of the files that still exist.
    fn discard(self) {
        for copy in self.by_original.values() {
            let _ = fs::remove_file(&copy.path).and_then(|()| fs::remove_dir(copy.folder()));
        }
        // A folder stays if it holds an earlier version, or the copy of a removed file.
        let _ = fs::remove_dir(&self.folder);
    }
}

impl KeptFile {
    /// Copies the original again. The earlier copy is kept, unless the original has only grown at its end.
    fn refresh(&mut self, original: &Path) -> io::Result<()> {
        let earlier = fs::read(&self.path).unwrap_or_default();
        let is_wanted = self.earlier_versions == 0 || earlier.len() <= SMALL_FILE;
        if is_wanted && !fs::read(original)?.starts_with(&earlier) {
            self.earlier_versions += 1;
            fs::rename(&self.path, self.numbered(self.earlier_versions))?;
            if self.earlier_versions > LATEST_VERSIONS + 1 {
                fs::remove_file(self.numbered(self.earlier_versions - LATEST_VERSIONS))?;
            }
        }
        fs::create_dir_all(self.folder())?;
        fs::copy(original, &self.path).map(drop)
    }

    fn numbered(&self, number: usize) -> PathBuf {
        self.path.with_added_extension(number.to_string())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Whether a package manager can make the folder again.
fn is_installed(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
}
