//! Redacts a server's secrets from its output, because the output is shown, stored and sent to a provider.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;
use vantage_policy::Redactor;

use crate::{Declaration, Transport};

/// A variable, header or parameter holds a secret if a word in its name ends with one of `ENDINGS` or is one of
/// `WORDS`.
const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"];
const WORDS: &[&str] = &["AUTH", "AUTHORIZATION", "COOKIE", "DSN", "PASS", "PAT"];
/// Shorter values are placeholders. Redacting them would damage ordinary words.
const SHORTEST: usize = 5;
/// Results have a higher minimum, so that a password such as `postgres` does not corrupt them.
const SHORTEST_IN_RESULTS: usize = 10;
/// A URL path segment of this length may be a key, because some services put the key in the path.
const SHORTEST_IN_PATHS: usize = 20;
const LINE_CHARS: usize = 600;

/// The secrets of a server. Clones share one list, so they also see tokens that are added later.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Vec<Secret>>>);

#[derive(PartialEq)]
struct Secret {
    text: String,
    /// The value is known to be a secret. If false, it is only a value from the settings that might be one.
    is_certain: bool,
}

impl Secrets {
    pub fn of(declaration: &Declaration, inherited: &BTreeMap<String, String>) -> Self {
        let secrets = Self::default();
        inherited.iter().for_each(|(name, value)| secrets.inspect(name, value, false));
        secrets.learn(declaration);
        secrets
    }

    pub fn learn(&self, declaration: &Declaration) {
        declaration.variables.iter().for_each(|(name, value)| self.inspect(name, value, true));
        declaration.oauth.client_secret.iter().for_each(|secret| self.add(secret, true));
        match &declaration.transport {
            Transport::Stdio { env, args, .. } => {
                env.iter().for_each(|(name, value)| self.inspect(name, value, true));
                for (index, argument) in args.iter().enumerate() {
                    let flag = args[..index].last().filter(|flag| flag.starts_with('-')).map_or("", String::as_str);
                    let assigned = argument.split_once('=').filter(|(name, _)| !name.contains(':'));
                    let (name, value) = assigned.unwrap_or((flag, argument));
                    self.inspect(name, value, false);
                }
            }
            Transport::Http { url, headers } | Transport::Sse { url, headers } => {
                for (name, value) in headers {
                    self.inspect(name, value.rsplit(' ').next().unwrap_or(value), true);
                }
                self.inspect("", url.as_str(), false);
                url.query_pairs().for_each(|(name, value)| self.inspect(&name, &value, true));
                let parts = url.path().split('/').filter(|part| part.len() >= SHORTEST_IN_PATHS);
                parts.for_each(|part| self.add(part, false));
            }
        }
    }

    pub fn add(&self, text: &str, is_certain: bool) {
        let mut secrets = self.0.lock();
        // Store each line separately, because output is shown line by line.
        for line in text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
            let secret = Secret { text: line.into(), is_certain };
            if !secrets.contains(&secret) {
                secrets.push(secret);
            }
        }
    }

    /// Redacts only the values that are known to be secrets. Use this for results.
    pub fn redact(&self, text: &str) -> String {
        self.hide(text, |secret| secret.is_certain && secret.text.len() >= SHORTEST_IN_RESULTS)
    }

    /// Shortens an error or a stderr line to one line, and redacts everything that might be a secret.
    pub fn quote(&self, text: &str) -> String {
        let text = self.hide(&console::strip_ansi_codes(text), |_| true);
        text.trim_end().chars().map(|c| if c.is_control() { ' ' } else { c }).take(LINE_CHARS).collect()
    }

    fn hide(&self, text: &str, matters: impl Fn(&&Secret) -> bool) -> String {
        Redactor::new(self.0.lock().iter().filter(matters).map(|secret| &secret.text)).redact(text)
    }

    fn inspect(&self, name: &str, value: &str, is_from_settings: bool) {
        if let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password) {
            self.add(password, true);
        }
        let suggests_secret = |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
        let is_certain = name.to_uppercase().split(|c: char| !c.is_alphanumeric()).any(suggests_secret);
        let is_file = || value.starts_with('/') && Path::new(value).exists();
        if (is_certain || is_from_settings) && !is_file() {
            self.add(value, is_certain);
        }
    }
}
