//! The user's rules, compiled. A rule that could never do what its author meant is an error, not a silent miss.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use fancy_regex::Regex;
use serde::{Deserialize, Serialize};
use vantage_config::{RiskPattern, RuleSet};
use vantage_protocol::{ErrorCode, Problem, Risk};

use crate::Request;

/// What only Vim or Lua understand. Most would be valid here too, and match something else.
const FOREIGN_SYNTAX: &[&str] = &[r"\v", r"\V", r"\m", r"\c", r"\zs", r"\ze", ")@!", ")@=", ")@<", "%(", "{-", "%."];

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
            let foreign = FOREIGN_SYNTAX
                .iter()
                .find(|syntax| plain.match_indices(**syntax).any(|(at, _)| !plain[..at].ends_with('\\')));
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

    /// For a rule that restricts: whether it may apply.
    pub fn catches(&self, request: &Request<'_>, root: &Path) -> bool {
        let holds = |(key, patterns): &(String, Vec<Regex>)| {
            patterns.iter().any(|pattern| request.may_match(key, pattern, root))
        };
        self.tool == request.tool && self.arguments.iter().all(holds)
    }

    /// For a rule that allows: whether it surely applies, and speaks of every path that is outside the workspace.
    pub fn covers(&self, request: &Request<'_>, root: &Path) -> bool {
        let holds = |(key, patterns): &(String, Vec<Regex>)| {
            patterns.iter().any(|pattern| request.surely_matches(key, pattern, root))
        };
        let mut outside = request.accesses.iter().filter(|access| !access.real.starts_with(root));
        self.tool == request.tool
            && outside.all(|access| self.arguments.iter().any(|(key, _)| key == access.argument))
            && self.arguments.iter().all(holds)
    }
}

impl SavedRule {
    /// For exactly the paths of this request.
    pub(crate) fn exactly(request: &Request<'_>, root: &Path) -> Option<Self> {
        let pattern =
            |path: &Path| Some(vec![format!("^{}$", literal(path.strip_prefix(root).unwrap_or(path).to_str()?))]);
        let arguments = request.accesses.iter().map(|access| Some((access.argument.into(), pattern(&access.real)?)));
        Some(Self { tool: request.tool.into(), arguments: arguments.collect::<Option<_>>()? })
    }
}

/// As it would be written in `.vantage/config.json`.
impl fmt::Display for SavedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "permission.allow.{}.arguments = {}", self.tool, serde_json::json!(self.arguments))
    }
}

pub(crate) fn literal(text: &str) -> String {
    fancy_regex::escape(text).into()
}

fn bad(rule: &str, cause: String) -> Problem {
    ErrorCode::InvalidSettings.because(format!("Bad rule {rule}: {cause}."))
}
