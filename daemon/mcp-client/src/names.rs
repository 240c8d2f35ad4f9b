//! Builds tool names of the form `mcp__SERVER__TOOL`. Every provider accepts up to 64 letters, digits, `_` and `-`. A
//! name depends only on its own server and tool, so a rule never starts to match a different tool.

use vantage_policy::MCP_PREFIX;
use vantage_workspace::digest;

const NAME_BYTES: usize = 64;
const SERVER_BYTES: usize = 30;
const HASH_BYTES: usize = 8;

/// Returns `mcp__SERVER`. In a rule, this name matches all of the server's tools.
pub fn of_server(server: &str) -> String {
    let is_plain = is_legal(server, SERVER_BYTES) && !server.contains("__") && !server.ends_with('_');
    format!("{MCP_PREFIX}{}", if is_plain { server.into() } else { with_hash(server, SERVER_BYTES, '-') })
}

pub fn of_tool(server: &str, tool: &str) -> String {
    let prefix = of_server(server) + "__";
    let room = NAME_BYTES - prefix.len();
    if is_legal(tool, room) { prefix + tool } else { prefix + &with_hash(tool, room, '_') }
}

fn is_legal(name: &str, room: usize) -> bool {
    (1..=room).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Shortens and sanitizes a name, and appends a hash so that different names stay different.
fn with_hash(name: &str, room: usize, filler: char) -> String {
    let letters = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { filler });
    let start: String = letters.take(room - HASH_BYTES - 1).collect();
    format!("{start}{filler}{}", &digest(name.as_bytes())[..HASH_BYTES])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAME: &str = "[a_.é-]{0,3}|x{40,90}[a_.]";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn names_are_legal_distinct_and_tell_their_server(tools in prop::collection::btree_set((NAME, NAME), 20)) {
            let mut seen = std::collections::HashSet::new();
            for (server, tool) in &tools {
                let name = of_tool(server, tool);
                prop_assert!(is_legal(&name, NAME_BYTES), "{name}");
                prop_assert_eq!(vantage_policy::mcp_server_of(&name), Some(&*of_server(server)));
                prop_assert!(seen.insert(name));
            }
        }
    }
}
