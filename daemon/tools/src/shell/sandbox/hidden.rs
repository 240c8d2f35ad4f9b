//! Finds what a command may not read: secret files, the files that the user's rules keep from the model, and a git
//! history that holds one of the latter.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use vantage_agent::{RunContext, ToolError};
use vantage_changes::TrackedFiles;
use vantage_policy::Confinement;
use vantage_workspace::blocking;
use vantage_workspace::git::Repository;
use vantage_workspace::sandbox::{FolderSearch, Layout, Mount, file_version};

use super::{Memory, Request, Survey, is_trusted_git, protected};

/// The depth to which toolchains and ignored folders are searched for secret files.
pub(super) const SECRET_DEPTH: usize = 2;
/// These folders are large, and hold no secret of the user's.
const NOT_SEARCHED: [&str; 2] = ["node_modules", "__pycache__"];
/// Toolchains keep their list of certificate authorities under these names.
pub(super) const CERTIFICATE_LISTS: [&str; 2] = ["cacert.pem", "cert.pem"];
/// A history that takes longer to list counts as holding a hidden file.
const HISTORY_TIME: Duration = Duration::from_secs(3);
/// Bubblewrap takes at most 9,000 arguments.
const MOST_COVERED: usize = 1500;

#[derive(Default)]
pub struct HiddenFiles {
    /// The rules and the model for which the other fields were worked out.
    rules: String,
    /// The result of `listed_files`, with the generation of the tree.
    listed: Option<(u64, Vec<PathBuf>)>,
    search: FolderSearch,
    /// By the top folder of each repository.
    histories: HashMap<PathBuf, History>,
    /// Whether each secret file is as the last commit has it, with the versions of the file and of git's log.
    committed: HashMap<PathBuf, ((Option<u64>, u64), bool)>,
}

#[derive(Default)]
struct History {
    version: Vec<Option<u64>>,
    /// The history holds a file that `privacy` or a rule on `read` keeps from the model.
    has_hidden: bool,
    /// The history holds a file that `privacy` keeps from the model.
    has_private: bool,
}

/// Returns the files of the tree that the user's rules keep from the model.
pub async fn listed_files(
    run_context: &Arc<RunContext>,
    memory: &Arc<Memory>,
    tracked: &TrackedFiles,
    generation: u64,
) -> Vec<PathBuf> {
    if !run_context.gate.has_rules_on_reading() {
        return Vec::new();
    }
    let recall = {
        let run_context = run_context.clone();
        let memory = memory.clone();
        move || memory.hidden.lock().under_rules_of(&run_context).listed.clone()
    };
    if let Some((_, files)) = blocking(recall).await.filter(|(known, _)| *known == generation) {
        return files;
    }
    let run_context = run_context.clone();
    let files = tracked.tree().files_matching(move |path| run_context.gate.hides_by_rule(path)).await;
    let listed = Some((generation, files.clone()));
    let memory = memory.clone();
    blocking(move || memory.hidden.lock().listed = listed).await;
    files
}

impl HiddenFiles {
    /// Says where a command could read a file that it may not see, if nothing keeps the command from that file.
    pub(super) fn exposed_place(
        &mut self,
        run_context: &RunContext,
        survey: &Survey,
        confinement: Confinement,
    ) -> Option<&'static str> {
        let found = self.under_rules_of(run_context).in_workspace(run_context, survey);
        let is_confined = confinement.is_confined();
        if !is_confined && found.iter().any(|path| run_context.gate.privacy.denial(path).is_some()) {
            return Some("the workspace");
        }
        let is_exposed = repositories(&found).any(|repository| {
            let history = self.history(run_context, &repository);
            if is_confined { history.has_hidden } else { history.has_private }
        });
        is_exposed.then_some("git's history")
    }

    /// Covers everything that the command may not read. `outside` has the folders that the sandbox shows besides the
    /// workspace. Returns whether git's history is covered.
    pub(super) fn cover(
        &mut self,
        request: &Request,
        survey: &Survey,
        outside: &[PathBuf],
        layout: &mut Layout,
    ) -> Result<bool, ToolError> {
        let run_context = &*request.run_context;
        let gate = &run_context.gate;
        let root = run_context.workspace.root();
        let mut found = self.under_rules_of(run_context).in_workspace(run_context, survey);

        // A command that runs git has either been approved, or shows no text of any file.
        let mut covered = BTreeSet::new();
        if gate.has_rules_on_reading() && !request.kind.runs_git {
            let hidden = repositories(&found).filter(|repository| self.history(run_context, repository).has_hidden);
            covered.extend(hidden.flat_map(|repository| repository.content_folders()));
        }
        let hides_history = !covered.is_empty();

        for folder in outside {
            let files = self.search.find(folder, SECRET_DEPTH, &|path| is_hidden(run_context, path));
            found.extend(files.into_iter().filter(|path| !CERTIFICATE_LISTS.iter().any(|name| path.ends_with(name))));
        }
        let mut secrets = Vec::new();
        for path in found {
            if path.ends_with(".git") {
                layout.set(path, Mount::Frozen);
            } else if gate.hides_by_rule(&path) {
                // Git would report a covered file as changed.
                covered.extend((!is_trusted_git(run_context, request.kind)).then(|| widest_hidden(run_context, path)));
            } else if is_secret(run_context, &path) {
                secrets.extend(Some(path).filter(|path| !request.memory.protection.lock().is_own(path)));
            } else if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
                covered.insert(path);
            }
        }
        let committed = self.committed(root, &secrets);
        let words = request.command.split(|c: char| c.is_whitespace() || "/'\"`;|&<>()=:,".contains(c));
        let words: HashSet<_> = words.map(OsStr::new).filter(|_| !request.kind.runs_git).collect();
        for secret in secrets {
            let is_named = secret.file_name().is_some_and(|name| words.contains(name));
            if committed.contains(&secret) && !is_named {
                layout.set(secret, Mount::Frozen);
            } else {
                // A program that loads `.env` by itself should go on without it. A command that names the file needs it.
                if is_named {
                    layout.make_unreadable(secret.clone());
                }
                covered.insert(secret);
            }
        }
        let own_folders = run_context.paths().folders().into_iter().flat_map(|folder| all_but(root, folder, layout));
        let closed_folders = gate.privacy.folders().filter(|it| gate.privacy.denial(it).is_some()).map(Path::to_owned);
        covered.extend(own_folders.chain(closed_folders));
        if covered.len() > MOST_COVERED {
            return Err(ToolError(format!(
                "the sandbox would have to hide {} separate files, and its limit is {MOST_COVERED}. Set `unconfined` to \
                 ask the user, or have them exclude whole folders",
                covered.len()
            )));
        }
        // If the path is a link, its target holds the text.
        for real in covered.iter().filter_map(|path| path.canonicalize().ok()).filter(|real| !root.starts_with(real)) {
            if real.starts_with(root) || !Layout::is_system(&real) || covered.contains(&real) {
                layout.set(real, Mount::Covered);
            }
        }
        Ok(hides_history)
    }

    fn under_rules_of(&mut self, run_context: &RunContext) -> &mut Self {
        let rules = format!("{:?} {}", run_context.settings.rules, run_context.model_name());
        if self.rules != rules {
            *self = Self { rules, ..Self::default() };
        }
        self
    }

    /// Returns the workspace's secret files, hidden files, sockets and `.git` entries, and a few other paths.
    fn in_workspace(&mut self, run_context: &RunContext, survey: &Survey) -> Vec<PathBuf> {
        let has_rules = run_context.gate.has_rules_on_reading();
        let depth = if has_rules { usize::MAX } else { SECRET_DEPTH };
        let matches = |path: &Path| is_hidden(run_context, path);
        if survey.files.is_err() {
            return self.search.find(run_context.workspace.root(), depth.max(2 * SECRET_DEPTH), &matches);
        }
        let mut found = [&survey.inventory.excluded[..], &survey.hidden_by_rule].concat();
        for folder in &survey.inventory.ignored_folders {
            if has_rules || !NOT_SEARCHED.iter().any(|name| folder.ends_with(name)) {
                // The deep search is only for the user's rules. Packages have files with the names of secrets.
                let is_shallow = |path: &Path| path.iter().count() <= folder.iter().count() + SECRET_DEPTH;
                let files = self.search.find(folder, depth, &matches).into_iter();
                found.extend(files.filter(|path| is_shallow(path) || run_context.gate.hides_by_rule(path)));
            }
        }
        found
    }

    fn history(&mut self, run_context: &RunContext, repository: &Repository) -> &History {
        let gate = &run_context.gate;
        let history = self.histories.entry(repository.top.clone()).or_default();
        // A history does not lose a file during a conversation, so the answer can only change while it is "no".
        if history.has_private {
            return history;
        }
        let version = repository.content_version();
        if history.version != version {
            history.version = version;
            let is_complete = repository.visit_stored_paths(Instant::now() + HISTORY_TIME, |path| {
                history.has_hidden = history.has_hidden || gate.hides_by_rule(&path);
                history.has_private = history.has_private || gate.privacy.denial(&path).is_some();
            });
            history.has_hidden |= !is_complete;
            history.has_private |= !is_complete;
        }
        history
    }

    /// Returns the secret files that are exactly as the last commit has them, such as a test's keys. Git's history shows
    /// these anyway, tests need them, and git would report them as changed if they were covered.
    fn committed(&mut self, root: &Path, secrets: &[PathBuf]) -> BTreeSet<PathBuf> {
        let Some(repository) = protected::repository(root) else { return BTreeSet::new() };
        let log_position = repository.log_position();
        let version = |path: &Path| (file_version(path), log_position);
        let is_known = |path: &Path| self.committed.get(path).is_some_and(|(known, _)| *known == version(path));
        let unknown = secrets.iter().filter(|path| path.starts_with(root) && !is_known(path));
        let unknown: Vec<_> = unknown.map(|path| (path.as_path(), version(path))).collect();
        let committed = repository.committed(unknown.iter().map(|(path, _)| *path));
        self.committed
            .extend(unknown.iter().map(|(path, version)| (path.into(), (*version, committed.contains(path)))));
        secrets
            .iter()
            .filter(|path| self.committed.get(*path).is_some_and(|(_, is_committed)| *is_committed))
            .cloned()
            .collect()
    }
}

/// Returns the paths that cover all of `folder` except the workspace, which lies in Vantage's own folder if it is a worktree.
fn all_but(root: &Path, folder: &Path, layout: &Layout) -> Vec<PathBuf> {
    let Some(real) = folder.canonicalize().ok().filter(|real| root.starts_with(real)) else {
        return vec![folder.into()];
    };
    let shown =
        root.ancestors().skip(1).take_while(|above| above.starts_with(&real)).filter(|above| layout.shows(above));
    let entries = shown.filter_map(|above| above.read_dir().ok()).flatten().flatten().map(|entry| entry.path());
    entries.filter(|path| !root.starts_with(path)).collect()
}

fn repositories(found: &[PathBuf]) -> impl Iterator<Item = Repository> {
    found.iter().filter(|path| path.ends_with(".git")).filter_map(|path| protected::repository(path.parent()?))
}

pub(super) fn is_hidden(run_context: &RunContext, path: &Path) -> bool {
    is_secret(run_context, path) || (!run_context.settings.rules.is_empty() && run_context.gate.hides_by_rule(path))
}

/// A template such as `.env.example` holds no secret.
fn is_secret(run_context: &RunContext, path: &Path) -> bool {
    let is_template =
        path.extension().is_some_and(|it| ["example", "sample", "template", "dist"].iter().any(|own| it == *own));
    !is_template && vantage_policy::is_secret(path.strip_prefix(run_context.workspace.root()).unwrap_or(path))
}

/// Returns the highest folder above the file in which the rules hide a file of any name, or else the file itself. One
/// mount then covers the whole folder.
fn widest_hidden(run_context: &RunContext, file: PathBuf) -> PathBuf {
    let root = run_context.workspace.root();
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root);
    let is_hidden = |folder: &&Path| ["a", "z.z"].iter().all(|name| run_context.gate.hides_by_rule(&folder.join(name)));
    folders.take_while(is_hidden).last().unwrap_or(&file).to_owned()
}
