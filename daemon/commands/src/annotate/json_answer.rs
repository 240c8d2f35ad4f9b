//! Reads annotations from the text of an answer, which may have a code fence or remarks around its JSON.

use serde_json::{Deserializer, Value};

use super::Note;

/// The number of brackets at which parsing is tried. Each try may read to the end of the answer.
const TRIES: usize = 64;

pub fn parse(answer: &str) -> Result<Vec<Note>, String> {
    let mut cause = "The model answered in prose instead of giving annotations as JSON".to_owned();
    for (start, _) in answer.match_indices(['{', '[']).take(TRIES) {
        let list = match Deserializer::from_str(&answer[start..]).into_iter::<Value>().next() {
            Some(Ok(Value::Object(mut object))) => object.remove("annotations"),
            // In prose, `[]` and `[1]` are more likely code than a list of annotations.
            Some(Ok(list)) if list[0].is_object() || answer.trim() == "[]" => Some(list),
            Some(Err(error)) if error.is_eof() && answer[start..].contains("\"line\"") => {
                return Err("The model's JSON ends half-way".into());
            }
            _ => None,
        };
        match list.as_ref().map(vantage_protocol::parse) {
            Some(Ok(notes)) => return Ok(notes),
            Some(Err(error)) => cause = format!("The model's annotations are malformed: {error}"),
            None => {}
        }
    }
    Err(cause)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::location::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn text_around_the_json_changes_nothing(
            before in "([a-z .\n]|```json\n|`t\\[1\\]`|`\\{\\}`|`\\[\\]`){0,20}",
            after in "\\PC{0,20}",
            anchor in "\\PC{0,20}",
            text in "\\PC{0,20}",
            bare: bool,
        ) {
            let list = json!([{ "line": 3, "anchor": anchor, "text": text }]);
            let json = if bare { list } else { json!({ "annotations": list }) };
            prop_assert_eq!(parse(&format!("{before}{json:#}{after}")), Ok(vec![Note { line: 3, anchor, text }]));
        }

        #[test]
        fn a_cut_answer_gives_no_annotations(end in 0..58usize) {
            let answer = r#"{"annotations": [{"line": 3, "anchor": "[]", "text": "a"}]}"#;
            prop_assert!(parse(&answer[..end]).is_err());
        }
    }
}
