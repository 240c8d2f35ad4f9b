//! Tells the model when the sandbox has stood in a command's way. A failure with another cause gets no note, so that the
//! model does not ask to leave the sandbox for nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_policy::CommandKind;
use vantage_workspace::blocking;
use vantage_workspace::sandbox::Layout;

use super::Request;

/// What programs print when they cannot write, in lower case.
const WRITE_ERRORS: &[&str] =
    &["read-only file system", "erofs", "readonly database", "device or resource busy", "ebusy", "cross-device link"];
/// What programs print when they cannot reach a host or a socket, in lower case.
const NETWORK_ERRORS: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "name or service not known",
    "connection refused",
    "couldn't connect",
    "could not connect",
    "cannot connect",
    "failed to connect",
    "dial tcp",
    "eai_again",
    "econnrefused",
    "enetunreach",
    "enotfound",
    "enotcached",
    "--offline",
    "offline mode",
];
const PRIVILEGE_ERRORS: &[&str] = &["no new privileges", "operation not permitted", "must be owned by uid 0"];
const HISTORY_ERRORS: &[&str] = &["bad object", "not a git repository", "unable to read", "unknown revision"];
/// At most this many words of a command and its output are tried as paths.
const MOST_PATHS: usize = 100;
const MOST_NAMES: usize = 3;

pub struct Explainer {
    command: String,
    layout: Layout,
    root: PathBuf,
    folder: PathBuf,
    home: Option<PathBuf>,
    kind: CommandKind,
    has_network: bool,
    hides_history: bool,
    /// The names of the variables that the sandbox has removed.
    withheld: Vec<String>,
}

/// Returns a note for the end of a command's result, or nothing. A command that is not confined has no explainer.
pub async fn explain(explainer: Option<Arc<Explainer>>, output: &str, has_failed: bool) -> String {
    let Some(explainer) = explainer else { return String::new() };
    let output = output.to_owned();
    blocking(move || explainer.note(&output, has_failed)).await
}

impl Explainer {
    pub(super) fn new(request: &Request, layout: Layout, hides_history: bool) -> Self {
        let mut withheld: Vec<_> = request.run_context.child_env().into_keys().collect();
        withheld.retain(|name| !request.outer_env.contains_key(name));
        Self {
            command: request.command.clone(),
            layout,
            root: request.run_context.workspace.root().into(),
            folder: request.folder.clone(),
            home: request.home().map(Into::into),
            kind: request.kind,
            has_network: request.has_network(),
            hides_history,
            withheld,
        }
    }

    fn note(&self, output: &str, has_failed: bool) -> String {
        // A pipe hides the exit code, so the output of a command that succeeded counts too. The output of one that only
        // looked is the text of files, which can hold any words.
        let errors = if has_failed || !self.kind.only_looks { output } else { "" };
        let lower_case = errors.to_lowercase();
        let reports = |signs: &[&str]| signs.iter().any(|sign| lower_case.contains(sign));
        let mut causes = Vec::new();
        // `git stash` fails without a message, and the rest of the line may then succeed.
        if self.kind.changes_repository {
            causes.push("Git cannot change the repository here, so it cannot stash, stage or commit.".to_owned());
        } else if reports(WRITE_ERRORS) {
            causes.push(match self.kind.only_looks {
                true => {
                    "This command seemed only to read, so it could not write. Run it with `bash -c` to write.".into()
                }
                false => "It cannot change .git, existing ignored files other than build output, secret or very large \
                          files, editors' and agents' settings, or anything outside the workspace."
                    .to_owned(),
            });
        }
        let has_no_result = has_failed || output.trim().is_empty();
        if !self.has_network && (reports(NETWORK_ERRORS) || self.kind.needs_network && has_no_result) {
            causes.push("It has no network, and cannot reach a server that another command has started.".into());
        }
        if has_failed && reports(PRIVILEGE_ERRORS) {
            causes.push("It cannot gain privileges.".into());
        }
        if self.hides_history && reports(HISTORY_ERRORS) {
            causes.push("Git's history is hidden from a command that does not name `git`.".into());
        }
        let failure = if has_failed { output } else { "" };
        let is_named = |name: &str| [&*self.command, failure].iter().any(|text| text.contains(name));
        let covered = self.layout.covered().filter_map(|path| path.strip_prefix(&self.root).ok());
        let covered = covered.filter(|path| !path.starts_with(".git"));
        // Git reports a file that looks empty as changed.
        let is_mentioned = |name: &str| is_named(name) || (self.kind.runs_git && output.contains(name));
        let covered = covered.filter(|path| path.file_name().is_some_and(|name| is_mentioned(&name.to_string_lossy())));
        causes.extend(listing(
            "These are secret or excluded, so they look empty or cannot be read",
            covered.map(Path::display),
        ));
        causes.extend(listing(
            "It does not see these real paths",
            self.unseen_paths(failure).iter().map(|path| path.display()),
        ));
        let withheld = self.withheld.iter().filter(|name| is_named(name));
        causes.extend(listing("It does not get these variables", withheld));
        if causes.is_empty() {
            return String::new();
        }
        format!(
            "\n[The command ran in the sandbox. {} If the task needs more, set `unconfined`, which asks the user.]",
            causes.join(" ")
        )
    }

    /// Returns the paths outside the sandbox that the command or its error names. A path in the home folder counts even
    /// if it does not exist, because a write there succeeds and is then lost.
    fn unseen_paths(&self, failure: &str) -> Vec<PathBuf> {
        let is_separator = |c: char| c.is_whitespace() || "'\"`‘’:;,=()<>|&".contains(c);
        let words = self.command.split(is_separator).chain(failure.split(is_separator));
        let mut paths = Vec::new();
        for path in words.filter_map(|word| self.as_outside_path(word)).take(MOST_PATHS) {
            let is_in_home = self.home.as_ref().is_some_and(|home| path.starts_with(home));
            let is_provided = ["/dev", "/proc", "/tmp"].iter().any(|folder| path.starts_with(folder)) && !is_in_home;
            let real = path.canonicalize().ok().or_else(|| is_in_home.then(|| path.clone()));
            let unseen = real.filter(|real| !is_provided && real.parent().is_some() && !self.layout.shows(real));
            paths.extend(unseen.filter(|real| !paths.contains(real)));
        }
        paths
    }

    fn as_outside_path(&self, word: &str) -> Option<PathBuf> {
        let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| word.strip_prefix(home));
        match in_home.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => Some(self.home.as_ref()?.join(rest.trim_start_matches('/'))),
            None => (word.starts_with('/') || word.starts_with("../")).then(|| self.folder.join(word)),
        }
    }
}

fn listing(heading: &str, names: impl Iterator<Item = impl ToString>) -> Option<String> {
    let names: Vec<_> = names.take(MOST_NAMES).map(|name| name.to_string()).collect();
    (!names.is_empty()).then(|| format!("{heading}: {}.", names.join(", ")))
}
