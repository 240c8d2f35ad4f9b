//! The `/name` at the start of a prompt.

use std::path::Path;

use vantage_agent::RunContext;
use vantage_protocol::{ErrorCode, Problem, SessionId};

#[derive(Debug, PartialEq)]
pub struct SlashName {
    pub name: String,
    /// The rest of the prompt.
    pub input: String,
}

/// A name may have slashes, for actions in folders.
pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c))
}

pub fn is_same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

impl SlashName {
    pub fn parse(prompt: &str) -> Option<Self> {
        let rest = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').strip_prefix('/')?;
        let (word, input) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let name = word.trim_end_matches(['.', ',', ':', ';', '!', '?']);
        is_name(name).then(|| Self { name: name.into(), input: input.trim().into() })
    }

    /// Checks a name that no action has. Fails unless the name is a path, or a skill or command of another feature.
    pub async fn check(&self, run_context: &RunContext, session: Option<&SessionId>) -> Result<(), Problem> {
        let name = &self.name;
        if name.contains(['/', '.']) || Path::new("/").join(name).exists() {
            return Ok(());
        }
        let bare = name.strip_prefix("skill:").unwrap_or(name);
        let commands = run_context.slash_commands(session).await;
        if commands.iter().any(|known| is_same_name(&known.name, name) || is_same_name(&known.name, bare)) {
            return Ok(());
        }
        Err(ErrorCode::UnknownCommand.because(format!(
            "There is no action, skill or command /{name}, so nothing was sent. :VantageActions and `vantage actions` \
             list them. To send it as text, put it between backticks, or use `vantage ask --verbatim`."
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_name_is_at_the_very_start() {
        for (prompt, expected) in [
            ("/fix", Some(("fix", ""))),
            ("\u{feff}\r\n /git/Log\r\nlast  week\r\n", Some(("git/Log", "last  week"))),
            ("/explain: why?", Some(("explain", "why?"))),
            ("/笔记 x", Some(("笔记", "x"))),
            ("see /fix", None),
            ("`/fix`", None),
            ("// note", None),
            ("/* note */", None),
            ("/a+b/ matches", None),
            ("/", None),
        ] {
            let expected =
                expected.map(|(name, input): (&str, &str)| SlashName { name: name.into(), input: input.into() });
            assert_eq!(SlashName::parse(prompt), expected, "{prompt:?}");
        }
    }
}
