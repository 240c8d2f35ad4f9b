//! What the gate is asked about.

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
    /// Runs its `command` argument in a shell.
    Shell {
        confined: bool,
    },
    /// Gets its `url` argument.
    Fetch(Host),
    /// Nothing by itself, but it may ask the user or the gate as it goes.
    Interactive,
    /// Whatever a tool of the user's or of an MCP server does.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Host {
    /// The user has let this conversation reach it.
    Approved,
    Public,
    /// On this machine or its network.
    Private,
}

/// A path that a call would touch.
pub struct Access {
    /// The argument that names it.
    pub argument: &'static str,
    /// With links followed.
    pub real: PathBuf,
    /// Absolute, as it was named.
    pub named: PathBuf,
}

impl Request<'_> {
    /// Whether `pattern` matches the argument in any spelling. One that is too costly to decide counts as a match.
    pub(crate) fn may_match(&self, key: &str, pattern: &Regex, root: &Path) -> bool {
        let matches = |text: &str| pattern.is_match(text).unwrap_or(true);
        match self.access(key) {
            Some(Access { real, named, .. }) => {
                [real, named].iter().any(|path| matches(&spelling(pattern, path, root)))
            }
            None => matches(&self.argument(key)),
        }
    }

    /// Whether it matches what the argument really is. Only an absolute pattern reaches outside the workspace.
    pub(crate) fn surely_matches(&self, key: &str, pattern: &Regex, root: &Path) -> bool {
        let matches = |text: &str| pattern.is_match(text).unwrap_or(false);
        match self.access(key) {
            Some(Access { real, .. }) => {
                (is_absolute(pattern) || real.starts_with(root)) && matches(&spelling(pattern, real, root))
            }
            None => matches(&self.argument(key)),
        }
    }

    fn access(&self, key: &str) -> Option<&Access> {
        self.accesses.iter().find(|access| access.argument == key)
    }

    /// Nothing is the empty string, and a value that is no string is its JSON.
    pub(crate) fn argument(&self, key: &str) -> Cow<'_, str> {
        match self.arguments.get(key) {
            None | Some(Value::Null) => "".into(),
            Some(Value::String(text)) => text.into(),
            Some(other) => other.to_string().into(),
        }
    }
}

/// A pattern that starts with `^/` sees the absolute path; any other, the path from the workspace.
fn spelling<'p>(pattern: &Regex, path: &'p Path, root: &Path) -> Cow<'p, str> {
    if is_absolute(pattern) { path } else { path.strip_prefix(root).unwrap_or(path) }.to_string_lossy()
}

fn is_absolute(pattern: &Regex) -> bool {
    pattern.as_str().starts_with("^/")
}
