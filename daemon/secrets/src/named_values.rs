//! Recognises a random value that follows a name such as `API_TOKEN`, `db_password` or `apiKey`, in any text.

use std::ops::Range;

use crate::classify::{NameKind, is_random_token, kind_of_name};
use crate::formats::{LONGEST_TOKEN, leading};

/// Every such name has one of these parts. Most lack their first letter, which may be in either case.
pub const ANCHORS: [&str; 9] = ["KEY", "Key", "key", "OKEN", "oken", "ECRET", "ecret", "ASSWORD", "assword"];
/// The word before a token in an `Authorization` header.
pub const BEARER: &str = "Bearer ";
const LONGEST_NAME: usize = 64;
/// The characters that can stand between a name and its value, as in `["token"] => "`.
const BETWEEN: &[u8] = b" \t\"'`\\]=:>";
const LONGEST_BETWEEN: usize = 32;

/// Returns the value that is assigned to the name around `anchor`, and that name.
pub fn assigned_value(text: &str, anchor: Range<usize>) -> Option<(Range<usize>, &str)> {
    let bytes = text.as_bytes();
    let name_end = anchor.end + name_length(bytes[anchor.end..].iter());
    let between = &text[name_end..name_end + between_length(&bytes[name_end..])];
    let after_sign = &between[between.find(['=', ':'])?..];
    let value = random_value(text, name_end + between.len())?;
    let name = &text[anchor.start - name_length(bytes[..anchor.start].iter().rev())..name_end];
    // Without quotes, the value may be a name in a program.
    let is_code =
        !after_sign.contains(['"', '\'', '`']) && between != "=" && text[value.end..].starts_with(is_operator);
    (!is_code && kind_of_name(name) == NameKind::Secret).then_some((value, name))
}

/// `start` is just after [`BEARER`].
pub fn bearer_token(text: &str, start: usize) -> Option<(Range<usize>, &'static str)> {
    Some((random_value(text, start)?, "a bearer token"))
}

/// Returns where a name starts whose value may still be arriving at the end of `text`.
pub fn unfinished(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let last_word = bytes.iter().rposition(|byte| !byte.is_ascii_graphic()).map_or(0, |at| at + 1);
    let between = between_length(bytes[..last_word].iter().rev());
    let name_end = last_word - between;
    let name_start = name_end - name_length(bytes[..name_end].iter().rev());
    let name = &text[name_start..name_end];
    (name == BEARER.trim_end() || ANCHORS.iter().any(|anchor| name.contains(anchor))).then_some(name_start)
}

/// The value may go on after its random part, as a token with a signature does.
fn random_value(text: &str, start: usize) -> Option<Range<usize>> {
    let first = leading(&text[start..], "+/_-", LONGEST_TOKEN);
    let whole = || leading(&text[start..], "+/_-=.~", LONGEST_TOKEN).trim_end_matches('.');
    is_random_token(first).then(|| start..start + whole().len())
}

pub fn name_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take(LONGEST_NAME).take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count()
}

fn between_length<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> usize {
    bytes.into_iter().take(LONGEST_BETWEEN).take_while(|byte| BETWEEN.contains(byte)).count()
}

fn is_operator(character: char) -> bool {
    "()[<;,".contains(character)
}
