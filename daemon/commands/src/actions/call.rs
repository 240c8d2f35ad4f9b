//! The `/name` at the start of a prompt.

use std::path::Path;

use vantage_agent::Surroundings;
use vantage_protocol::{ErrorCode, Problem, SessionId};

#[derive(Debug, PartialEq)]
pub struct Call {
    pub name: String,
    /// The rest of the prompt.
    pub input: String,
}

/// A slash in a name stands for a folder of actions.
pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c))
}

pub fn same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

impl Call {
    pub fn read(prompt: &str) -> Option<Self> {
        let rest = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').strip_prefix('/')?;
        let (word, input) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let name = word.trim_end_matches(['.', ',', ':', ';', '!', '?']);
        is_name(name).then(|| Self { name: name.into(), input: input.trim().into() })
    }

    /// For a name that is no action's: refuses it, unless it is a path or another feature knows it.
    pub async fn check(&self, around: &Surroundings, session: Option<&SessionId>) -> Result<(), Problem> {
        let name = &self.name;
        if name.contains(['/', '.']) || Path::new("/").join(name).exists() {
            return Ok(());
        }
        let bare = name.strip_prefix("skill:").unwrap_or(name);
        if around.slash_commands(session).await.iter().any(|known| same(&known.name, name) || same(&known.name, bare)) {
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
    fn a_call_is_a_name_at_the_very_start() {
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
            let expected = expected.map(|(name, input): (&str, &str)| Call { name: name.into(), input: input.into() });
            assert_eq!(Call::read(prompt), expected, "{prompt:?}");
        }
    }
}
