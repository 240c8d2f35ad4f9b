//! The values that are known to be secrets, and the search for them.
//!
//! The search also finds a piece of a value, which is what remains when output is cut or a terminal wraps a line. A
//! search for whole strings cannot do that. So every run of six bytes in a value is indexed, and a hit is extended in
//! both directions. Adding a value needs no rebuild.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Bound, Range};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::classify::{is_word_start, looks_random};
use crate::filter::Match;

const RUN_BYTES: usize = 6;
/// The bit table has 2^19 bits, and so fits the processor's cache.
const TABLE_BITS: u32 = 19;
/// A longer value has only some of its runs indexed.
const FULLY_INDEXED_BYTES: usize = 128;
/// A private key is long, so fewer of its runs are indexed. This step still finds any piece of 12 bytes.
const KEY_LINE_STEP: usize = 7;
/// Limits the work for a run that many values share, such as a token's prefix.
const MAX_SHARED: usize = 8;
/// A match of this length is no coincidence. A shorter value must be a whole word.
const DISTINCTIVE_BYTES: usize = 12;
/// A piece that reads like words must be this long.
const WORDY_PIECE_BYTES: usize = 16;
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// One secret, with all its spellings, lines and pieces.
pub struct Origin {
    /// Where the secret is from, such as `DB_PASSWORD in .env`.
    pub source: String,
    /// The value as it is written there. For a private key, this is the first line.
    pub value: String,
}

#[derive(Clone)]
struct Pattern {
    text: Arc<str>,
    /// Where the secret starts in `text`. Any bytes before it are its name.
    start: usize,
    matches_pieces: bool,
    origin: Arc<Origin>,
}

#[derive(Clone, Default)]
pub struct Known {
    patterns: Vec<Pattern>,
    sorted: BTreeSet<Arc<str>>,
    /// For each indexed run, the patterns that have it and its offset in each.
    runs: HashMap<u64, Vec<(u32, u32)>>,
    /// Has a bit set for the hash of each indexed run. Most of a text is ruled out by this table alone.
    table: Vec<u64>,
}

impl Known {
    pub fn contains(&self, text: &str) -> bool {
        self.sorted.contains(text)
    }

    /// Adds a value, and the ways in which programs encode it.
    pub fn add_value(&mut self, origin: Origin) {
        let origin = Arc::new(origin);
        let value = &origin.value;
        self.add(value, 0, Some(1 + value.len() / FULLY_INDEXED_BYTES), &origin);
        let json = json_escaped(value);
        let url = utf8_percent_encode(value, URL_COMPONENT).to_string();
        let spellings = [
            json_escaped(&json),
            json.replace('/', "\\/"),
            ascii_escaped(&json),
            json,
            url.replace("%20", "+"),
            url.replace("%2F", "/"),
            url,
            BASE64_STANDARD_NO_PAD.encode(value),
        ];
        spellings.iter().for_each(|spelling| self.add(spelling, 0, None, &origin));
    }

    /// Adds a value that is a secret only where it follows `before`.
    pub fn add_after(&mut self, before: &str, origin: Origin) {
        self.add(&format!("{before}{}", origin.value), before.len(), None, &Arc::new(origin));
    }

    pub fn add_key_line(&mut self, line: &str, origin: &Arc<Origin>) {
        self.add(line, 0, Some(KEY_LINE_STEP), origin);
    }

    /// Returns each secret with its origin.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &Arc<Origin>)> {
        self.patterns.iter().map(|pattern| (&pattern.text[pattern.start..], &pattern.origin))
    }

    /// Whether more text could turn `start` into a known value.
    pub fn could_continue(&self, start: &str) -> bool {
        let mut later = self.sorted.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        later.next().is_some_and(|text| text.starts_with(start))
    }

    pub fn find(&self, text: &str, found: &mut Vec<Match>) {
        if self.table.is_empty() {
            return;
        }
        let bytes = text.as_bytes();
        let mut position = 0;
        while let Some(offset) = self.next_candidate(&bytes[position..]) {
            let at = position + offset;
            position = at + 1;
            for (index, offset) in self.runs.get(&run_at(bytes, at)).into_iter().flatten() {
                let pattern = &self.patterns[*index as usize];
                if let Some(range) = pattern.match_around(text, at, *offset as usize) {
                    position = position.max((range.end + 1).saturating_sub(RUN_BYTES));
                    found.push(Match { range, origin: pattern.origin.clone() });
                }
            }
        }
    }

    fn next_candidate(&self, bytes: &[u8]) -> Option<usize> {
        bytes.windows(RUN_BYTES).position(|run| {
            let (word, bit) = slot(run_at(run, 0));
            self.table[word] & bit != 0
        })
    }

    /// `step` is the distance between the indexed runs. Without it, only the whole text matches.
    fn add(&mut self, text: &str, start: usize, step: Option<usize>, origin: &Arc<Origin>) {
        if text.len() < RUN_BYTES || self.contains(text) {
            return;
        }
        self.table.resize(1 << (TABLE_BITS - 6), 0);
        let index = self.patterns.len() as u32;
        let last = text.len() - RUN_BYTES;
        let earlier = step.into_iter().flat_map(|step| (0..last).step_by(step));
        for offset in earlier.chain([last]) {
            let run = run_at(text.as_bytes(), offset);
            let sharing = self.runs.entry(run).or_default();
            if offset == last || sharing.len() < MAX_SHARED {
                sharing.push((index, offset as u32));
            }
            let (word, bit) = slot(run);
            self.table[word] |= bit;
        }
        let text: Arc<str> = text.into();
        self.sorted.insert(text.clone());
        self.patterns.push(Pattern { text, start, matches_pieces: step.is_some(), origin: origin.clone() });
    }
}

impl Pattern {
    /// `text` has the same run at `at` as this pattern has at `offset`. Returns the range to mask, if there is one.
    fn match_around(&self, text: &str, at: usize, offset: usize) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let own = self.text.as_bytes();
        let before = bytes[..at].iter().rev().zip(own[..offset].iter().rev()).take_while(|(a, b)| a == b).count();
        let after = bytes[at..].iter().zip(&own[offset..]).take_while(|(a, b)| a == b).count();
        let start = text.ceil_char_boundary(at - before);
        let end = text.floor_char_boundary(at + after);
        let has_start = before == offset;
        let has_end = offset + after == own.len();
        if has_start && has_end {
            let starts_word = !own[0].is_ascii_alphanumeric() || is_word_start(bytes, start);
            let is_word = starts_word && !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric);
            return (is_word || own.len() - self.start >= DISTINCTIVE_BYTES).then_some(start + self.start..end);
        }
        let piece = text.get(start..end).filter(|piece| self.matches_pieces && piece.len() >= RUN_BYTES)?;
        let is_cut_off =
            (has_start && bytes.get(end).is_none_or(is_gap)) || (has_end && bytes[..start].last().is_none_or(is_gap));
        let is_secret = match looks_random(piece) {
            true => is_cut_off || piece.len() >= DISTINCTIVE_BYTES,
            false => is_cut_off && piece.len() >= WORDY_PIECE_BYTES,
        };
        is_secret.then_some(start..end)
    }
}

/// White space, the start of a colour code, or a byte of `…`.
fn is_gap(byte: &u8) -> bool {
    !byte.is_ascii_graphic()
}

#[inline]
fn run_at(bytes: &[u8], at: usize) -> u64 {
    let run = &bytes[at..at + RUN_BYTES];
    u64::from(u32::from_le_bytes([run[0], run[1], run[2], run[3]]))
        | u64::from(u16::from_le_bytes([run[4], run[5]])) << 32
}

/// Returns the run's word in the bit table, and its bit in that word.
#[inline]
fn slot(run: u64) -> (usize, u64) {
    let hash = run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS);
    ((hash >> 6) as usize, 1 << (hash & 63))
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// Python writes JSON with only ASCII characters.
fn ascii_escaped(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
