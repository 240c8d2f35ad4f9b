//! Turns text into terms, in the same way for files and for queries.
//!
//! `parseHeaders` and `parse_headers` both give the words `parse` and `header`, and one term for the whole name.
//! Letter case and accents make no difference, whether the accents are composed or not.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A longer run of letters and digits is data, such as a hash or a key.
const MAX_WORD_BYTES: usize = 40;
const MAX_NUMBER_DIGITS: usize = 6;
/// The splitter forgets its identifiers when it has this many.
const REMEMBERED_IDENTIFIERS: usize = 56_000;

/// The hash of a word or a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64);

/// The places, besides a file's text, in which a term can be found.
#[derive(Clone, Copy)]
pub enum Field {
    /// The whole name of a definition.
    Definition = 1,
    /// A word in the name of a definition.
    DefinitionWord,
    /// The whole name of the file, as a program imports it.
    Module,
    /// A word in the name of the file.
    FileWord,
    /// A word in the name of one of the file's folders.
    FolderWord,
}

impl Term {
    /// The term of a whole name. Only its letters and digits count.
    pub fn name(name: &str) -> Self {
        let name = without_accents(name);
        Self::hash(1, name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase))
    }

    pub fn within(self, field: Field) -> Self {
        self.followed_by(Self(field as u64))
    }

    /// The term of a sequence, such as a type and its method.
    pub fn followed_by(self, next: Self) -> Self {
        Self((self.0.rotate_left(23) ^ next.0).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// A number below `count`.
    pub fn bucket(self, count: usize) -> usize {
        (self.0 ^ self.0 >> 32) as usize % count
    }

    /// The FNV-1a hash.
    fn hash(seed: u64, letters: impl Iterator<Item = char>) -> Self {
        let start = 0xcbf2_9ce4_8422_2325 ^ seed << 32;
        Self(letters.fold(start, |hash, letter| (hash ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3)))
    }
}

/// Splits identifiers into terms. It remembers recent identifiers, because finding a word's stem is slow.
pub struct Splitter {
    stemmer: Stemmer,
    /// By the identifier's hash, the range of its terms in `terms`.
    known: FxHashMap<u64, Range<u32>>,
    terms: Vec<Term>,
}

impl Default for Splitter {
    fn default() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known: FxHashMap::default(), terms: Vec::new() }
    }
}

impl Splitter {
    /// Returns the terms of the identifier's words. If it has several words, the term of the whole name comes last.
    pub fn split(&mut self, identifier: &str) -> &[Term] {
        if self.known.len() == REMEMBERED_IDENTIFIERS {
            self.known.clear();
            self.terms.clear();
        }
        let range = self.known.entry(FxBuildHasher.hash_one(identifier)).or_insert_with(|| {
            let start = self.terms.len();
            let plain = without_accents(identifier);
            let words = words(&plain);
            for word in words.iter().filter(|word| !is_data(word)) {
                self.terms.push(Term::hash(0, self.stemmer.stem(&word.to_lowercase()).chars()));
            }
            if words.len() > 1 {
                self.terms.push(Term::name(&plain));
            }
            start as u32..self.terms.len() as u32
        });
        &self.terms[range.start as usize..range.end as usize]
    }
}

/// The runs of letters, digits and `_` in a text, each with its offset.
pub fn identifiers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip(text, end, false);
        end = skip(text, start, true);
        (start < end).then(|| (start, &text[start..end]))
    })
}

/// Returns the offset after the characters from `offset` on that are part of an identifier, or that are not.
fn skip(text: &str, mut offset: usize, in_identifier: bool) -> usize {
    while let Some(&byte) = text.as_bytes().get(offset) {
        let c = if byte.is_ascii() { byte.into() } else { text[offset..].chars().next().unwrap_or_default() };
        if is_identifier_part(c) != in_identifier {
            break;
        }
        offset += c.len_utf8();
    }
    offset
}

pub fn is_identifier_part(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() || c == '_' } else { c.is_alphanumeric() || is_combining_mark(c) }
}

/// Whether two names differ at most in how their accents are encoded.
pub fn is_same_name(a: &str, b: &str) -> bool {
    a == b || !a.is_ascii() && !b.is_ascii() && decompose(a) == decompose(b)
}

fn decompose(text: &str) -> Cow<'_, str> {
    DecomposingNormalizerBorrowed::new_nfd().normalize(text)
}

fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { decompose(text).chars().filter(|c| !is_combining_mark(*c)).collect() }
}

fn is_combining_mark(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

/// Chinese, Japanese and Thai have no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}')
}

fn is_data(word: &str) -> bool {
    word.len() > if word.starts_with(|c: char| c.is_ascii_digit()) { MAX_NUMBER_DIGITS } else { MAX_WORD_BYTES }
}

/// Splits at `_` and at changes of case. In a script without spaces, every two adjacent letters count as a word.
fn words(identifier: &str) -> Vec<&str> {
    let letters: Vec<(usize, char)> = identifier.char_indices().collect();
    let letter = |index: usize| letters.get(index).map_or('_', |(_, c)| *c);
    let offset = |index: usize| letters.get(index).map_or(identifier.len(), |(offset, _)| *offset);
    let mut words = Vec::new();
    let mut start = 0;
    for index in 0..letters.len() {
        let [this, next, after_next] = [index, index + 1, index + 2].map(letter);
        // The `s` of `URLs` starts no word.
        let is_plural = after_next == 's' && !letter(index + 3).is_lowercase();
        let starts_word = next.is_uppercase() && (!this.is_uppercase() || after_next.is_lowercase() && !is_plural);
        if this == '_' {
            start = index + 1;
        } else if is_unspaced(this) && is_unspaced(next) {
            words.push(&identifier[offset(index)..offset(index + 2)]);
            start = index + 2;
        } else if next == '_' || starts_word || is_unspaced(this) != is_unspaced(next) {
            words.extend((start <= index).then(|| &identifier[offset(start)..offset(index + 1)]));
            start = index + 1;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_identifier_is_split_into_its_words() {
        for (identifier, expected) in [
            ("parse_http_header", "parse http header"),
            ("HTTPServer2Config", "HTTP Server2 Config"),
            ("__init__", "init"),
            ("validURLs", "valid URLs"),
            ("utf8", "utf8"),
            ("读取文件name", "读取 取文 文件 name"),
            ("_", ""),
        ] {
            assert_eq!(words(identifier).join(" "), expected);
        }
    }

    #[test]
    fn spellings_of_one_name_have_the_same_terms() {
        let mut splitter = Splitter::default();
        for (a, b) in [("parseHeader", "PARSE_HEADER"), ("café", "cafe\u{301}"), ("retries", "Retry")] {
            assert_eq!(splitter.split(a).to_vec(), splitter.split(b), "{a}");
        }
        assert_ne!(splitter.split("header_parse").to_vec(), splitter.split("parse_header"));
    }

    proptest! {
        #[test]
        fn a_text_and_its_decomposed_form_have_the_same_terms(text in "[a-cA-C_ éÉñüがか한글读1.]{0,24}") {
            let mut splitter = Splitter::default();
            let mut terms = |text: &str| -> Vec<Term> {
                identifiers(text).flat_map(|(_, identifier)| splitter.split(identifier).to_vec()).collect()
            };
            prop_assert_eq!(terms(&text), terms(&decompose(&text)));
        }
    }
}
