//! The user's rules, compiled.

use std::collections::BTreeMap;

use fancy_regex::Regex;
use vantage_config::RuleSet;
use vantage_protocol::{ErrorCode, Problem};

#[derive(Default)]
pub struct Rules {
    pub(crate) deny: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) allow: Vec<Rule>,
}

pub(crate) struct Rule {
    /// Such as `permission.deny.read in config.toml`.
    pub name: String,
    pub tool: String,
    pub arguments: Vec<(String, Vec<Regex>)>,
}

impl Rules {
    pub fn compile(sets: &[RuleSet]) -> Result<Self, Problem> {
        let mut rules = Self::default();
        for RuleSet { source, permission } in sets {
            rules.deny.extend(compile("deny", &permission.deny, source)?);
            rules.ask.extend(compile("ask", &permission.ask, source)?);
            rules.allow.extend(compile("allow", &permission.allow, source)?);
        }
        Ok(rules)
    }
}

fn compile(effect: &str, written: &BTreeMap<String, vantage_config::Rule>, source: &str) -> Result<Vec<Rule>, Problem> {
    let rule = |(tool, rule): (&String, &vantage_config::Rule)| {
        let name = format!("permission.{effect}.{tool} in {source}");
        let regex = |pattern: &String| {
            Regex::new(pattern).map_err(|error| {
                ErrorCode::InvalidSettings.because(format!("Bad pattern `{pattern}` in the rule {name}: {error}"))
            })
        };
        let argument = |(key, patterns): (&String, &Vec<String>)| {
            Ok((key.clone(), patterns.iter().map(regex).collect::<Result<_, Problem>>()?))
        };
        let arguments = rule.arguments.iter().map(argument).collect::<Result<_, Problem>>()?;
        Ok(Rule { name, tool: tool.clone(), arguments })
    };
    written.iter().map(rule).collect()
}
