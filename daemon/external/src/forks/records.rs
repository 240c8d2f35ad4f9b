//! A tolerant parser for JSON that other programs wrote.

use std::io::{self, BufRead};

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads one JSON object from each line. Skips invalid lines, such as a last line that is still being written.
pub fn records(reader: impl BufRead) -> impl Iterator<Item = io::Result<Value>> {
    reader.split(b'\n').filter_map(|line| line.map(|line| decode(&line).ok().filter(Value::is_object)).transpose())
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

/// Replaces unpaired surrogates, which serde rejects. JavaScript produces one when it cuts a string inside an emoji.
fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |at: &str| u16::from_str_radix(at.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    while let Some(start) = json.find('\\') {
        let (before, escape) = json.split_at(start);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        repaired.extend([before, if is_lone { "\\ufffd" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    repaired + json
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_javascript_string_is_read(
            units in proptest::collection::vec(proptest::sample::select(&[0xD83D_u16, 0xDE42, 0x5C, 0x75, 0x64, 0x38, 0xE9][..]), 0..12),
        ) {
            let escaped = units.iter().map(|&unit| match char::from_u32(unit.into()) {
                Some('\\') => "\\\\".to_owned(),
                Some(plain) => plain.into(),
                None => format!("\\u{unit:04x}"),
            });
            let json = format!("\"{}\"", escaped.collect::<String>());
            prop_assert_eq!(super::decode::<String>(json.as_bytes()).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
