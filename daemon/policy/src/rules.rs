//! Compiles and matches the user's permission and risk rules. A rule that could never work is reported as an error.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fancy_regex::Regex;
use vantage_config::{RiskPattern, RuleSet};
use vantage_protocol::{ErrorCode, Problem, Risk};

use crate::Request;
use crate::shell::{CommandLine, SimpleCommand};

/// Matches the pattern syntax of Vim and Lua. Most of it is also valid Perl-style syntax, with a different meaning.
static VIM_OR_LUA_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let vim = r"\\[vVmc]|\\z[se]|\)@[!=<]|\{-|\\[sSwd]\\\+|\\\(.*\\\|.*\\\)|(?<![?kP])<\w+>";
    Regex::new(&format!(r"(?<!\\)({vim}|%\(|%\.(?![*+])|%[swda][*+])")).expect("the pattern is valid")
});
/// A quick first check: a pattern with none of these substrings cannot match `VIM_OR_LUA_SYNTAX`.
const VIM_OR_LUA_HINTS: &[&str] = &[r"\v", r"\V", r"\m", r"\c", r"\z", r"\+", r"\|", "@", "{-", "<", "%"];

/// An MCP server's tools are named `mcp__SERVER__TOOL`.
pub const MCP_PREFIX: &str = "mcp__";

#[derive(Default)]
pub struct Rules {
    pub(crate) deny: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) allow: Vec<Rule>,
    pub(crate) risks: Vec<(Risk, Rule)>,
}

pub(crate) struct Rule {
    /// The rule's name in messages, such as `permission.deny.read in config.toml`.
    pub name: String,
    tool: String,
    arguments: Vec<(String, Vec<Regex>)>,
    /// The workspace that the present one is a copy of, if any.
    origin: Option<PathBuf>,
}

impl Rules {
    /// `tools` maps each tool's name to the names of its arguments.
    pub fn compile(sets: &[RuleSet], tools: &BTreeMap<String, Vec<String>>) -> Result<Self, Problem> {
        let mut rules = Self::default();
        for RuleSet { source, permission, risk, .. } in sets {
            let effects = [
                ("deny", &permission.deny, &mut rules.deny),
                ("ask", &permission.ask, &mut rules.ask),
                ("allow", &permission.allow, &mut rules.allow),
            ];
            for (effect, written, compiled) in effects {
                for (tool, rule) in written {
                    let rule = Rule::new(format!("permission.{effect}.{tool} in {source}"), tool, &rule.arguments)?;
                    compiled.push(rule.validated(tools)?);
                }
            }
            for (tool, rule) in risk {
                for (key, patterns) in &rule.arguments {
                    for RiskPattern { pattern, level } in patterns {
                        let arguments = [(key.clone(), vec![pattern.clone()])].into();
                        rules.risks.push((
                            *level,
                            Rule::new(format!("risk.{tool} in {source}"), tool, &arguments)?.validated(tools)?,
                        ));
                    }
                }
            }
        }
        Ok(rules)
    }

    /// Compiles only the rules that deny `read`.
    pub fn denying_reads(sets: &[RuleSet]) -> Result<Self, Problem> {
        let compile = |set: &RuleSet| {
            let rule = set.permission.deny.get("read")?;
            Some(Rule::new(format!("permission.deny.read in {}", set.source), "read", &rule.arguments))
        };
        Ok(Self { deny: sets.iter().filter_map(compile).collect::<Result<_, _>>()?, ..Self::default() })
    }

    /// In a worktree, makes the rules that deny or ask about the files of `origin` apply to their copies too.
    pub fn with_origin(mut self, origin: Option<&Path>) -> Self {
        let risks = self.risks.iter_mut().map(|(_, rule)| rule);
        self.deny.iter_mut().chain(&mut self.ask).chain(risks).for_each(|rule| rule.origin = origin.map(Into::into));
        self
    }
}

impl Rule {
    pub fn new(name: String, tool: &str, written: &BTreeMap<String, Vec<String>>) -> Result<Self, Problem> {
        let regex = |pattern: &String| {
            let plain = pattern.replace(r"\\", "");
            let is_suspect = VIM_OR_LUA_HINTS.iter().any(|sign| plain.contains(sign));
            let foreign =
                is_suspect.then(|| VIM_OR_LUA_SYNTAX.find(&plain).ok().flatten()).flatten().map(|found| found.as_str());
            let compiled = match foreign {
                Some(syntax) => Err(format!("`{syntax}` is Vim or Lua syntax, and patterns here are Perl-style")),
                None => Regex::new(pattern).map_err(|error| error.to_string()),
            };
            compiled.map_err(|cause| invalid_rule(&name, format!("in `{pattern}`, {cause}")))
        };
        let argument = |(key, patterns): (&String, &Vec<String>)| {
            Ok((key.clone(), patterns.iter().map(regex).collect::<Result<_, _>>()?))
        };
        let arguments = written.iter().map(argument).collect::<Result<_, Problem>>()?;
        Ok(Self { name, tool: tool.into(), arguments, origin: None })
    }

    fn validated(self, tools: &BTreeMap<String, Vec<String>>) -> Result<Self, Problem> {
        let Some(known) = tools.get(&self.tool) else {
            // An MCP tool may be missing only because its server is down or this command does not use it.
            if self.tool.starts_with(MCP_PREFIX) {
                return Ok(self);
            }
            let names: Vec<_> = tools.keys().map(String::as_str).collect();
            return Err(invalid_rule(
                &self.name,
                format!("there is no such tool. The tools are: {}", names.join(", ")),
            ));
        };
        match self.arguments.iter().find(|(key, _)| !known.contains(key)) {
            Some((key, _)) => {
                Err(invalid_rule(&self.name, format!("the tool has no argument `{key}`. It has: {}", known.join(", "))))
            }
            None => Ok(self),
        }
    }

    pub fn is_for_tool(&self, tool: &str) -> bool {
        self.tool == tool || mcp_server_of(tool) == Some(&self.tool)
    }

    /// Whether a deny, ask or risk rule may apply. A `command` pattern is tried on the whole line and on each simple
    /// command, both as written and normalized.
    pub fn may_apply(&self, request: &Request<'_>, line: Option<&CommandLine>, root: &Path) -> bool {
        let commands = line.iter().flat_map(|line| &line.commands);
        let forms: Vec<String> = commands.flat_map(|simple| [simple.text.clone(), normalized(simple)]).collect();
        let matches = |key: &str, pattern: &Regex| {
            request.may_match(key, pattern, root, self.origin.as_deref())
                || (key == "command" && forms.iter().any(|text| pattern.is_match(text).unwrap_or(true)))
        };
        self.is_for_tool(request.tool)
            && self.arguments.iter().all(|(key, patterns)| patterns.iter().any(|pattern| matches(key, pattern)))
    }

    /// Whether the rule is meant for commands outside the sandbox.
    pub fn says_unconfined(&self) -> bool {
        self.arguments.iter().any(|(key, _)| key == "unconfined")
    }

    /// Whether an allow rule certainly applies. The rule must have a pattern for every path outside the workspace.
    /// `command` has the text of a simple command, and the length of its start that a `command` pattern must match.
    pub fn surely_applies(&self, request: &Request<'_>, command: Option<(&str, usize)>, root: &Path) -> bool {
        let matches = |key: &str, pattern: &Regex| match command.filter(|_| key == "command") {
            Some((text, length)) => {
                pattern.find(text).ok().flatten().is_some_and(|found| found.start() == 0 && found.end() >= length)
            }
            None => request.surely_matches(key, pattern, root),
        };
        let mut outside = request.accesses.iter().filter(|access| !access.real.starts_with(root));
        self.is_for_tool(request.tool)
            && outside.all(|access| self.arguments.iter().any(|(key, _)| key == access.argument))
            && self.arguments.iter().all(|(key, patterns)| patterns.iter().any(|pattern| matches(key, pattern)))
    }
}

/// Returns the `mcp__SERVER` part of an MCP tool's name. In a rule, that name means all of the server's tools.
pub fn mcp_server_of(tool: &str) -> Option<&str> {
    let (server, _) = tool.strip_prefix(MCP_PREFIX)?.split_once("__")?;
    Some(&tool[..MCP_PREFIX.len() + server.len()])
}

/// Returns the command without assignments, quotes and the program's folder.
fn normalized(simple: &SimpleCommand) -> String {
    let name = simple.words.first().and_then(|name| name.rsplit('/').next());
    name.into_iter().chain(simple.words.iter().skip(1).map(String::as_str)).collect::<Vec<_>>().join(" ")
}

fn invalid_rule(rule: &str, cause: String) -> Problem {
    ErrorCode::InvalidSettings.because(format!("Bad rule {rule}: {cause}."))
}
