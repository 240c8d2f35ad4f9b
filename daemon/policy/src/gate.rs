//! Decides whether a tool call is allowed, denied or needs approval.
//!
//! The checks run in this order: denials, calls that always need approval, allow rules, and then the approval mode.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Map;
use vantage_protocol::{ApprovalMode, Risk};

use crate::allowed::{AllowRules, ShellCall};
use crate::rules::Rule;
use crate::{Access, Confinement, Effect, Host, Privacy, Request, Rules, SavedRule, secret};

pub struct Gate {
    /// The workspace's canonical root.
    pub root: PathBuf,
    /// The workspace is the home folder or `/`, so being inside it does not make a path safe.
    pub broad: bool,
    /// Vantage's own files, which hold keys and all conversations. Each is matched as a prefix, to include SQLite's
    /// WAL.
    pub own_files: Vec<PathBuf>,
    /// Denies renaming or removing files outside the workspace, instead of asking.
    pub moves_stay_inside: bool,
    pub rules: Rules,
    pub privacy: Privacy,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask(Concern),
    /// The call is denied for this reason.
    Deny(String),
}

/// Why a call needs the user's approval.
#[derive(Debug, Clone, PartialEq)]
pub enum Concern {
    Secret(PathBuf),
    Protected(PathBuf),
    /// The call changes a file that can run code or grant rights.
    ExecutableConfig(PathBuf),
    /// The call contains an API key, which must not be stored in a saved rule.
    Key,
    /// The edit puts a secret into a file that does not hold it yet.
    NewSecret {
        source: String,
        file: String,
    },
    Rule(String),
    /// One of the user's hooks asks first, for this reason.
    Hook(String),
    Outside(PathBuf),
    BroadWorkspace,
    /// The approval mode does not allow this effect.
    Mode(Effect),
    /// The command line has syntax that can do more than its simple commands show.
    Syntax(&'static str),
    /// Undo could not take back all that a confined command can change, for this reason.
    NoUndo(String),
    /// The command could read a file that the model may not see. The text says where that file is.
    HiddenFile(&'static str),
}

impl Concern {
    /// Whether an allow rule can override this concern.
    pub fn is_waivable(&self) -> bool {
        matches!(
            self,
            Self::ExecutableConfig(_) | Self::Outside(_) | Self::BroadWorkspace | Self::Mode(_) | Self::NoUndo(_)
        )
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(path) => write!(f, "{} may hold secrets", path.display()),
            Self::Protected(path) => write!(f, "{} is protected", path.display()),
            Self::ExecutableConfig(path) => write!(f, "a change to {} can run code or grant rights", path.display()),
            Self::Key => f.write_str("it holds a key"),
            Self::NewSecret { source, file } => write!(f, "it writes a secret ({source}) into {file}"),
            Self::Rule(name) => write!(f, "the rule {name} asks first"),
            Self::Hook(reason) if reason.is_empty() => f.write_str("a hook asks first"),
            Self::Hook(reason) => write!(f, "a hook asks first: {reason}"),
            Self::Outside(path) => write!(f, "{} is outside the workspace", path.display()),
            Self::BroadWorkspace => f.write_str("the workspace is the home folder or /"),
            Self::Mode(Effect::Remove) => f.write_str("it removes a file"),
            Self::NoUndo(cause) => write!(f, "undo could not take it back, as {cause}"),
            Self::HiddenFile(place) => {
                write!(f, "it could read a file in {place} that your settings keep from the model")
            }
            Self::Mode(Effect::Shell(Confinement::Writable)) => f.write_str("it runs a command that may change files"),
            Self::Mode(Effect::Shell(Confinement::Lifted)) => f.write_str("it runs a command outside the sandbox"),
            Self::Mode(Effect::Shell(_)) => f.write_str("it runs a command"),
            Self::Mode(Effect::Fetch(Host::Private)) => f.write_str("it reaches this machine or its network"),
            Self::Mode(Effect::Fetch(_)) => f.write_str("it reaches a new host"),
            Self::Mode(Effect::Unknown) => f.write_str("it is a tool of your own or of an MCP server"),
            Self::Syntax(unchecked_reason) => f.write_str(unchecked_reason),
            Self::Mode(_) => f.write_str("it changes a file"),
        }
    }
}

impl Gate {
    pub fn judge(&self, request: &Request<'_>) -> Verdict {
        let outside = request.accesses.iter().find(|access| !access.real.starts_with(&self.root));
        let outside = outside.map(|access| Concern::Outside(access.real.clone()));
        let call = ShellCall::of(request, &self.root);
        let line = call.as_ref().map(|call| &call.line);
        // The sandbox hides protected files from a confined command. For any other command, check each of its words as
        // a possible path.
        let is_confined = matches!(request.effect, Effect::Shell(confinement) if confinement.is_confined());
        let command_paths = call.as_ref().filter(|_| !is_confined).map(possible_paths);
        let privacy_denial = request
            .accesses
            .iter()
            .flat_map(|access| [&access.real, &access.named])
            .find_map(|path| self.privacy.denial(path));
        let read_denial = |access: &Access| {
            if let Verdict::Deny(cause) = self.judge_read(&access.real, &access.named) { Some(cause) } else { None }
        };
        if let Some(cause) = privacy_denial.or_else(|| command_paths.iter().flatten().find_map(read_denial)) {
            return Verdict::Deny(cause);
        }
        let first_matching = |rules: &[Rule]| {
            rules.iter().find(|rule| rule.may_apply(request, line, &self.root)).map(|rule| rule.name.clone())
        };
        if let Some(rule) = first_matching(&self.rules.deny) {
            return Verdict::Deny(format!("the rule {rule} denies it"));
        }
        if let Some(outside) = outside
            .as_ref()
            .filter(|_| self.moves_stay_inside && matches!(request.effect, Effect::Rename | Effect::Remove))
        {
            return Verdict::Deny(format!("{outside}, and `file_ops.restrict_to_project_root` is on"));
        }
        if let Some(concern) =
            request.accesses.iter().chain(command_paths.iter().flatten()).find_map(|access| self.sensitive_file(access))
        {
            return Verdict::Ask(concern);
        }
        let warning =
            self.risks(request).into_iter().find(|(level, _)| *level == Risk::Warn).map(|(_, rule)| rule.name.clone());
        if let Some(rule) = first_matching(&self.rules.ask).or(warning) {
            return Verdict::Ask(Concern::Rule(rule));
        }
        if self.allow_rules(&[], &[]).cover(request, call.as_ref()) {
            return Verdict::Allow;
        }
        let mode_allows = match request.effect {
            Effect::Read | Effect::Interactive | Effect::Fetch(Host::Approved) => true,
            Effect::Shell(Confinement::ReadOnly) => true,
            Effect::Edit | Effect::Rename | Effect::Shell(Confinement::Writable) => request.mode >= ApprovalMode::Edits,
            Effect::Fetch(Host::Public) | Effect::Unknown => request.mode >= ApprovalMode::Auto,
            Effect::Remove | Effect::Shell(_) | Effect::Fetch(Host::Private) => false,
        };
        let broad = (self.broad && !request.accesses.is_empty()).then_some(Concern::BroadWorkspace);
        // Syntax matters only to rules, so it is not the reason to give where there is a sandbox.
        let has_no_sandbox = request.effect == Effect::Shell(Confinement::Unavailable);
        let unchecked_reason = line.filter(|_| has_no_sandbox).and_then(|line| line.unchecked_reason);
        let mode_concern = unchecked_reason.map_or(Concern::Mode(request.effect), Concern::Syntax);
        outside
            .or_else(|| self.executable_config_change(request))
            .or(broad)
            .or((!mode_allows).then_some(mode_concern))
            .map_or(Verdict::Allow, Verdict::Ask)
    }

    /// Decides whether one file may be read, by any tool or feature.
    pub fn judge_read(&self, real: &Path, named: &Path) -> Verdict {
        let accesses = &[Access { argument: "path", real: real.into(), named: named.into() }];
        self.judge(&Request {
            tool: "read",
            arguments: &Map::new(),
            effect: Effect::Read,
            accesses,
            mode: ApprovalMode::Ask,
        })
    }

    /// Whether an allowed search or listing must leave out the file at `real`.
    pub fn hides(&self, real: &Path) -> bool {
        match self.judge_read(real, real) {
            Verdict::Allow => false,
            Verdict::Ask(concern) => !concern.is_waivable(),
            Verdict::Deny(_) => true,
        }
    }

    /// Whether one of the user's rules blocks reading the file. Being secret or outside the workspace does not count.
    pub fn hides_by_rule(&self, real: &Path) -> bool {
        matches!(self.judge_read(real, real), Verdict::Deny(_) | Verdict::Ask(Concern::Rule(_)))
    }

    /// Whether `hides_by_rule` can be true for any file of the workspace.
    pub fn has_rules_on_reading(&self) -> bool {
        let warnings = self.rules.risks.iter().filter(|(level, _)| *level == Risk::Warn).map(|(_, rule)| rule);
        let mut rules = self.rules.deny.iter().chain(&self.rules.ask).chain(warnings);
        let overlaps = |folder: &Path| folder.starts_with(&self.root) || self.root.starts_with(folder);
        self.privacy.folders().any(overlaps) || rules.any(|rule| rule.is_for_tool("read"))
    }

    /// Returns the risk level to show with the approval.
    pub fn risk(&self, request: &Request<'_>, concern: &Concern) -> Risk {
        let default_risk = match concern {
            Concern::Secret(_)
            | Concern::Protected(_)
            | Concern::ExecutableConfig(_)
            | Concern::Key
            | Concern::NoUndo(_)
            | Concern::HiddenFile(_)
            | Concern::NewSecret { .. }
            | Concern::Mode(Effect::Remove) => Risk::Warn,
            Concern::Outside(_) if request.effect != Effect::Read => Risk::Warn,
            _ => Risk::Info,
        };
        self.risks(request).into_iter().map(|(level, _)| *level).max().unwrap_or(default_risk)
    }

    /// Returns a rule that would allow this call without asking in future, together with the rules in `saved`.
    pub fn rule_for(&self, request: &Request<'_>, concern: &Concern, saved: &[SavedRule]) -> Option<SavedRule> {
        let call = ShellCall::of(request, &self.root);
        let rule = self.allow_rules(&compile(saved), saved).missing_rule(request, call.as_ref())?;
        let all = [saved, std::slice::from_ref(&rule)].concat();
        self.is_allowed_by_saved_rules(request, concern, &all).then_some(rule)
    }

    /// Whether the saved rules already allow this call.
    pub fn is_allowed_by_saved_rules(&self, request: &Request<'_>, concern: &Concern, saved: &[SavedRule]) -> bool {
        let call = ShellCall::of(request, &self.root);
        // A rule that the user wrote for `unconfined` commands accepts that such a command can read every file.
        if let (Concern::HiddenFile(_), Effect::Shell(confinement)) = (concern, request.effect) {
            let mut rules = self.allow_rules(&[], &[]);
            rules.patterns.retain(|rule| rule.says_unconfined());
            return !confinement.is_confined() && rules.cover(request, call.as_ref());
        }
        concern.is_waivable() && self.allow_rules(&compile(saved), saved).cover(request, call.as_ref())
    }

    fn allow_rules<'a>(&'a self, compiled: &'a [Rule], saved: &'a [SavedRule]) -> AllowRules<'a> {
        AllowRules { root: &self.root, patterns: self.rules.allow.iter().chain(compiled).collect(), saved }
    }

    fn risks(&self, request: &Request<'_>) -> Vec<&(Risk, Rule)> {
        let call = (!self.rules.risks.is_empty()).then(|| ShellCall::of(request, &self.root)).flatten();
        let line = call.map(|call| call.line);
        self.rules.risks.iter().filter(|(_, rule)| rule.may_apply(request, line.as_ref(), &self.root)).collect()
    }

    fn sensitive_file(&self, access: &Access) -> Option<Concern> {
        let real = access.real.as_os_str().as_encoded_bytes();
        if self.own_files.iter().any(|own_file| real.starts_with(own_file.as_os_str().as_encoded_bytes())) {
            return Some(Concern::Secret(access.real.clone()));
        }
        self.relative_paths(access).find_map(|path| {
            let secret = secret::is_secret(path).then(|| Concern::Secret(path.into()));
            secret.or_else(|| secret::is_protected(path).then(|| Concern::Protected(path.into())))
        })
    }

    fn executable_config_change(&self, request: &Request<'_>) -> Option<Concern> {
        let is_change = matches!(request.effect, Effect::Edit | Effect::Rename | Effect::Remove);
        let mut changed = request.accesses.iter().filter(|_| is_change).flat_map(|access| self.relative_paths(access));
        changed.find(|path| secret::is_executable_config(path)).map(|path| Concern::ExecutableConfig(path.into()))
    }

    /// Returns the real path, and also the requested path if that differs. Both are relative to the workspace.
    fn relative_paths<'a>(&'a self, Access { real, named, .. }: &'a Access) -> impl Iterator<Item = &'a Path> {
        let other = (named.as_os_str() != real.as_os_str()).then_some(named);
        [real].into_iter().chain(other).map(|path| path.strip_prefix(&self.root).unwrap_or(path))
    }
}

/// Compiles the saved rules that have patterns.
fn compile(saved: &[SavedRule]) -> Vec<Rule> {
    let with_patterns = saved.iter().filter(|saved| saved.commands.is_empty());
    with_patterns.filter_map(|saved| Rule::new(saved.to_string(), &saved.tool, &saved.arguments).ok()).collect()
}

/// Treats each word of a command as a path, relative to each folder that the command may run in.
fn possible_paths(ShellCall { line, folders }: &ShellCall) -> Vec<Access> {
    let words =
        line.commands.iter().flat_map(|simple| simple.words.iter().skip(1)).flat_map(|word| word.split(['=', ':']));
    let paths = words.flat_map(|word| folders.possible.iter().map(move |folder| folder.join(word)));
    paths
        .map(|path| Access { argument: "", real: path.canonicalize().unwrap_or_else(|_| path.clone()), named: path })
        .collect()
}
