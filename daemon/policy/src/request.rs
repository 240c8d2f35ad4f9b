//! The description of a tool call that the gate decides on.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use serde_json::{Map, Value};
use vantage_protocol::ApprovalMode;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
    pub effect: Effect,
    pub accesses: &'a [Access],
    pub mode: ApprovalMode,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Edit,
    Rename,
    Remove,
    /// The call runs its `command` argument in a shell.
    Shell(Confinement),
    /// The call fetches its `url` argument.
    Fetch(Host),
    /// The call has no effect of its own, but may ask the user or the gate while it runs.
    Interactive,
    /// The call goes to a user's tool or an MCP tool, whose effect is not known.
    Unknown,
}

/// Where a shell command runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Confinement {
    /// In the sandbox, with a read-only workspace.
    ReadOnly,
    /// In the sandbox, with a workspace that the command may change.
    Writable,
    /// Outside the sandbox, because the call asks to be `unconfined`.
    Lifted,
    /// There is no sandbox for the command.
    Unavailable,
}

impl Confinement {
    pub fn is_confined(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Writable)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Host {
    /// The user has allowed this conversation to reach the host.
    Approved,
    Public,
    /// The host is this machine, or is on its local network.
    Private,
}

/// A path that a call would touch.
pub struct Access {
    /// The name of the argument that holds the path.
    pub argument: &'static str,
    /// The path with symbolic links resolved.
    pub real: PathBuf,
    /// The absolute path as it was requested, with links unresolved.
    pub named: PathBuf,
}

impl Request<'_> {
    pub(crate) fn leaves_sandbox(&self) -> bool {
        self.effect == Effect::Shell(Confinement::Lifted)
    }

    /// Whether `pattern` matches any form of the argument. A pattern that is too costly to evaluate counts as a match.
    /// If `root` is a worktree, an absolute pattern is also tried on the path that a file has in `origin`.
    pub(crate) fn may_match(&self, key: &str, pattern: &Regex, root: &Path, origin: Option<&Path>) -> bool {
        let matches = |text: &str| pattern.is_match(text).unwrap_or(true);
        match self.access(key) {
            Some(Access { real, named, .. }) => {
                let in_origin =
                    |path: &Path| Some(origin.filter(|_| is_absolute(pattern))?.join(path.strip_prefix(root).ok()?));
                [real, named].iter().any(|path| {
                    matches(&path_for_pattern(pattern, path, root))
                        || in_origin(path).is_some_and(|path| matches(&path.to_string_lossy()))
                })
            }
            None => matches(&self.argument(key)),
        }
    }

    /// Whether `pattern` matches the resolved argument. Only an absolute pattern can match outside the workspace.
    pub(crate) fn surely_matches(&self, key: &str, pattern: &Regex, root: &Path) -> bool {
        let matches = |text: &str| pattern.is_match(text).unwrap_or(false);
        match self.access(key) {
            Some(Access { real, .. }) => {
                (is_absolute(pattern) || real.starts_with(root)) && matches(&path_for_pattern(pattern, real, root))
            }
            None => matches(&self.argument(key)),
        }
    }

    fn access(&self, key: &str) -> Option<&Access> {
        self.accesses.iter().find(|access| access.argument == key)
    }

    /// Returns the argument as text. A missing argument is the empty string, and a value that is not a string is its
    /// JSON.
    pub(crate) fn argument(&self, key: &str) -> Cow<'_, str> {
        match self.arguments.get(key) {
            None | Some(Value::Null) => "".into(),
            Some(Value::String(text)) => text.into(),
            Some(other) => other.to_string().into(),
        }
    }
}

/// A pattern that starts with `^/` is matched against the absolute path. Other patterns are matched against the path
/// relative to the workspace.
fn path_for_pattern<'p>(pattern: &Regex, path: &'p Path, root: &Path) -> Cow<'p, str> {
    if is_absolute(pattern) { path } else { path.strip_prefix(root).unwrap_or(path) }.to_string_lossy()
}

fn is_absolute(pattern: &Regex) -> bool {
    pattern.as_str().starts_with("^/")
}
