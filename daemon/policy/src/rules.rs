//! The user's rules, compiled. A rule that could never do what its author meant is an error, not a silent miss.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use fancy_regex::Regex;
use serde::{Deserialize, Serialize};
use vantage_config::{RiskPattern, RuleSet};
use vantage_protocol::{ErrorCode, Problem, Risk};

use crate::shell::{Line, Simple};
use crate::{Access, Effect, Request};

/// What only Vim or Lua understand. Most would be valid here too, and match something else.
static FOREIGN_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let vim = r"\\[vVmc]|\\z[se]|\)@[!=<]|\{-|\\[sSwd]\\\+|\\\(.*\\\|.*\\\)|(?<![?kP])<\w+>";
    Regex::new(&format!(r"(?<!\\)({vim}|%\(|%\.(?![*+])|%[swda][*+])")).expect("the pattern is valid")
});
/// Without one of these, a pattern needs no closer look.
const FOREIGN_SIGNS: &[&str] = &[r"\v", r"\V", r"\m", r"\c", r"\z", r"\+", r"\|", "@", "{-", "<", "%"];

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
    /// Such as `permission.deny.read in config.toml`.
    pub name: String,
    tool: String,
    arguments: Vec<(String, Vec<Regex>)>,
}

/// An allow rule that "always" saves.
#[derive(Serialize, Deserialize)]
pub struct SavedRule {
    pub tool: String,
    pub arguments: BTreeMap<String, Vec<String>>,
}

impl Rules {
    /// `tools` has the names of each tool's arguments.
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
                    compiled.push(rule.checked(tools)?);
                }
            }
            for (tool, rule) in risk {
                for (key, patterns) in &rule.arguments {
                    for RiskPattern { pattern, level } in patterns {
                        let arguments = [(key.clone(), vec![pattern.clone()])].into();
                        rules.risks.push((
                            *level,
                            Rule::new(format!("risk.{tool} in {source}"), tool, &arguments)?.checked(tools)?,
                        ));
                    }
                }
            }
        }
        Ok(rules)
    }
}

impl Rule {
    pub fn new(name: String, tool: &str, written: &BTreeMap<String, Vec<String>>) -> Result<Self, Problem> {
        let regex = |pattern: &String| {
            let plain = pattern.replace(r"\\", "");
            let is_suspect = FOREIGN_SIGNS.iter().any(|sign| plain.contains(sign));
            let foreign =
                is_suspect.then(|| FOREIGN_SYNTAX.find(&plain).ok().flatten()).flatten().map(|found| found.as_str());
            let compiled = match foreign {
                Some(syntax) => Err(format!("`{syntax}` is Vim or Lua syntax, and patterns here are Perl-style")),
                None => Regex::new(pattern).map_err(|error| error.to_string()),
            };
            compiled.map_err(|cause| bad(&name, format!("in `{pattern}`, {cause}")))
        };
        let argument = |(key, patterns): (&String, &Vec<String>)| {
            Ok((key.clone(), patterns.iter().map(regex).collect::<Result<_, _>>()?))
        };
        let arguments = written.iter().map(argument).collect::<Result<_, Problem>>()?;
        Ok(Self { name, tool: tool.into(), arguments })
    }

    fn checked(self, tools: &BTreeMap<String, Vec<String>>) -> Result<Self, Problem> {
        let Some(known) = tools.get(&self.tool) else {
            // Its server may be down, or the command may have no use for it.
            if self.tool.starts_with(MCP_PREFIX) {
                return Ok(self);
            }
            let names: Vec<_> = tools.keys().map(String::as_str).collect();
            return Err(bad(&self.name, format!("there is no such tool. There are: {}", names.join(", "))));
        };
        match self.arguments.iter().find(|(key, _)| !known.contains(key)) {
            Some((key, _)) => {
                Err(bad(&self.name, format!("the tool has no argument `{key}`. It has: {}", known.join(", "))))
            }
            None => Ok(self),
        }
    }

    fn names(&self, tool: &str) -> bool {
        self.tool == tool || mcp_server_of(tool) == Some(&self.tool)
    }

    /// For a rule that restricts: whether it may apply. `command` is tried whole, and on each of `line`'s simple
    /// commands, both as written and bare.
    pub fn catches(&self, request: &Request<'_>, line: Option<&Line>, root: &Path) -> bool {
        let simples = line.iter().flat_map(|line| &line.commands);
        let spellings: Vec<String> = simples.flat_map(|simple| [simple.text.clone(), bare(simple)]).collect();
        let holds = |key: &str, pattern: &Regex| {
            request.may_match(key, pattern, root)
                || (key == "command" && spellings.iter().any(|text| pattern.is_match(text).unwrap_or(true)))
        };
        self.names(request.tool)
            && self.arguments.iter().all(|(key, patterns)| patterns.iter().any(|pattern| holds(key, pattern)))
    }

    /// For a rule that allows: whether it surely applies, and speaks of every path that is outside the workspace. On a
    /// simple command, a pattern has to match from its start through the program's whole name.
    pub fn covers(&self, request: &Request<'_>, simple: Option<&Simple>, root: &Path) -> bool {
        let holds = |key: &str, pattern: &Regex| match simple.filter(|_| key == "command") {
            Some(simple) => pattern
                .find(&simple.text)
                .ok()
                .flatten()
                .is_some_and(|found| found.start() == 0 && found.end() >= simple.name_end),
            None => request.surely_matches(key, pattern, root),
        };
        let mut outside = request.accesses.iter().filter(|access| !access.real.starts_with(root));
        self.names(request.tool)
            && outside.all(|access| self.arguments.iter().any(|(key, _)| key == access.argument))
            && self.arguments.iter().all(|(key, patterns)| patterns.iter().any(|pattern| holds(key, pattern)))
    }
}

/// `mcp__SERVER`, which in a rule stands for all of that server's tools.
pub fn mcp_server_of(tool: &str) -> Option<&str> {
    let (server, _) = tool.strip_prefix(MCP_PREFIX)?.split_once("__")?;
    Some(&tool[..MCP_PREFIX.len() + server.len()])
}

/// Without assignments, quotes and the program's folder.
fn bare(simple: &Simple) -> String {
    let name = simple.words.first().and_then(|name| name.rsplit('/').next());
    name.into_iter().chain(simple.words.iter().skip(1).map(String::as_str)).collect::<Vec<_>>().join(" ")
}

impl SavedRule {
    /// For exactly the paths, the simple commands or the host of this request.
    pub(crate) fn narrowest(request: &Request<'_>, line: Option<&Line>, root: &Path) -> Option<Self> {
        let exactly = |text: &str| format!("^{}$", fancy_regex::escape(text));
        let path = |access: &Access| {
            Some((
                access.argument.into(),
                vec![exactly(access.real.strip_prefix(root).unwrap_or(&access.real).to_str()?)],
            ))
        };
        let arguments = match (line, request.effect) {
            (Some(line), _) => {
                [("command".into(), line.commands.iter().map(|simple| exactly(&simple.text)).collect())].into()
            }
            (_, Effect::Fetch(_)) => {
                let origin = url::Url::parse(&request.argument("url")).ok()?.origin().ascii_serialization();
                [("url".into(), vec![format!("^{}/", fancy_regex::escape(&origin))])].into()
            }
            _ => request.accesses.iter().map(path).collect::<Option<_>>()?,
        };
        Some(Self { tool: request.tool.into(), arguments })
    }
}

/// As it would be written in `.vantage/config.json`.
impl fmt::Display for SavedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "permission.allow.{}.arguments = {}", self.tool, serde_json::json!(self.arguments))
    }
}

fn bad(rule: &str, cause: String) -> Problem {
    ErrorCode::InvalidSettings.because(format!("Bad rule {rule}: {cause}."))
}
