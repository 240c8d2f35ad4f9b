//! Markers are HTML comments at the end of a posted text. They say what the text holds, and a forge does not show them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::review::finding::LocatedFinding;

const START: &str = "<!-- vantage:";
const END: &str = " -->";

/// Markers stay on pull requests, so their serialised form must stay too.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Marker {
    /// The text is that of a review by Vantage. It has the commit that a model has reviewed, if any, and the digests of
    /// the passages that the model saw.
    Review {
        commit: Option<String>,
        passages: Vec<String>,
        /// The files that the text lists as not reviewed.
        #[serde(default)]
        left_out: Vec<String>,
    },
    Finding(Box<LocatedFinding>),
    /// The finding with this id is reported as fixed.
    Fixed(String),
    /// A message of the user's. `key` identifies it, and `in_reply_to` is the first comment of its thread.
    Message {
        key: String,
        in_reply_to: Option<String>,
    },
}

/// The text, followed by a blank line and a line for each marker.
pub fn join(text: &str, markers: &[Marker]) -> String {
    let line = |marker| format!("\n{START}{}{END}", STANDARD.encode(serde_json::json!(marker).to_string()));
    format!("{}\n{}", text.trim_end(), markers.iter().map(line).collect::<String>())
}

/// Returns the text and its markers. Only the last lines count, so a marker that the text quotes has no effect.
pub fn split(body: &str) -> (&str, Vec<Marker>) {
    let mut text = body.trim_end();
    let mut markers = Vec::new();
    loop {
        let (before, line) = text.rsplit_once('\n').unwrap_or(("", text));
        let Some(encoded) = line.trim_end().strip_prefix(START).and_then(|rest| rest.strip_suffix(END)) else { break };
        markers.extend(STANDARD.decode(encoded).ok().and_then(|json| serde_json::from_slice::<Marker>(&json).ok()));
        text = before;
    }
    markers.reverse();
    (text.trim_end(), markers)
}

/// For a comment that Vantage has posted, returns the comment that it answers, if it answers one.
pub fn stated_parent(body: &str) -> Option<Option<String>> {
    split(body).1.into_iter().next().map(|marker| match marker {
        Marker::Message { in_reply_to, .. } => in_reply_to,
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_adds_a_marker_or_hides_one(text in "(a|\n|-->|<!-- vantage:| ){0,8}", id in ".{0,12}", is_crlf: bool) {
            let quoting = join(&text, &[Marker::Fixed("quoted".into())]);
            let body = join(&quoting, &[Marker::Fixed(id.clone())]);
            let body = if is_crlf { body.replace('\n', "\r\n") } else { body };
            let (rest, markers) = split(&body);
            prop_assert_eq!(rest.replace('\r', ""), quoting);
            prop_assert!(matches!(&markers[..], [Marker::Fixed(found)] if *found == id));
        }
    }
}
