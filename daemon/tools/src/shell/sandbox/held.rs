//! Holds the new files that can run code, such as `.nvim.lua`, until the user approves them.
//!
//! A mount can protect only a path that exists. The guard therefore watches for new paths while the command runs, and
//! gives each one a name that no program reads. The new name is in the same folder, so nothing is lost in a crash.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Map;
use vantage_agent::{Findings, Plan, ToolContext, ToolError};
use vantage_changes::TrackedFiles;
use vantage_changes::text::unified;
use vantage_policy::{Concern, EXECUTABLE_CONFIG, Effect};
use vantage_protocol::HunkId;
use vantage_workspace::watch::Inventory;
use vantage_workspace::{Image, blocking};

use super::{Memory, Request, build_output, new_repository, protected};

/// Undo and the watcher skip every name that starts with `.vantage-`.
const HELD_PREFIX: &str = ".vantage-held-";
/// A new path is held when the guard sees it for the second time. A short command has finished writing it by then.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// The approval shows at most this many files of a folder.
const MOST_SHOWN_FILES: usize = 50;

/// The paths of a workspace from which a program would run code.
#[derive(Clone)]
pub struct CodePaths {
    /// The paths that the inventory may not list.
    fixed: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Guard {
    root: PathBuf,
    memory: Arc<Memory>,
    files: Option<TrackedFiles>,
    code_paths: CodePaths,
    /// The code paths that need no approval.
    accepted: BTreeSet<PathBuf>,
    /// The new code paths that the last check saw.
    sighted: BTreeSet<PathBuf>,
    /// The code paths that are links. A mount cannot protect a link, so the guard puts it back.
    code_links: Vec<Link>,
    /// The other protected links.
    other_links: Vec<Link>,
    pub began: SystemTime,
}

/// The path of a link, and its target.
type Link = (PathBuf, PathBuf);

#[derive(Clone)]
pub struct Held {
    pub path: PathBuf,
    pub kept_at: PathBuf,
}

impl CodePaths {
    pub fn new(root: &Path, hook_folders: Vec<PathBuf>) -> Self {
        let names = EXECUTABLE_CONFIG.iter().chain(&[".git", ".vantage/config.json"]);
        Self { fixed: names.map(|name| root.join(name)).chain(hook_folders).collect() }
    }

    pub fn existing(&self, inventory: &Inventory) -> BTreeSet<PathBuf> {
        let repositories = inventory.excluded.iter().filter(|path| path.ends_with(".git"));
        let fixed = self.fixed.iter().filter(|path| path.symlink_metadata().is_ok());
        fixed.chain(repositories).chain(&inventory.notable).cloned().collect()
    }
}

impl Guard {
    pub(super) fn new(
        request: &Request,
        files: Option<TrackedFiles>,
        code_paths: CodePaths,
        existing: BTreeSet<PathBuf>,
        links: Vec<Link>,
    ) -> Self {
        let (code_links, other_links) = links.into_iter().partition(|(link, _)| existing.contains(link));
        Self {
            root: request.run_context.workspace.root().into(),
            memory: request.memory.clone(),
            files,
            code_paths,
            accepted: existing,
            sighted: BTreeSet::new(),
            code_links,
            other_links,
            began: SystemTime::now(),
        }
    }

    /// Checks the workspace until there are paths to hold, and returns them. Returns `None` once `ended` is ready.
    pub async fn next_held(&mut self, mut ended: impl Future<Output = ()> + Unpin) -> Option<Vec<Held>> {
        let mut pause = CHECK_INTERVAL;
        while tokio::time::timeout(pause, &mut ended).await.is_err() {
            let began = Instant::now();
            let held = self.check(None).await;
            if !held.is_empty() {
                return Some(held);
            }
            // Without notifications, a check scans the whole workspace.
            pause = CHECK_INTERVAL.max(began.elapsed() * 20);
        }
        None
    }

    /// Call this when the command has ended. Returns the paths that it holds now.
    pub async fn finish(&mut self, ending: Ending) -> Vec<Held> {
        self.check(Some(ending)).await
    }

    /// Call this after the command's changes are recorded. Otherwise a link that is no longer ignored would look new,
    /// and undo would remove it.
    pub async fn restore_links(self) {
        if !self.other_links.is_empty() {
            blocking(move || restore(&self.other_links)).await;
        }
    }

    async fn check(&mut self, ending: Option<Ending>) -> Vec<Held> {
        let inventory = match &self.files {
            Some(files) => files.tree().inventory(build_output::has_name_of_output).await,
            None => Inventory::default(),
        };
        let mut guard = self.clone();
        let held;
        (*self, held) = blocking(move || {
            let held = guard.hold_new_paths(&inventory, ending.is_some());
            // While a job runs, the user may be the one who removes a link or makes a file.
            if ending == Some(Ending::Foreground) {
                restore(&guard.code_links);
                let has_other_author = |path: &Path| guard.files.as_ref().is_some_and(|it| it.has_other_author(path));
                guard.memory.protection.lock().note_end(&inventory, guard.began, has_other_author);
            }
            (guard, held)
        })
        .await;
        held
    }

    fn hold_new_paths(&mut self, inventory: &Inventory, is_last_check: bool) -> Vec<Held> {
        for (link, target) in &self.code_links {
            if link.read_link().ok().as_ref() != Some(target) {
                self.accepted.remove(link);
            }
        }
        let earlier = std::mem::take(&mut self.sighted);
        let mut held = Vec::new();
        for path in self.code_paths.existing(inventory) {
            let is_in_accepted = path.ancestors().any(|path| self.accepted.contains(path));
            if is_in_accepted || !can_run_code(&path, &self.root) {
                continue;
            }
            if self.files.as_ref().is_some_and(|files| files.has_other_author(&path)) {
                self.accepted.insert(path);
            } else if !is_last_check && !earlier.contains(&path) {
                self.sighted.insert(path);
            } else if !is_committed(&path, &self.root) {
                held.extend(Held::take(path));
            }
        }
        held
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Foreground,
    Background,
}

impl Held {
    fn take(path: PathBuf) -> Option<Self> {
        // `.vantage` may be a link to a folder outside the workspace. The link itself is then what must go.
        let path = path.ancestors().find(|path| has_real_parent(path))?.to_owned();
        let name = path.file_name()?.to_string_lossy();
        let names = (1..).map(|number| path.with_file_name(format!("{HELD_PREFIX}{number}-{name}")));
        let kept_at = names.take(1000).find(|kept_at| kept_at.symlink_metadata().is_err())?;
        fs::rename(&path, &kept_at).ok()?;
        Some(Self { path, kept_at })
    }

    /// Asks the user, and puts the path back if they approve. Returns a note for the model.
    pub async fn ask(self, context: &ToolContext) -> String {
        let place = context.workspace().exact(&self.path);
        let title = format!("keep {place}, which a command has made");
        let concerns = vec![Concern::ExecutableConfig(place.to_string().into())];
        let preview = {
            let held = self.clone();
            let name = place.to_string();
            async { Ok(blocking(move || held.preview(&name)).await) }
        };
        let plan = Plan::new(title.clone(), Effect::Edit, self.clone().put_back(title, context.clone()))
            .touching("path", &place)
            .inspected(async { Findings { effect: Effect::Edit, concerns } })
            .previewed(preview);
        let outcome = match context.permit("write", &Map::new(), plan).await {
            Ok(work) => work.await.map_err(|ToolError(cause)| format!("It could not be put back: {cause}.")),
            Err(ToolError(refusal)) => Err(refusal),
        };
        let cause = match outcome {
            Ok(changes) => return changes,
            Err(cause) => cause,
        };
        let trash = context.run_context.paths().trash().join(HunkId::generate().as_str());
        let is_undecided = context.cancel.is_cancelled();
        let now_at = blocking(move || if is_undecided { self.kept_at } else { self.discard(&trash) }).await;
        format!("\n[{place} can run code, so it was moved to {}. {cause}]", context.workspace().show(&now_at))
    }

    async fn put_back(self, title: String, context: ToolContext) -> Result<String, ToolError> {
        let watch = context.watch_command(context.command_info(&title)).await;
        blocking(move || match self.path.symlink_metadata() {
            Err(_) if has_real_parent(&self.path) => Ok(fs::rename(&self.kept_at, &self.path)?),
            _ => Err(ToolError("something else is at that path now".into())),
        })
        .await?;
        Ok(context.describe_changes(&watch.finish().await))
    }

    /// Returns where the path is afterwards. It stays in the workspace if the trash is on another file system.
    fn discard(self, trash: &Path) -> PathBuf {
        let target = trash.join(self.path.file_name().unwrap_or_default());
        let moved = fs::create_dir_all(trash).and_then(|()| fs::rename(&self.kept_at, &target));
        if moved.is_ok() { target } else { self.kept_at }
    }

    fn preview(&self, name: &str) -> String {
        let mut files = files_under(&self.kept_at);
        if self.path.ends_with(".git") {
            files.retain(|file| *file == self.kept_at || new_repository::is_setting_or_hook(file, &self.kept_at));
        }
        let show = |file: &PathBuf| {
            let inside = file.strip_prefix(&self.kept_at).unwrap_or(file);
            let name = Path::new(name).join(inside).components().collect::<PathBuf>().display().to_string();
            match Image::read(file) {
                Ok(Some(image)) if image.mode.is_link() => {
                    format!("{name} is a link to {}\n", String::from_utf8_lossy(&image.bytes))
                }
                Ok(Some(image)) => unified(&name, None, Some(&image.bytes)),
                _ => format!("{name} cannot be shown.\n"),
            }
        };
        let more = files.len().checked_sub(MOST_SHOWN_FILES + 1).map(|more| format!("and {} more files\n", more + 1));
        files.iter().take(MOST_SHOWN_FILES).map(show).chain(more).collect()
    }
}

fn restore(links: &[Link]) {
    for (link, target) in links.iter().filter(|(link, _)| has_real_parent(link)) {
        if link.read_link().is_ok_and(|present| present != *target) {
            let _ = fs::remove_file(link);
        }
        // This fails if the link is still there, or if the command has put a file in its place.
        let _ = symlink(target, link);
    }
}

fn can_run_code(path: &Path, root: &Path) -> bool {
    if path.ends_with(".git") { new_repository::can_run_code(path, root) } else { !files_under(path).is_empty() }
}

/// Whether the last commit has exactly these files. The user's own checkout may have brought them.
fn is_committed(path: &Path, root: &Path) -> bool {
    let files = files_under(path);
    let paths = files.iter().map(PathBuf::as_path);
    protected::repository(root).is_some_and(|repository| repository.committed(paths).len() == files.len())
}

/// Returns `top` itself if it is not a folder. No link is followed.
fn files_under(top: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut paths = vec![top.to_owned()];
    while let Some(path) = paths.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        match found.is_dir().then(|| path.read_dir().ok()).flatten() {
            Some(entries) => paths.extend(entries.flatten().map(|entry| entry.path())),
            None => files.push(path),
        }
    }
    files.sort();
    files
}

fn has_real_parent(path: &Path) -> bool {
    path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent))
}
