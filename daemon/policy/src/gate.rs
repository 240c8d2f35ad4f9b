//! The verdict on a request: what is denied, then what always needs a yes, then allow rules, then the approval mode.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Map;
use vantage_protocol::{ApprovalMode, Risk};

use crate::rules::Rule;
use crate::shell::{self, Line};
use crate::{Access, Effect, Host, Privacy, Request, Rules, SavedRule, secret};

pub struct Gate {
    /// The canonical workspace.
    pub root: PathBuf,
    /// The workspace is the home folder or `/`, so being inside it means nothing.
    pub broad: bool,
    /// Vantage's own files, which hold keys and every conversation. Each is a prefix, to take in SQLite's WAL.
    pub own_files: Vec<PathBuf>,
    /// Nothing outside the workspace is renamed or removed, even with a yes.
    pub moves_stay_inside: bool,
    pub rules: Rules,
    pub privacy: Privacy,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask(Concern),
    /// With the cause.
    Deny(String),
}

/// Why a call needs the user's yes.
#[derive(Debug, PartialEq)]
pub enum Concern {
    Secret(PathBuf),
    Protected(PathBuf),
    /// A change to it can run code or grant rights.
    Obeyed(PathBuf),
    /// The call spells out a key, which no rule may store.
    Key,
    Rule(String),
    Outside(PathBuf),
    BroadWorkspace,
    /// The approval mode does not let it through.
    Mode(Effect),
    /// A command line does more than its simple commands show.
    Syntax(&'static str),
}

impl Concern {
    /// Whether an allow rule can answer it.
    pub fn is_waivable(&self) -> bool {
        matches!(self, Self::Obeyed(_) | Self::Outside(_) | Self::BroadWorkspace | Self::Mode(_))
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(path) => write!(f, "{} may hold secrets", path.display()),
            Self::Protected(path) => write!(f, "{} is protected", path.display()),
            Self::Obeyed(path) => write!(f, "a change to {} can run code or grant rights", path.display()),
            Self::Key => f.write_str("it holds a key"),
            Self::Rule(name) => write!(f, "the rule {name} asks first"),
            Self::Outside(path) => write!(f, "{} is outside the workspace", path.display()),
            Self::BroadWorkspace => f.write_str("the workspace is the home folder or /"),
            Self::Mode(Effect::Remove) => f.write_str("it removes a file"),
            Self::Mode(Effect::Shell { .. }) => f.write_str("it runs a command"),
            Self::Mode(Effect::Fetch(Host::Private)) => f.write_str("it reaches this machine or its network"),
            Self::Mode(Effect::Fetch(_)) => f.write_str("it reaches a new host"),
            Self::Mode(Effect::Unknown) => f.write_str("it is a tool of your own or of an MCP server"),
            Self::Syntax(doubt) => f.write_str(doubt),
            Self::Mode(_) => f.write_str("it changes a file"),
        }
    }
}

impl Gate {
    pub fn judge(&self, request: &Request<'_>) -> Verdict {
        let outside = request.accesses.iter().find(|access| !access.real.starts_with(&self.root));
        let outside = outside.map(|access| Concern::Outside(access.real.clone()));
        let line = command_line(request);
        // A confined command cannot see what it should not. Of any other, the words are all that there is to go by.
        let mentioned = line
            .as_ref()
            .filter(|_| request.effect == Effect::Shell { confined: false })
            .map(|line| mentions(line, request));
        let barred = request
            .accesses
            .iter()
            .flat_map(|access| [&access.real, &access.named])
            .find_map(|path| self.privacy.bars(path));
        let denial = |access: &Access| {
            if let Verdict::Deny(cause) = self.judge_read(&access.real, &access.named) { Some(cause) } else { None }
        };
        if let Some(cause) = barred.or_else(|| mentioned.iter().flatten().find_map(denial)) {
            return Verdict::Deny(cause);
        }
        let catching = |rules: &[Rule]| {
            rules.iter().find(|rule| rule.catches(request, line.as_ref(), &self.root)).map(|rule| rule.name.clone())
        };
        if let Some(rule) = catching(&self.rules.deny) {
            return Verdict::Deny(format!("the rule {rule} denies it"));
        }
        if let Some(outside) = outside
            .as_ref()
            .filter(|_| self.moves_stay_inside && matches!(request.effect, Effect::Rename | Effect::Remove))
        {
            return Verdict::Deny(format!("{outside}, and `file_ops.restrict_to_project_root` is on"));
        }
        if let Some(concern) =
            request.accesses.iter().chain(mentioned.iter().flatten()).find_map(|access| self.sensitive(access))
        {
            return Verdict::Ask(concern);
        }
        let warning =
            self.risks(request).into_iter().find(|(level, _)| *level == Risk::Warn).map(|(_, rule)| rule.name.clone());
        if let Some(rule) = catching(&self.rules.ask).or(warning) {
            return Verdict::Ask(Concern::Rule(rule));
        }
        if allows(self.rules.allow.iter(), request, line.as_ref(), &self.root) {
            return Verdict::Allow;
        }
        let is_free = match request.effect {
            Effect::Read | Effect::Interactive | Effect::Shell { confined: true } | Effect::Fetch(Host::Approved) => {
                true
            }
            Effect::Edit | Effect::Rename => request.mode >= ApprovalMode::Edits,
            Effect::Fetch(Host::Public) | Effect::Unknown => request.mode >= ApprovalMode::Auto,
            Effect::Remove | Effect::Shell { confined: false } | Effect::Fetch(Host::Private) => false,
        };
        let broad = (self.broad && !request.accesses.is_empty()).then_some(Concern::BroadWorkspace);
        let unfree = line.and_then(|line| line.doubt).map_or(Concern::Mode(request.effect), Concern::Syntax);
        outside
            .or_else(|| self.obeyed(request))
            .or(broad)
            .or((!is_free).then_some(unfree))
            .map_or(Verdict::Allow, Verdict::Ask)
    }

    /// The verdict on reading one file, however its text would get out.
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

    /// Whether a search or a listing that was itself let through must leave out the file at `real`.
    pub fn hides(&self, real: &Path) -> bool {
        match self.judge_read(real, real) {
            Verdict::Allow => false,
            Verdict::Ask(concern) => !concern.is_waivable(),
            Verdict::Deny(_) => true,
        }
    }

    /// Whether a rule of the user's, rather than a file's being secret or outside, stands in the way of reading it.
    pub fn hides_by_rule(&self, real: &Path) -> bool {
        matches!(self.judge_read(real, real), Verdict::Deny(_) | Verdict::Ask(Concern::Rule(_)))
    }

    /// How loudly to ask.
    pub fn risk(&self, request: &Request<'_>, concern: &Concern) -> Risk {
        let usual = match concern {
            Concern::Secret(_)
            | Concern::Protected(_)
            | Concern::Obeyed(_)
            | Concern::Key
            | Concern::Mode(Effect::Remove) => Risk::Warn,
            Concern::Outside(_) if request.effect != Effect::Read => Risk::Warn,
            _ => Risk::Info,
        };
        self.risks(request).into_iter().map(|(level, _)| *level).max().unwrap_or(usual)
    }

    /// The narrowest rule that would spare the user this question from now on.
    pub fn rule_for(&self, request: &Request<'_>, concern: &Concern) -> Option<SavedRule> {
        let rule = SavedRule::narrowest(request, command_line(request).as_ref(), &self.root)?;
        self.is_settled(request, concern, std::slice::from_ref(&rule)).then_some(rule)
    }

    /// Whether the user has answered this question for good.
    pub fn is_settled(&self, request: &Request<'_>, concern: &Concern, saved: &[SavedRule]) -> bool {
        let saved: Vec<_> =
            saved.iter().filter_map(|saved| Rule::new(saved.to_string(), &saved.tool, &saved.arguments).ok()).collect();
        concern.is_waivable()
            && allows(self.rules.allow.iter().chain(&saved), request, command_line(request).as_ref(), &self.root)
    }

    fn risks(&self, request: &Request<'_>) -> Vec<&(Risk, Rule)> {
        let line = (!self.rules.risks.is_empty()).then(|| command_line(request)).flatten();
        self.rules.risks.iter().filter(|(_, rule)| rule.catches(request, line.as_ref(), &self.root)).collect()
    }

    fn sensitive(&self, access: &Access) -> Option<Concern> {
        let real = access.real.as_os_str().as_encoded_bytes();
        if self.own_files.iter().any(|own| real.starts_with(own.as_os_str().as_encoded_bytes())) {
            return Some(Concern::Secret(access.real.clone()));
        }
        self.names(access).find_map(|path| {
            let secret = secret::is_secret(path).then(|| Concern::Secret(path.into()));
            secret.or_else(|| secret::is_protected(path).then(|| Concern::Protected(path.into())))
        })
    }

    fn obeyed(&self, request: &Request<'_>) -> Option<Concern> {
        let is_change = matches!(request.effect, Effect::Edit | Effect::Rename | Effect::Remove);
        let mut changed = request.accesses.iter().filter(|_| is_change).flat_map(|access| self.names(access));
        changed.find(|path| secret::is_obeyed(path)).map(|path| Concern::Obeyed(path.into()))
    }

    /// Its real path, and the one that it was named by if that is another, each from the workspace.
    fn names<'a>(&'a self, Access { real, named, .. }: &'a Access) -> impl Iterator<Item = &'a Path> {
        let other = (named.as_os_str() != real.as_os_str()).then_some(named);
        [real].into_iter().chain(other).map(|path| path.strip_prefix(&self.root).unwrap_or(path))
    }
}

fn command_line(request: &Request<'_>) -> Option<Line> {
    matches!(request.effect, Effect::Shell { .. }).then(|| shell::parse(&request.argument("command")))
}

/// Each word of a command as the path that it may be, from the folder that the command runs in.
fn mentions(line: &Line, request: &Request<'_>) -> Vec<Access> {
    let words =
        line.commands.iter().flat_map(|simple| simple.words.iter().skip(1)).flat_map(|word| word.split(['=', ':']));
    let paths = words.filter_map(|word| Some(request.accesses.first()?.real.join(word)));
    paths
        .map(|path| Access { argument: "", real: path.canonicalize().unwrap_or_else(|_| path.clone()), named: path })
        .collect()
}

/// A command line needs a rule for each of its simple commands.
fn allows<'r>(
    rules: impl Iterator<Item = &'r Rule> + Clone,
    request: &Request<'_>,
    line: Option<&Line>,
    root: &Path,
) -> bool {
    let covered = |simple| rules.clone().any(|rule| rule.covers(request, simple, root));
    match line {
        Some(Line { commands, doubt }) => {
            doubt.is_none() && !commands.is_empty() && commands.iter().map(Some).all(covered)
        }
        None => covered(None),
    }
}
