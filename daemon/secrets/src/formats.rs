//! Recognises secrets by their format: well-known tokens, private keys, passwords in URLs, and random values that are
//! assigned to a name such as `API_TOKEN`.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::percent_decode_str;

use crate::classify::{NameKind, Scope, is_stand_in, is_word_start, looks_random, scope_of};
use crate::filter::Match;
use crate::known::Origin;
use crate::{named_values, private_key};

pub const LONGEST_TOKEN: usize = 8 << 10;
const LONGEST_LOGIN: usize = 256;
const LONGEST_NAME: usize = 64;

struct Token {
    name: &'static str,
    /// Separated by spaces.
    prefixes: &'static str,
    /// The characters that may follow the prefix, besides letters and digits.
    punctuation: &'static str,
    /// The number of characters after the prefix.
    length: RangeInclusive<usize>,
    /// A further test of those characters, for a prefix that ordinary names have too.
    is_valid: fn(&str) -> bool,
}

const fn token(name: &'static str, prefixes: &'static str, punctuation: &'static str, shortest: usize) -> Token {
    Token { name, prefixes, punctuation, length: shortest..=LONGEST_TOKEN, is_valid: |_| true }
}

const fn random_token(name: &'static str, prefixes: &'static str, punctuation: &'static str, shortest: usize) -> Token {
    Token { is_valid: looks_random, ..token(name, prefixes, punctuation, shortest) }
}

static TOKENS: &[Token] = &[
    token("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", "", 30),
    token("a GitHub token", "github_pat_", "_", 40),
    token("a GitLab token", "glpat- glrt- gldt-", "_-", 20),
    token("an Anthropic key", "sk-ant-", "_-", 24),
    token("an OpenAI key", "sk-proj- sk-svcacct-", "_-", 24),
    random_token("an API key", "sk-", "_-", 24),
    token("a Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", "", 20),
    Token { length: 16..=16, is_valid: has_no_lowercase, ..token("an AWS access key", "AKIA ASIA", "", 16) },
    Token { length: 35..=35, ..token("a Google API key", "AIza", "_-", 35) },
    token("a Google token", "ya29. GOCSPX-", "_-", 24),
    Token { is_valid: starts_with_digit, ..token("a Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", "-", 20) },
    random_token("a Slack webhook", "hooks.slack.com/services/", "/", 40),
    Token { length: 36..=36, ..token("an npm token", "npm_", "", 36) },
    token("a PyPI token", "pypi-AgE", "_-", 50),
    random_token("a Hugging Face token", "hf_", "", 30),
    random_token("a Groq key", "gsk_", "", 40),
    random_token("an xAI key", "xai-", "", 40),
    Token { length: 66..=66, ..token("a SendGrid key", "SG.", "_-.", 66) },
    token("a DigitalOcean token", "dop_v1_ doo_v1_", "", 64),
    token("a Shopify token", "shpat_ shpss_", "", 32),
    token("a Docker Hub token", "dckr_pat_", "_-", 24),
    random_token("a Vault token", "hvs.", "_-", 24),
    token("a Tailscale key", "tskey-", "-", 30),
    token("an age key", "AGE-SECRET-KEY-1", "", 58),
    Token { is_valid: is_signed_jwt, ..token("a JSON Web Token", "eyJ", "_-.", 40) },
    Token { is_valid: is_encoded_private_key, ..token("a private key in base64", "LS0tLS1CRUdJTi", "+/=", 100) },
];

/// What to check where the search has found an anchor.
#[derive(Clone, Copy)]
enum Rule {
    Token(&'static Token),
    PrivateKey,
    UrlPassword,
    Assignment,
    Bearer,
}

/// The fixed texts that the formats have, and one search for all of them.
struct Anchors {
    rules: Vec<(&'static str, Rule)>,
    search: AhoCorasick,
}

static ANCHORS: LazyLock<Anchors> = LazyLock::new(|| {
    let tokens = TOKENS.iter().flat_map(|token| token.prefixes.split(' ').map(|prefix| (prefix, Rule::Token(token))));
    let keys = private_key::ANCHORS.map(|anchor| (anchor, Rule::PrivateKey));
    let assignments = named_values::ANCHORS.map(|anchor| (anchor, Rule::Assignment));
    let others = [("://", Rule::UrlPassword), (named_values::BEARER, Rule::Bearer)];
    let rules: Vec<_> = tokens.chain(keys).chain(assignments).chain(others).collect();
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(rules.iter().map(|rule| rule.0));
    Anchors { search: search.expect("the anchors are few and short"), rules }
});

pub fn find(text: &str, found: &mut Vec<Match>) {
    // A token that has another prefix inside it is not checked again.
    let mut checked_to = 0;
    for anchor in ANCHORS.search.find_iter(text) {
        let secret = match ANCHORS.rules[anchor.pattern().as_usize()].1 {
            Rule::PrivateKey => {
                private_key::find(text, anchor.range(), found);
                None
            }
            Rule::Token(_) if anchor.start() < checked_to => None,
            Rule::Token(token) => token.at(text, anchor.range()).inspect(|(range, _)| checked_to = range.end),
            Rule::UrlPassword => url_password(text, anchor.end()),
            Rule::Assignment => named_values::assigned_value(text, anchor.range()),
            Rule::Bearer => named_values::bearer_token(text, anchor.end()),
        };
        if let Some((range, source)) = secret {
            let origin = Origin { source: source.into(), value: text[range.clone()].into() };
            found.push(Match { range, origin: Arc::new(origin) });
        }
    }
}

/// Whether more text could turn the end of this word into a secret.
pub fn could_continue(word: &str) -> bool {
    let bytes = word.as_bytes();
    let mut starts = (bytes.len().saturating_sub(LONGEST_NAME)..bytes.len()).filter(|at| is_word_start(bytes, *at));
    let name = bytes.rsplit(|byte| !is_name_byte(byte)).next().unwrap_or_default();
    name.first().is_some_and(u8::is_ascii_uppercase) && !bytes.iter().any(u8::is_ascii_lowercase)
        || name.contains(&b'_')
        || [":", ":/", "-"].iter().any(|end| word.ends_with(end))
        || ANCHORS.search.is_match(word)
        || starts.any(|at| ANCHORS.rules.iter().any(|(anchor, _)| anchor.as_bytes().starts_with(&bytes[at..])))
}

impl Token {
    fn at(&self, text: &str, prefix: Range<usize>) -> Option<(Range<usize>, &'static str)> {
        if !is_word_start(text.as_bytes(), prefix.start) {
            return None;
        }
        let body = leading(&text[prefix.end..], self.punctuation, LONGEST_TOKEN).trim_end_matches('.');
        let is_token = self.length.contains(&body.len()) && !is_stand_in(body) && (self.is_valid)(body);
        is_token.then_some((prefix.start..prefix.end + body.len(), self.name))
    }
}

/// `start` is just after the `://`.
fn url_password(text: &str, start: usize) -> Option<(Range<usize>, &'static str)> {
    let login = leading(&text[start..], ":-_.~%!*+=^", LONGEST_LOGIN);
    let end = start + login.len();
    let (_, password) = login.split_once(':').filter(|_| text[end..].starts_with('@'))?;
    // Manuals and tests are full of `user:password@host`.
    let decoded = percent_decode_str(password).decode_utf8_lossy();
    let is_mixed = decoded.contains(|c: char| c.is_ascii_digit()) && decoded.contains(char::is_alphabetic);
    let is_secret = password.len() >= 8
        && (is_mixed || looks_random(&decoded))
        && scope_of(NameKind::Secret, password) == Some(Scope::Everywhere);
    is_secret.then_some((end - password.len()..end, "a password in a URL"))
}

/// Returns the start of `text` that has only letters, digits and `punctuation`.
pub fn leading<'a>(text: &'a str, punctuation: &str, limit: usize) -> &'a str {
    let is_included = |byte: &u8| byte.is_ascii_alphanumeric() || punctuation.as_bytes().contains(byte);
    &text[..text.bytes().take(limit).take_while(is_included).count()]
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_'
}

fn has_no_lowercase(body: &str) -> bool {
    !body.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn starts_with_digit(body: &str) -> bool {
    body.starts_with(|c: char| c.is_ascii_digit())
}

fn is_signed_jwt(body: &str) -> bool {
    matches!(body.split('.').collect::<Vec<_>>()[..], [_, claims, signature] if claims.starts_with("eyJ") && signature.len() >= 16)
}

/// These are the base64 of `PRIVATE` at each of the three possible offsets.
fn is_encoded_private_key(body: &str) -> bool {
    ["UFJJVkFUR", "BSSVZBVE", "QUklWQVRF"].iter().any(|word| body[..40].contains(word))
}
