//! Collects the values of keys and passwords, so that they can be redacted wherever an agent repeated them.

use std::collections::BTreeSet;

use vantage_agent::RunContext;
use vantage_policy::Redactor;

/// The lengths that a secret can have. Shorter values are placeholders, and redacting them would damage ordinary words.
const LENGTHS: std::ops::RangeInclusive<usize> = 8..=4096;
const NAME_ENDINGS: [&str; 7] = ["key", "token", "secret", "password", "passwd", "pass", "credentials"];

pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Collects the secrets in the client's environment.
    pub fn of(run_context: &RunContext) -> Self {
        let mut secrets = Self(BTreeSet::new());
        run_context.env.0.iter().for_each(|(name, value)| secrets.consider(name, value));
        let keys = vantage_model::key_variables(&run_context.settings).filter_map(|name| run_context.env.get(name));
        keys.for_each(|key| secrets.consider("key", key));
        secrets
    }

    /// Collects secrets from a call's output. In a secret file, any assignment counts. In other output, only lines in
    /// the format of `env` count, because source code has assignments too.
    pub fn learn(&mut self, output: &str, is_secret: bool) {
        for line in output.lines() {
            if is_secret {
                for (at, _) in line.match_indices(['=', ':']).take(4) {
                    self.consider(line[..at].trim_end_matches([' ', '"', '\'']), &line[at + 1..]);
                }
            } else if let Some((name, value)) = line.split_once('=')
                && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
                && !value.contains(['$', '(', ' '])
            {
                self.consider(name, value);
            }
        }
    }

    /// Returns a function that removes the secrets from a text and returns how many it removed.
    pub fn redactor(self) -> impl Fn(&mut String) -> usize {
        let redactor = Redactor::new(self.0);
        move |text: &mut String| {
            let (redacted, count) = redactor.redact_and_count(text);
            *text = redacted;
            count
        }
    }

    fn consider(&mut self, name: &str, value: &str) {
        let value = value.trim_start();
        let value = match value.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(['"', '\'']).next(),
            None => value.split_whitespace().next(),
        };
        let name = name.to_lowercase();
        let value = value.unwrap_or_default();
        // A path is the location of a key, not the key itself.
        let is_named = NAME_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !value.starts_with(['/', '~', '.']);
        let password = || {
            let (_scheme, rest) = value.split_once("://")?;
            let (credentials, _host) = rest.split_once('@')?;
            let (_user, password) = credentials.split_once(':')?;
            Some(password)
        };
        let secret = if is_named { Some(value) } else { password() };
        self.0.extend(secret.filter(|secret| LENGTHS.contains(&secret.len())).map(String::from));
    }
}
