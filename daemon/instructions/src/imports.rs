//! The `@path` imports of a `CLAUDE.md`.

/// Each is a slice of `text`. Those in code are no imports.
pub fn named_in(text: &str) -> impl Iterator<Item = &str> {
    let mut fence: Option<&str> = None;
    let prose = text.lines().filter(move |line| {
        let opening = ["```", "~~~"].into_iter().find(|mark| line.trim_start().starts_with(mark));
        let was_open = fence.is_some();
        fence = if was_open { fence.filter(|mark| opening != Some(*mark)) } else { opening };
        !was_open && fence.is_none()
    });
    let words = prose.flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace);
    let paths = words.filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
    paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')', '!', '?'])).filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_prose_imports(noise in "[a@.,( 漢\n]{0,20}", fence in "```|~~~") {
            let text = format!("{fence}\n@fenced\n{fence}\n{noise} `@spanned` (@real.md).\n{noise}");
            let named: Vec<_> = named_in(&text).collect();
            prop_assert!(named.contains(&"real.md") && !named.contains(&"fenced") && !named.contains(&"spanned"));
        }
    }
}
