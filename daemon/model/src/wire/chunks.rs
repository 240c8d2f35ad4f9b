//! Sorts the fragments of Chat Completions tool calls, however a server labels them, before rig reads them.

use serde::de::IgnoredAny;
use serde_json::Value;

/// Some servers send this first, and the real arguments after it.
const NO_ARGUMENTS: &str = "{}";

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
    pub fn mend(&mut self, chunk: &mut Value) {
        if let Some(Value::Array(fragments)) = chunk.pointer_mut("/choices/0/delta/tool_calls") {
            fragments.iter_mut().filter(|fragment| fragment.is_object()).for_each(|it| self.number(it));
        }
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
            if let (true, Some(held)) = (name.is_empty() && fragment["function"].is_object(), held) {
                name.clone_from(&self.calls[held].name);
                fragment["function"]["name"] = name.as_str().into();
            }
            self.calls.push(Call { index, ..Call::default() });
            self.calls.len() - 1
        });

        let call = &mut self.calls[number];
        if call.arguments == NO_ARGUMENTS && !arguments.trim().is_empty() {
            call.arguments.clear();
        }
        // rig cannot take back a placeholder, nor a repetition, and reads no arguments as an empty object.
        if (call.arguments.is_empty() && arguments == NO_ARGUMENTS) || call.is_repeated_by(&id, &arguments) {
            fragment["function"]["arguments"] = "".into();
        }
        if !call.is_repeated_by(&id, &arguments) {
            call.arguments.push_str(&arguments);
        }
        if differs(&call.id, &id) {
            fragment["id"] = call.id.as_str().into();
        }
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
        if differs(&self.name, name) {
            true
        } else if !name.is_empty() && differs(&self.id, id) {
            let is_midway = !self.arguments.is_empty() && !is_whole(&self.arguments);
            !is_midway || arguments.is_empty() || is_whole(arguments)
        } else {
            let fills_placeholder = name.is_empty() && self.arguments == NO_ARGUMENTS;
            let starts_over = arguments.trim_start().starts_with('{') && is_whole(&self.arguments);
            starts_over && !fills_placeholder && !self.is_repeated_by(id, arguments)
        }
    }

    fn is_repeated_by(&self, id: &str, arguments: &str) -> bool {
        !id.is_empty() && self.id == id && self.arguments == arguments && is_whole(arguments)
    }
}

fn differs(known: &str, given: &str) -> bool {
    !known.is_empty() && !given.is_empty() && known != given
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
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
