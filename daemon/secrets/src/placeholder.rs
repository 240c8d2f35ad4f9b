//! The text that stands for a secret, such as `[secret:3f9a1c07b2e4]`.

use std::fmt;
use std::ops::Range;

use sha2::{Digest, Sha256};

const OPENING: &str = "[secret:";
const ID_DIGITS: usize = 12;

/// A keyed hash of a secret. Nobody who lacks the key can test a guess against it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretId(u64);

impl SecretId {
    pub(crate) fn of(key: &[u8; 32], secret: &str) -> Self {
        let hash = Sha256::new().chain_update(key).chain_update(secret).finalize();
        Self(hash.iter().take(ID_DIGITS / 2).fold(0, |id, byte| id << 8 | u64::from(*byte)))
    }

    /// Reads an id, or a whole placeholder.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_matches(['[', ']']).trim_start_matches("secret:");
        let is_id = digits.len() == ID_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(digits, 16).ok().filter(|_| is_id).map(Self)
    }

    pub fn placeholder(self) -> String {
        format!("{OPENING}{self}]")
    }
}

impl fmt::Display for SecretId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0ID_DIGITS$x}", self.0)
    }
}

/// Finds the placeholders in a text. A placeholder that was copied with too few or too many digits has no id.
pub fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, Option<SecretId>)> {
    memchr::memmem::find_iter(text.as_bytes(), OPENING).filter_map(|start| {
        let rest = &text[start + OPENING.len()..];
        let digits = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        let is_placeholder = digits >= ID_DIGITS / 2 && rest[digits..].starts_with(']');
        is_placeholder.then(|| (start..start + OPENING.len() + digits + 1, SecretId::parse(&rest[..digits])))
    })
}

/// Finds the ids of placeholders in any spelling: without brackets, with escaped brackets, or URL-encoded.
pub(crate) fn mentioned_ids(text: &str) -> impl Iterator<Item = SecretId> {
    memchr::memmem::find_iter(text.as_bytes(), "secret").filter_map(|start| {
        let rest = &text[start + "secret".len()..];
        let rest = [":", "%3A", "%3a"].iter().find_map(|colon| rest.strip_prefix(colon))?;
        SecretId::parse(rest.get(..ID_DIGITS)?)
    })
}

/// Whether `masked` has a placeholder, and could be `text` with its secrets masked.
pub fn matches_masked(text: &str, masked: &str) -> bool {
    let mut rest = text;
    let mut position = 0;
    for (range, _) in placeholders(masked) {
        let literal = &masked[position..range.start];
        let after = if position == 0 { rest.strip_prefix(literal) } else { rest.split_once(literal).map(|it| it.1) };
        // A secret has at least one character.
        let Some(after) = after.filter(|after| !after.is_empty()) else { return false };
        rest = &after[after.ceil_char_boundary(1)..];
        position = range.end;
    }
    position > 0 && rest.ends_with(&masked[position..])
}
