//! Hooks: the user's commands that run at fixed points of a run. The events and their names are Claude Code's.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fancy_regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

const DEFAULT_SECONDS: f64 = 600.0;
const MAX_SECONDS: f64 = 3600.0;
const DEFAULT_LIMIT: u32 = 8;
/// The word after one of these programs names a script.
const INTERPRETERS: [&str; 14] =
    [".", "bash", "bun", "deno", "lua", "node", "perl", "python", "python3", "ruby", "sh", "source", "uv", "zsh"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(variant_identifier)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PreCompact,
    Stop,
    SubagentStop,
    Notification,
}

pub type Hooks = BTreeMap<HookEvent, Vec<Hook>>;

#[derive(Debug, Clone)]
pub struct Hook {
    pub matcher: Matcher,
    pub command: String,
    timeout: Option<f64>,
    limit: Option<u32>,
    pub sandbox: bool,
}

/// One hook, or several hooks that share a matcher.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HookEntry {
    /// A regular expression for the tool's name, or for the kind of event. A plain name, or several joined by `|`, must
    /// match whole. By default the hook always runs.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    matcher: Matcher,
    /// A command line for bash. It gets the event as JSON on standard input.
    command: Option<String>,
    /// The time limit in seconds. 600 by default.
    timeout: Option<f64>,
    /// For `Stop` and `SubagentStop`: how often the hook may send the model back to work in one run. 8 by default.
    limit: Option<u32>,
    /// Run the command in the sandbox, wherever there is one. Set this if the command runs the project's code.
    #[serde(default)]
    sandbox: bool,
    /// In place of `command`: a list of hooks in Claude Code's form. They share the entry's other keys.
    hooks: Option<Vec<NestedHook>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NestedHook {
    /// The kind of hook. Vantage runs only commands.
    #[serde(rename = "type")]
    _kind: Option<HookKind>,
    /// A command line for bash.
    command: String,
    /// The time limit in seconds.
    timeout: Option<f64>,
    /// This setting has no effect. The chat names a running hook by its command.
    #[serde(rename = "statusMessage")]
    _status_message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum HookKind {
    Command,
}

/// The hooks of one entry.
#[derive(Deserialize)]
#[serde(try_from = "HookEntry")]
struct EntryHooks(Vec<Hook>);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Matcher(Option<Regex>);

/// Reads the setting `hooks` into one flat list for each event.
pub(crate) fn read_hooks<'de, D: Deserializer<'de>>(source: D) -> Result<Hooks, D::Error> {
    let by_event = BTreeMap::<HookEvent, Vec<EntryHooks>>::deserialize(source)?;
    let flatten = |entries: Vec<EntryHooks>| entries.into_iter().flat_map(|entry| entry.0).collect();
    Ok(by_event.into_iter().map(|(event, entries)| (event, flatten(entries))).collect())
}

impl TryFrom<HookEntry> for EntryHooks {
    type Error = &'static str;

    fn try_from(
        HookEntry { matcher, command, timeout, limit, sandbox, hooks }: HookEntry,
    ) -> Result<Self, Self::Error> {
        let hook = |command, timeout| Hook { matcher: matcher.clone(), command, timeout, limit, sandbox };
        match (command, hooks) {
            (Some(command), None) => Ok(Self(vec![hook(command, timeout)])),
            (None, Some(nested)) => {
                Ok(Self(nested.into_iter().map(|it| hook(it.command, it.timeout.or(timeout))).collect()))
            }
            _ => Err("a hook needs either `command` or a list `hooks`, and not both"),
        }
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Hook {
    pub fn timeout(&self) -> Duration {
        let seconds = self.timeout.filter(|seconds| *seconds > 0.0).unwrap_or(DEFAULT_SECONDS);
        Duration::from_secs_f64(seconds.min(MAX_SECONDS))
    }

    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// Returns the paths in the workspace that the command line names as programs. They need not exist.
    pub fn scripts(&self, root: &Path) -> Vec<PathBuf> {
        scripts_in(&self.command, root)
    }
}

pub(crate) fn scripts_in(command: &str, root: &Path) -> Vec<PathBuf> {
    let line = command.replace(['"', '\''], "");
    let line = line.replace("${CLAUDE_PROJECT_DIR}", ".").replace("$CLAUDE_PROJECT_DIR", ".");
    let paths = line.split([';', '|', '&', '(', ')', '`', '\n']).filter_map(script_of).map(|name| root.join(name));
    paths.filter(|path| path.starts_with(root)).map(|path| path.components().collect()).collect()
}

/// Returns the file that one simple command runs, unless that is a program on PATH.
fn script_of(command: &str) -> Option<&str> {
    let is_prefix = |word: &&str| {
        word.contains('=') || ["!", "{", "do", "else", "env", "exec", "if", "then", "time", "while"].contains(word)
    };
    let mut words = command.split_whitespace().skip_while(is_prefix);
    let program = words.next()?;
    if INTERPRETERS.contains(&program.rsplit('/').next()?) {
        return words.find(|word| !word.starts_with('-') && *word != "run");
    }
    program.contains('/').then_some(program)
}

impl Matcher {
    /// A pattern that is too costly to evaluate counts as a match.
    pub fn matches(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|pattern| pattern.is_match(name).unwrap_or(true))
    }
}

impl TryFrom<String> for Matcher {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let source = source.trim();
        if source.is_empty() || source == "*" {
            return Ok(Self(None));
        }
        let is_plain = source.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
        let pattern =
            if is_plain { format!("(?i)^(?:{})$", source.replace(' ', "").replace(',', "|")) } else { source.into() };
        let regex = Regex::new(&pattern).map_err(|error| format!("`{source}` is not a regular expression: {error}"))?;
        Ok(Self(Some(regex)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn scripts(command: &str) -> Vec<PathBuf> {
        let hooks: EntryHooks = serde_json::from_value(serde_json::json!({ "command": command })).unwrap();
        hooks.0[0].scripts(Path::new("/project"))
    }

    #[test]
    fn scripts_are_the_programs_in_the_workspace() {
        for (command, expected) in [
            ("./check.sh data.txt", &["/project/check.sh"][..]),
            (r#""$CLAUDE_PROJECT_DIR"/.hooks/a.py >> log/hooks.txt"#, &["/project/.hooks/a.py"]),
            ("A=1 /usr/bin/python3 -u a.py && uv run b.py", &["/project/a.py", "/project/b.py"]),
            ("pytest tests/test_a.py | /usr/bin/tail", &[]),
        ] {
            assert_eq!(scripts(command), expected.iter().map(PathBuf::from).collect::<Vec<_>>(), "{command}");
        }
    }

    #[test]
    fn a_plain_name_matches_whole_and_a_pattern_anywhere() {
        let matches = |matcher: &str, name| Matcher::try_from(matcher.to_owned()).unwrap().matches(name);
        assert!(matches("Edit|Write", "write") && matches("*", "ls") && matches("mcp__notes__.*", "mcp__notes__add"));
        assert!(!matches("Edit|Write", "TodoWrite"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_script_is_under_the_root(command in r#"(sh |\./|/|[a-c é]|["';&|=()-]){0,20}"#) {
            prop_assert!(scripts(&command).iter().all(|path| path.starts_with("/project")));
        }
    }
}
