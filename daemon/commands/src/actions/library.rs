//! All actions: the built-in ones, the project's and the user's. The files are read again for each use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::json;
use vantage_agent::Agent;
use vantage_config::{DefaultActions, Document, DocumentError, ProjectConfig};
use vantage_protocol::{Action, ActionMode, Problem, parse};
use vantage_workspace::digest;

use super::{file, privileges};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("builtin/", $name, ".md")))),*] };
}

pub static BUILT_IN: LazyLock<[Action; 6]> = LazyLock::new(|| {
    built_in!["commit", "doc", "explain", "fix", "refactor", "tests"].map(|(name, text)| {
        file::read(name, Document::new(Path::new(name), text)).expect("the built-in actions are well-formed")
    })
});

const IN_PROJECT: &str = ".vantage/actions";
const IN_CONFIG: &str = "actions";
const FILE_LIMIT: usize = 500;

#[derive(Default)]
pub struct Library {
    /// The key is the action's name in lower case.
    actions: BTreeMap<String, Entry>,
    /// The broken files, each with the name that its action would have.
    pub errors: Vec<(String, DocumentError)>,
    /// The default actions in the project's own settings.
    pub project_defaults: DefaultActions,
    /// A description of each privilege that needs the user's trust.
    pub grants: Vec<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub action: Action,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    BuiltIn,
    Project(PathBuf),
    User(PathBuf),
    Client,
}

impl Library {
    pub fn has_files(agent: &Agent, root: &Path) -> bool {
        root.join(IN_PROJECT).is_dir() || agent.paths().config.join(IN_CONFIG).is_dir()
    }

    /// The user's actions are loaded after the project's, so that a project cannot replace them.
    pub async fn load(agent: &Agent, root: &Path) -> Self {
        let root = root.to_owned();
        let folder = agent.paths().config.join(IN_CONFIG);
        let load = move || {
            let mut library = Self::of_project(&root);
            for (name, path) in Document::find(&folder, &["md"]) {
                let read = Document::read(&path).and_then(|document| file::read(&name, document));
                library.add(name, read, Source::User(path));
            }
            for action in BUILT_IN.iter() {
                let entry = || Entry { action: action.clone(), source: Source::BuiltIn };
                library.actions.entry(action.name.clone()).or_insert_with(entry);
            }
            library
        };
        vantage_workspace::blocking(load).await
    }

    pub fn of_project(root: &Path) -> Self {
        let mut library = Self { project_defaults: project_defaults(root), ..Self::default() };
        for (key, mode) in [("chat", ActionMode::Chat), ("insert", ActionMode::Insert), ("diff", ActionMode::Diff)] {
            let grant = |name| format!("action.{key} = {}, with that action's model, tools and commands", json!(name));
            library.grants.extend(library.project_defaults.of(mode).map(grant));
        }
        let folder = root.join(IN_PROJECT);
        if let Err(error) = check_link(root, &folder) {
            library.errors.push((String::new(), error));
            return library;
        }
        for (index, (name, path)) in Document::find(&folder, &["md"]).into_iter().enumerate() {
            if index == FILE_LIMIT {
                let cause = format!("a project may have {FILE_LIMIT} actions, so this file and later ones are skipped");
                library.errors.push((name, DocumentError { path, line: 1, cause }));
                break;
            }
            let read = check_link(root, &path).and_then(|()| file::read(&name, Document::read(&path)?));
            library.grants.extend(read.as_ref().ok().and_then(grant));
            library.add(name, read, Source::Project(path));
        }
        library
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.actions.get(&name.to_lowercase())
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Entry> {
        self.actions.values().filter(|entry| entry.action.enabled != Some(false))
    }

    pub async fn is_trusted(&self, agent: &Agent, root: &Path) -> Result<bool, Problem> {
        agent.trust.covers(root, &self.grants).await
    }

    fn add(&mut self, name: String, read: Result<Action, DocumentError>, source: Source) {
        match read {
            Ok(action) => drop(self.actions.insert(name.to_lowercase(), Entry { action, source })),
            Err(error) => self.errors.push((name, error)),
        }
    }
}

impl Entry {
    pub fn needs_trust(&self) -> bool {
        matches!(self.source, Source::Project(_)) && !privileges::describe(&self.action).is_empty()
    }
}

/// The digest covers the whole action, since its prompt decides what its privileges are used for.
fn grant(action: &Action) -> Option<String> {
    let privileges = Some(privileges::describe(action)).filter(|privileges| !privileges.is_empty())?;
    let digest = digest(json!(action).to_string().as_bytes());
    Some(format!("The action /{} {} (SHA-256 {digest})", action.name, privileges.join(", ")))
}

/// An error in the settings file is ignored here. It is reported where the settings are loaded.
fn project_defaults(root: &Path) -> DefaultActions {
    let written = ProjectConfig::load(root).ok().and_then(|project| project.layer(false).remove("action"));
    written.and_then(|written| parse(written).ok()).unwrap_or_default()
}

/// Checks where a link leads before the file is read, because even a parse error can quote the file.
fn check_link(root: &Path, path: &Path) -> Result<(), DocumentError> {
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    let cause = match real.strip_prefix(root) {
        Err(_) => "it leads out of the workspace",
        Ok(inner) if vantage_policy::is_secret(inner) => "it leads to a file that may hold secrets",
        Ok(_) => return Ok(()),
    };
    Err(DocumentError { path: path.into(), line: 1, cause: cause.into() })
}
