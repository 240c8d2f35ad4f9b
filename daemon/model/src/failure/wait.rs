//! Reads how long a provider asks us to wait before a retry.

use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use serde_json::Value;

use super::envelope::codes_and_messages;

pub(super) fn from_headers(headers: &HeaderMap) -> Option<Duration> {
    from_header_values(|name| headers.get(name)?.to_str().ok())
}

/// Reads a wait from an error's fields or from its message. An error inside a stream has no headers to carry one.
pub(super) fn from_body(body: &str) -> Option<Duration> {
    from_fields(body).or_else(|| from_sentence(&codes_and_messages(body).to_lowercase()))
}

fn from_header_values<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let value = header("retry-after")?;
    seconds(value).or_else(|| {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })
}

/// Gemini has a `retryDelay` field. OpenAI copies the response's headers into the error.
fn from_fields(body: &str) -> Option<Duration> {
    let document: Value = serde_json::from_str(body).ok()?;
    let error = document.pointer("/response/error").or(document.get("error")).unwrap_or(&document);
    let mut details = error["details"].as_array().into_iter().flatten();
    let delay = details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    delay.or_else(|| {
        let headers = error["headers"].as_object()?;
        from_header_values(|name| headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str())
    })
}

/// Reads sentences such as "Please try again in 1m2.5s" and "Retry after 6 seconds".
fn from_sentence(text: &str) -> Option<Duration> {
    const OPENINGS: [&str; 4] = ["try again in ", "try again after ", "retry in ", "retry after "];
    let mut rest = OPENINGS.iter().find_map(|opening| text.split_once(opening))?.1;
    let mut total = None;
    while let Some((part, after)) = leading_duration(rest) {
        total = Some(part.saturating_add(total.unwrap_or_default()));
        rest = after;
    }
    total
}

/// Splits a number and its unit off the start of `text`.
fn leading_duration(text: &str) -> Option<(Duration, &str)> {
    let (number, rest) = split_while(text, |c| c.is_ascii_digit() || c == '.');
    let (unit, rest) = split_while(rest, |c| c.is_ascii_alphabetic());
    let number = seconds(number)?;
    let duration = match unit {
        "ms" | "milliseconds" => number / 1000,
        "s" | "sec" | "second" | "seconds" => number,
        "m" | "min" | "minute" | "minutes" => number.saturating_mul(60),
        "h" | "hour" | "hours" => number.saturating_mul(3600),
        _ => return None,
    };
    Some((duration, rest))
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    let text = text.trim_start_matches(' ');
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_wait_is_read_from_either_header() {
        for (name, value, milliseconds) in [
            ("retry-after", "1.5", Some(1500)),
            ("retry-after-ms", "20", Some(20)),
            ("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT", Some(0)),
            ("retry-after", "-1", None),
        ] {
            let headers = HeaderMap::from_iter([(http::HeaderName::from_static(name), value.parse().unwrap())]);
            assert_eq!(from_headers(&headers), milliseconds.map(Duration::from_millis), "{value}");
        }
    }

    #[test]
    fn a_wait_is_read_from_the_body() {
        for (body, milliseconds) in [
            (r#"{"error":{"details":[{},{"retryDelay":"7s"}]}}"#, Some(7000)),
            (r#"{"response":{"error":{"headers":{"Retry-After":"3"}}}}"#, Some(3000)),
            (r#"{"error":{"message":"Please try again in 28ms. Visit 2 pages"}}"#, Some(28)),
            ("Please retry after 6 seconds.", Some(6000)),
            ("Try again in 5 places", None),
            ("Try again in a moment", None),
            (r#"{"response":{"error":{"message":"Boom"},"instructions":"Try again in 9s"}}"#, None),
        ] {
            assert_eq!(from_body(body), milliseconds.map(Duration::from_millis), "{body}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_parts_of_a_wait_add_up(hours in 0..99_u64, minutes in 0..60_u64, seconds in 0..60_u64, rest in "\\PC*") {
            let wait = from_sentence(&format!("try again in {hours}h{minutes}m{seconds}.5s. {rest}"));
            prop_assert_eq!(wait, Some(Duration::from_millis((hours * 3600 + minutes * 60 + seconds) * 1000 + 500)));
        }
    }
}
