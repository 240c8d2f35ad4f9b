//! Builds the sandbox for one command, from the user's settings and the state of the workspace.
//!
//! `hidden` finds what the command may not read, and `protected` finds what it may not change. `held` takes the new
//! files that can run code out of use until the user approves them. `explain` tells the model when the sandbox has
//! stood in the command's way. `late_files` keeps copies of the files that appear too late for a job's sandbox.

mod build_output;
pub mod copy;
mod explain;
pub mod held;
mod hidden;
pub mod late_files;
mod new_repository;
mod protected;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use vantage_agent::{RunContext, ToolError};
use vantage_changes::TrackedFiles;
use vantage_policy::{CommandKind, Concern, Confinement};
use vantage_workspace::blocking;
use vantage_workspace::sandbox::{Layout, Mount, Toolchains};
use vantage_workspace::watch::Inventory;

pub use explain::{Explainer, explain};
use held::Guard;
use hidden::HiddenFiles;
use protected::{MOST_PROTECTED, Protection};
pub use variables::for_sandbox;

type Variables = BTreeMap<String, String>;

/// What the sandbox remembers from one command of a conversation to the next. The slow work on each part holds that
/// part's lock, so only a blocking thread may take it.
#[derive(Default)]
pub struct Memory {
    hidden: Mutex<HiddenFiles>,
    protection: Mutex<Protection>,
}

/// A command that is about to run in the sandbox.
pub struct Request {
    pub run_context: Arc<RunContext>,
    pub memory: Arc<Memory>,
    pub command: String,
    pub kind: CommandKind,
    pub folder: PathBuf,
    /// The folder that holds the conversation's private `/tmp` and home folder.
    pub scratch: PathBuf,
    /// The variables that bubblewrap gets. An exported variable such as `LD_PRELOAD` must not reach bubblewrap.
    pub outer_env: Variables,
    /// The variables that the command gets.
    pub env: Variables,
    /// The user or a rule has accepted that undo cannot take back all of the command.
    pub may_lack_undo: bool,
}

pub struct Sandbox {
    /// The words to put before the command's program.
    pub wrapper: Vec<OsString>,
    pub explainer: Arc<Explainer>,
    /// `None` if the command cannot change the workspace.
    pub guard: Option<Guard>,
}

/// The state of the workspace at one moment.
struct Survey {
    /// The error says why the workspace cannot be tracked.
    files: Result<TrackedFiles, String>,
    /// Empty if the workspace cannot be tracked.
    inventory: Inventory,
    /// The listed files that the user's rules keep from the model.
    hidden_by_rule: Vec<PathBuf>,
}

/// Returns the reasons to ask about a command that only a look at the workspace can find.
pub async fn concerns(
    run_context: Arc<RunContext>,
    memory: Arc<Memory>,
    kind: CommandKind,
    confinement: Confinement,
) -> Vec<Concern> {
    let gate = &run_context.gate;
    let is_writable = confinement == Confinement::Writable;
    let may_show_hidden = gate.has_rules_on_reading()
        && !kind.shows_no_file_text
        && if confinement.is_confined() { kind.runs_git } else { !gate.privacy.is_empty() };
    if !is_writable && !may_show_hidden {
        return Vec::new();
    }
    let survey = Survey::take(&run_context, &memory).await;
    blocking(move || {
        let mut concerns = Vec::new();
        if may_show_hidden {
            let place = memory.hidden.lock().exposed_place(&run_context, &survey, confinement);
            concerns.extend(place.map(Concern::HiddenFile));
        }
        if is_writable {
            let count = memory.protection.lock().without_undo(&run_context, &survey.inventory).len();
            let too_many = (count > MOST_PROTECTED).then(|| {
                format!("the sandbox can protect only {MOST_PROTECTED} of the {count} paths that have no copy")
            });
            let untracked = survey.files.err().map(|cause| format!("the workspace cannot be tracked ({cause})"));
            concerns.extend(untracked.or(too_many).map(Concern::NoUndo));
        }
        concerns
    })
    .await
}

/// A git command that shows no text of any file may see the history even if the model may not. Such a command must not
/// depend on anything that an earlier command could have set up.
pub fn is_trusted_git(run_context: &RunContext, kind: CommandKind) -> bool {
    kind.runs_git && kind.shows_no_file_text && run_context.gate.has_rules_on_reading()
}

impl Sandbox {
    /// Call this after the watch on the command has begun, since that watch copies the files that have changed.
    pub async fn build(request: Request) -> Result<Self, ToolError> {
        let survey = Survey::take(&request.run_context, &request.memory).await;
        blocking(move || request.build(&survey)).await
    }
}

impl Survey {
    async fn take(run_context: &Arc<RunContext>, memory: &Arc<Memory>) -> Self {
        let files = run_context.changes().tracked_files(&run_context.workspace).await;
        let Ok(tracked) = &files else {
            return Self { files, inventory: Inventory::default(), hidden_by_rule: Vec::new() };
        };
        let inventory = tracked.tree().inventory(build_output::has_name_of_output).await;
        let hidden_by_rule = hidden::listed_files(run_context, memory, tracked, inventory.generation).await;
        Self { files, inventory, hidden_by_rule }
    }
}

impl Request {
    fn build(self, survey: &Survey) -> Result<Sandbox, ToolError> {
        let Self { run_context, memory, kind, .. } = &self;
        let bubblewrap = run_context.bubblewrap().unwrap_or(Err("the sandbox is off".into())).map_err(ToolError)?;
        let root = run_context.workspace.root();
        let mut layout = Layout::new(&self.scratch, self.has_network());
        let outside = self.show_outside(&mut layout);
        layout.set(root.into(), if kind.only_looks { Mount::Readable } else { Mount::Writable });
        let hides_history = memory.hidden.lock().cover(&self, survey, &outside, &mut layout)?;
        let guard = (!kind.only_looks).then(|| memory.protection.lock().apply(&self, survey, &mut layout));

        let mut wrapper = vec![bubblewrap.program.clone().into()];
        wrapper.extend(layout.arguments(&bubblewrap, &self.folder)?);
        wrapper.extend(variables::arguments(&self.outer_env, &self.env, hides_history));
        wrapper.push("--".into());
        let explainer = Arc::new(Explainer::new(&self, layout, hides_history));
        Ok(Sandbox { wrapper, explainer, guard })
    }

    /// Shows the paths outside the workspace. Returns the real paths of those that may hold a secret file.
    fn show_outside(&self, layout: &mut Layout) -> Vec<PathBuf> {
        let RunContext { workspace, settings, .. } = &*self.run_context;
        let root = workspace.root();
        if let Some(home) = self.home().filter(|_| !is_trusted_git(&self.run_context, self.kind)) {
            layout.show(home, Mount::Private(self.scratch.join("home")));
        }
        let Toolchains { installations, caches } = Toolchains::find(&self.outer_env, root, &self.folder);
        let readable = configured_paths(&self.run_context, &settings.shell.readable);
        let writable = configured_paths(&self.run_context, &settings.shell.writable);
        for path in installations.iter().chain(&readable).chain(&writable) {
            layout.show(path, Mount::Readable);
        }
        // The history of a linked worktree or a submodule is outside the workspace.
        if let Some(shared) = protected::repository(root).and_then(|repository| repository.shared_folder()) {
            layout.set(shared, Mount::Readable);
        }
        let cache = if self.kind.only_looks { Mount::Readable } else { Mount::Cache };
        caches.iter().for_each(|path| layout.show(path, cache.clone()));
        writable.iter().filter(|_| !self.kind.only_looks).for_each(|path| layout.show(path, Mount::Writable));
        let shown = installations.into_iter().chain(readable).chain(writable);
        shown.filter_map(|path| path.canonicalize().ok()).filter(|real| !real.starts_with(root)).collect()
    }

    fn home(&self) -> Option<&Path> {
        self.outer_env.get("HOME").map(Path::new).filter(|home| home.is_absolute() && home.parent().is_some())
    }

    fn has_network(&self) -> bool {
        self.run_context.settings.shell.network && !self.kind.only_looks
    }
}

/// Makes the paths of a setting absolute. A path in the workspace is left out if it leads through a link, since a
/// command may have made that link.
fn configured_paths(run_context: &RunContext, paths: &[PathBuf]) -> Vec<PathBuf> {
    let workspace = &run_context.workspace;
    let places =
        paths.iter().map(|path| workspace.place(vantage_config::expand_home(path, run_context.env.get("HOME"))));
    let resolve = |place: vantage_workspace::Place| match place.named.strip_prefix(workspace.root()) {
        Ok(inside) if inside.starts_with("..") => Some(place.real),
        Ok(_) => (place.real == place.named).then_some(place.real),
        Err(_) => Some(place.named),
    };
    places.filter_map(resolve).collect()
}
