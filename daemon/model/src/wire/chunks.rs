//! Mends the Chat Completions chunks of servers that bend the format, before rig reads them.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::failure::Fault;

#[derive(Default)]
pub(super) struct Chunks {
    calls: Vec<Call>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Chunks {
    pub fn mend(&mut self, frame: String) -> Result<String, Fault> {
        if !frame.contains("\"error\"") && !frame.contains("\"tool_calls\"") {
            return Ok(frame);
        }
        let Ok(mut chunk) = serde_json::from_str::<Value>(&frame) else { return Ok(frame) };
        // rig overlooks an error that comes beside choices, and logs any other with whatever secret it echoes.
        let error = [&chunk["error"], &chunk["choices"][0]["error"]].into_iter().find(|error| {
            error.as_object().is_some_and(|it| !it.is_empty()) || error.as_str().is_some_and(|it| !it.is_empty())
        });
        if let Some(error) = error {
            return Err(Fault::in_stream(error.to_string()));
        }
        let Some(Value::Array(fragments)) = chunk.pointer_mut("/choices/0/delta/tool_calls") else { return Ok(frame) };
        fragments.iter_mut().filter(|fragment| fragment["function"].is_object()).for_each(|it| self.number(it));
        Ok(chunk.to_string())
    }

    /// Gives a fragment the index of its call. A server may give every call the same one, or none, and no id either.
    fn number(&mut self, fragment: &mut Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (index, id) = (fragment["index"].as_u64(), text(&fragment["id"]));
        let (mut name, arguments) = (
            text(&fragment["function"]["name"]),
            match &fragment["function"]["arguments"] {
                object @ Value::Object(_) => object.to_string(),
                other => text(other),
            },
        );

        let beside = |call: &Call| index.is_none() || call.index == index;
        let by_id = self.calls.iter().rposition(|call| beside(call) && !id.is_empty() && call.id == id);
        let held = by_id.or_else(|| self.calls.iter().rposition(beside));
        let continued = held.filter(|&held| !self.calls[held].is_followed_by(&id, &name, &arguments));
        let number = continued.unwrap_or_else(|| {
            if let (true, Some(held)) = (name.is_empty(), held) {
                name.clone_from(&self.calls[held].name);
                fragment["function"]["name"] = name.as_str().into();
            }
            self.calls.push(Call { index, ..Call::default() });
            self.calls.len() - 1
        });

        let call = &mut self.calls[number];
        call.arguments.push_str(&arguments);
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                *known = given;
            }
        }
        fragment["index"] = number.into();
    }
}

impl Call {
    /// Whether such a fragment starts the next call instead of going on with this one.
    fn is_followed_by(&self, id: &str, name: &str, arguments: &str) -> bool {
        let differs = |known: &str, given: &str| !known.is_empty() && !given.is_empty() && known != given;
        let starts_over =
            || arguments.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok();
        differs(&self.name, name)
            || (!name.is_empty() && differs(&self.id, id))
            || (self.id.is_empty() && starts_over())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn seeded() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn calls_without_ids_stay_apart_however_they_are_split(
            values in prop::collection::vec("[{}\" a漢]{0,6}", 1..4),
            size in 1..12usize,
            index in prop::option::of(Just(0)),
            repeats_name: bool,
        ) {
            let sent: Vec<_> = values.iter().map(|value| json!({"outer": {"inner": value}}).to_string()).collect();
            let (mut chunks, mut assembled) = (Chunks::default(), vec![String::new(); sent.len()]);
            for arguments in &sent {
                for (position, piece) in arguments.chars().collect::<Vec<_>>().chunks(size).enumerate() {
                    let (name, piece) = ((position == 0 || repeats_name).then_some("read"), String::from_iter(piece));
                    let mut fragment = json!({"index": index, "function": {"name": name, "arguments": piece}});
                    chunks.number(&mut fragment);
                    assembled[fragment["index"].as_u64().unwrap() as usize].push_str(&piece);
                }
            }
            prop_assert_eq!(assembled, sent);
        }
    }
}
