//! The verdict on a request: deny rules, then what always needs a yes, then ask rules, allow rules and the defaults.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use serde_json::{Map, Value};

use crate::rules::Rule;
use crate::{Rules, secret};

pub struct Gate {
    /// The canonical workspace.
    pub root: PathBuf,
    /// The workspace is the home folder or `/`, so being inside it means nothing.
    pub broad: bool,
    /// Vantage's own files, which hold keys and every conversation. Each is a prefix, to take in SQLite's WAL.
    pub own_files: Vec<PathBuf>,
    pub rules: Rules,
}

pub struct Request<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
    pub accesses: &'a [Access],
}

/// A path that a call would touch.
pub struct Access {
    /// With links followed.
    pub real: PathBuf,
    /// Absolute, as it was named.
    pub named: PathBuf,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask(Concern),
    /// By the rule of this name.
    Deny(String),
}

/// Why a call needs the user's yes.
#[derive(Debug, PartialEq)]
pub enum Concern {
    Secret(PathBuf),
    Protected(PathBuf),
    Rule(String),
    Outside(PathBuf),
    BroadWorkspace,
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(path) => write!(f, "{} may hold secrets", path.display()),
            Self::Protected(path) => write!(f, "{} is protected", path.display()),
            Self::Rule(name) => write!(f, "the rule {name} asks first"),
            Self::Outside(path) => write!(f, "{} is outside the workspace", path.display()),
            Self::BroadWorkspace => f.write_str("the workspace is the home folder or /"),
        }
    }
}

impl Gate {
    pub fn judge(&self, request: &Request<'_>) -> Verdict {
        if let Some(rule) = self.restricting(&self.rules.deny, request) {
            return Verdict::Deny(rule.name.clone());
        }
        if let Some(concern) = request.accesses.iter().find_map(|access| self.sensitive(access)) {
            return Verdict::Ask(concern);
        }
        if let Some(rule) = self.restricting(&self.rules.ask, request) {
            return Verdict::Ask(Concern::Rule(rule.name.clone()));
        }
        if self.allowed(request) {
            return Verdict::Allow;
        }
        match request.accesses.iter().find(|access| !access.real.starts_with(&self.root)) {
            Some(outside) => Verdict::Ask(Concern::Outside(outside.real.clone())),
            None if self.broad => Verdict::Ask(Concern::BroadWorkspace),
            None => Verdict::Allow,
        }
    }

    /// The verdict on reading one file, however its text would get out.
    pub fn judge_read(&self, access: Access) -> Verdict {
        self.judge(&Request { tool: "read", arguments: &Map::new(), accesses: &[access] })
    }

    /// Whether a search or a listing that was itself let through must leave out the file at `real`.
    pub fn hides(&self, real: &Path) -> bool {
        let verdict = self.judge_read(Access { real: real.into(), named: real.into() });
        !matches!(verdict, Verdict::Allow | Verdict::Ask(Concern::Outside(_) | Concern::BroadWorkspace))
    }

    fn sensitive(&self, access: &Access) -> Option<Concern> {
        let is_own =
            |own: &PathBuf| access.real.as_os_str().as_encoded_bytes().starts_with(own.as_os_str().as_encoded_bytes());
        if self.own_files.iter().any(is_own) {
            return Some(Concern::Secret(access.real.clone()));
        }
        [&access.real, &access.named].into_iter().map(|path| self.relative(path)).find_map(|path| {
            let secret = secret::is_secret(path).then(|| Concern::Secret(path.into()));
            secret.or_else(|| secret::is_protected(path).then(|| Concern::Protected(path.into())))
        })
    }

    /// The first of `rules` that holds for any spelling of any path. A pattern too costly to decide counts as a match.
    fn restricting<'r>(&self, rules: &'r [Rule], request: &Request<'_>) -> Option<&'r Rule> {
        let matches = |pattern: &Regex, text: &str| pattern.is_match(text).unwrap_or(true);
        let holds = |(key, patterns): &(String, Vec<Regex>)| {
            patterns.iter().any(|pattern| match key.as_str() {
                "path" => request
                    .accesses
                    .iter()
                    .flat_map(|access| [&access.real, &access.named])
                    .any(|path| matches(pattern, &self.spelling(pattern, path))),
                _ => matches(pattern, &argument(request, key)),
            })
        };
        rules.iter().find(|rule| rule.tool == request.tool && rule.arguments.iter().all(holds))
    }

    /// Whether an allow rule holds for the real place of every path. Only an absolute pattern reaches outside.
    fn allowed(&self, request: &Request<'_>) -> bool {
        let matches = |pattern: &Regex, text: &str| pattern.is_match(text).unwrap_or(false);
        let holds = |(key, patterns): &(String, Vec<Regex>)| match key.as_str() {
            "path" => request.accesses.iter().all(|Access { real, .. }| {
                let reaching = patterns.iter().filter(|pattern| is_absolute(pattern) || real.starts_with(&self.root));
                reaching.into_iter().any(|pattern| matches(pattern, &self.spelling(pattern, real)))
            }),
            _ => patterns.iter().any(|pattern| matches(pattern, &argument(request, key))),
        };
        let inside = request.accesses.iter().all(|access| access.real.starts_with(&self.root));
        self.rules.allow.iter().any(|rule| {
            let in_reach = inside || rule.arguments.iter().any(|(key, _)| key == "path");
            rule.tool == request.tool && in_reach && rule.arguments.iter().all(holds)
        })
    }

    /// A pattern that starts with `^/` sees the absolute path; any other, the path from the workspace.
    fn spelling<'p>(&self, pattern: &Regex, path: &'p Path) -> Cow<'p, str> {
        if is_absolute(pattern) { path } else { self.relative(path) }.to_string_lossy()
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

fn is_absolute(pattern: &Regex) -> bool {
    pattern.as_str().starts_with("^/")
}

/// An argument as patterns see it: nothing is the empty string, and other values are their JSON.
fn argument<'a>(request: &Request<'a>, key: &str) -> Cow<'a, str> {
    match request.arguments.get(key) {
        None | Some(Value::Null) => "".into(),
        Some(Value::String(text)) => text.into(),
        Some(other) => other.to_string().into(),
    }
}
