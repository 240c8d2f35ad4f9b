//! Assembles tool calls from their fragments. A server may give every call the same index, or no index and no id.

use serde::de::IgnoredAny;

use crate::wire::answer::Call;

/// Some servers send this first, and the real arguments after it.
const PLACEHOLDER: &str = "{}";

#[derive(Default)]
pub(super) struct Calls(Vec<(Option<u64>, Call)>);

/// A field is empty if the fragment lacks it.
#[derive(Clone, Copy)]
pub(super) struct Fragment<'a> {
    pub index: Option<u64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

impl Calls {
    /// Adds a fragment to its call, and returns that call.
    pub fn add(&mut self, fragment: Fragment) -> &mut Call {
        let Fragment { index, id, name, arguments } = fragment;
        let has_index = |(known, _): &(Option<u64>, Call)| index.is_none() || *known == index;
        let by_id = self.0.iter().rposition(|entry| has_index(entry) && !id.is_empty() && entry.1.id == id);
        let latest = by_id.or_else(|| self.0.iter().rposition(has_index));
        let position = latest.filter(|&latest| !starts_next_call(&self.0[latest].1, fragment)).unwrap_or_else(|| {
            let earlier_name = latest.filter(|_| name.is_empty()).map(|latest| self.0[latest].1.name.clone());
            self.0.push((index, Call { name: earlier_name.unwrap_or_default(), ..Call::default() }));
            self.0.len() - 1
        });

        let call = &mut self.0[position].1;
        if call.arguments == PLACEHOLDER && !arguments.trim().is_empty() {
            call.arguments.clear();
        }
        if !repeats(call, fragment) {
            call.arguments.push_str(arguments);
        }
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                known.push_str(given);
            }
        }
        call
    }

    pub fn all(&self) -> Vec<&Call> {
        self.0.iter().map(|(_, call)| call).collect()
    }

    pub fn take(&mut self) -> impl Iterator<Item = Call> {
        self.0.drain(..).map(|(_, call)| call)
    }
}

fn starts_next_call(call: &Call, fragment: Fragment) -> bool {
    let Fragment { id, name, arguments, .. } = fragment;
    if differs(&call.name, name) {
        true
    } else if !name.is_empty() && differs(&call.id, id) {
        let is_midway = !call.arguments.is_empty() && !is_whole(&call.arguments);
        !is_midway || arguments.is_empty() || is_whole(arguments)
    } else {
        let fills_placeholder = name.is_empty() && call.arguments == PLACEHOLDER;
        let starts_over = arguments.trim_start().starts_with('{') && is_whole(&call.arguments);
        starts_over && !fills_placeholder && !repeats(call, fragment)
    }
}

fn repeats(call: &Call, Fragment { id, arguments, .. }: Fragment) -> bool {
    !id.is_empty() && call.id == id && call.arguments == arguments && is_whole(arguments)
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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn calls_without_ids_stay_apart_however_they_are_split(
            values in prop::collection::vec("[{}\" a漢]{0,6}", 1..4),
            size in 1..12usize,
            index in prop::option::of(Just(0)),
            repeats_name: bool,
        ) {
            let sent: Vec<_> = values.iter().map(|value| json!({"outer": {"inner": value}}).to_string()).collect();
            let mut calls = Calls::default();
            for arguments in &sent {
                for (position, piece) in arguments.chars().collect::<Vec<_>>().chunks(size).enumerate() {
                    let name = if position == 0 || repeats_name { "read" } else { "" };
                    calls.add(Fragment { index, id: "", name, arguments: &String::from_iter(piece) });
                }
            }
            prop_assert_eq!(calls.take().map(|call| call.arguments).collect::<Vec<_>>(), sent);
        }
    }
}
