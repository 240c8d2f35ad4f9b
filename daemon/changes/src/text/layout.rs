//! Tells a change of layout, such as a formatter makes, from a change of words.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::diff::{Chunk, distance, origins};

const OPENING_BRACKETS: &[u8] = b"([{";

/// Whether the two texts differ only in white space, quotes, commas, semicolons and the brackets that formatters add.
pub fn is_reformatted(was: &[u8], is: &[u8]) -> bool {
    let without_brackets = |text| without_layout(text).filter(|byte| !b"()[]{}".contains(byte));
    let brackets_before = was.iter().filter(|byte| OPENING_BRACKETS.contains(byte)).count();
    // A formatter adds or removes braces only in pairs.
    let open_braces =
        |text: &[u8]| text.iter().map(|byte| i64::from(*byte == b'{') - i64::from(*byte == b'}')).sum::<i64>();
    without_brackets(was).eq(without_brackets(is))
        && meaningful_brackets(is) <= brackets_before
        && open_braces(was) == open_braces(is)
}

pub fn without_layout(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !b"'\",;\\".contains(byte))
}

pub fn words<'t>(lines: &[&'t [u8]]) -> HashSet<&'t [u8]> {
    lines.iter().flat_map(|line| split_words(line)).collect()
}

/// The number of words that must be removed or added to turn one text into the other.
pub fn distance_in_words(one: &[u8], other: &[u8]) -> usize {
    distance(&Vec::from_iter(split_words(one)), &Vec::from_iter(split_words(other)))
}

/// Counts how often each line occurs, whatever its layout. Blank lines are left out.
pub fn count_lines(text: &[u8]) -> HashMap<Vec<u8>, usize> {
    let lines = text.split(|byte| *byte == b'\n').map(|line| without_layout(line).collect::<Vec<_>>());
    count(lines.filter(|line| !line.is_empty()))
}

pub fn count_words(text: &[u8]) -> HashMap<&[u8], usize> {
    count(split_words(text))
}

/// Counts each run of `N` words. Unlike a line, such a phrase survives a formatter that wraps lines.
pub fn count_phrases<const N: usize>(text: &[u8]) -> HashMap<[&[u8]; N], usize> {
    count(Vec::from_iter(split_words(text)).array_windows().copied())
}

fn count<T: Eq + Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

fn split_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(*byte)).filter(|word| !word.is_empty())
}

pub fn has_word(line: &[u8]) -> bool {
    line.iter().copied().any(is_in_word)
}

/// Splits a change at the lines whose layout alone changed, so that indenting a whole file does not merge its hunks.
pub fn split_at_reformatted_lines(chunk: Chunk, old: &[&[u8]], new: &[&[u8]]) -> Vec<Chunk> {
    let keys = |lines: &[&[u8]]| lines.iter().map(|line| without_layout(line).collect()).collect::<Vec<Vec<u8>>>();
    let old_keys = keys(&old[chunk.old.clone()]);
    let new_keys = keys(&new[chunk.new.clone()]);
    let is_line_for_line = old_keys == new_keys;
    let mut parts = Vec::new();
    let mut old_start = chunk.old.start;
    let mut new_start = chunk.new.start;
    for (origin, to) in origins(&old_keys, &new_keys).into_iter().zip(chunk.new.clone()) {
        // A blank line or a lone bracket could match any other.
        let Some(origin) = origin.filter(|_| is_line_for_line || has_word(new[to])) else { continue };
        let from = chunk.old.start + origin;
        parts.extend([
            Chunk { old: old_start..from, new: new_start..to },
            Chunk { old: from..from + 1, new: to..to + 1 },
        ]);
        old_start = from + 1;
        new_start = to + 1;
    }
    parts.push(Chunk { old: old_start..chunk.old.end, new: new_start..chunk.new.end });
    parts.retain(|part| old[part.old.clone()] != new[part.new.clone()]);
    parts
}

/// Counts the opening brackets, without those that end a line or that enclose one word. Formatters add only these.
fn meaningful_brackets(text: &[u8]) -> usize {
    let is_meaningful = |rest: &[u8]| {
        let ends_line = rest.iter().find(|byte| !b" \t\r".contains(byte)).is_none_or(|byte| *byte == b'\n');
        let word_length = rest.iter().take_while(|byte| is_in_word(**byte)).count();
        let encloses_one_word = word_length > 0 && rest.get(word_length) == Some(&b')');
        !ends_line && !encloses_one_word
    };
    (0..text.len()).filter(|at| OPENING_BRACKETS.contains(&text[*at]) && is_meaningful(&text[at + 1..])).count()
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
