//! Limits the depth and the number of values of JSON before it is parsed. A parsed value can take forty times the
//! memory of its text.

use vantage_protocol::{ErrorCode, Problem};

/// Half of the parser's own limit, so that a value can still be read after it is stored inside another.
const DEPTH_LIMIT: usize = 64;
const VALUE_LIMIT: usize = 1_000_000;

/// Checks only the limits. The parser reports invalid JSON later.
pub fn check(text: &str) -> Result<(), Problem> {
    let mut rest = text.as_bytes();
    let mut depth = 0_usize;
    let mut values = 0;
    while let [first, tail @ ..] = rest {
        rest = tail;
        match first {
            b'"' => rest = after_string(rest),
            b'[' | b'{' => {
                depth += 1;
                values += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => continue,
        }
        if depth > DEPTH_LIMIT {
            let detail = format!("The JSON is nested deeper than the limit of {DEPTH_LIMIT} levels. Flatten it.");
            return Err(ErrorCode::InvalidRequest.because(detail));
        } else if values > VALUE_LIMIT {
            let detail = format!("The JSON is over the limit of {VALUE_LIMIT} values. Send less.");
            return Err(ErrorCode::TooLarge.because(detail));
        }
    }
    Ok(())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}
