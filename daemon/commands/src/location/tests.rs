use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{AnchorError, Fingerprint, Lines};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn the_anchor_outranks_the_number() {
    let lines = Lines::new("\u{feff}fn a() {\r\n\tlet total = sum(items);\r\n}\r\n\r\nfn b() {\r\n}\r\n");
    for (line, anchor, expected) in [
        (1, "fn a() {", Ok(1)),
        (40, "let  total = sum(items);", Ok(2)),
        (0, "sum(items)", Ok(2)),
        (2, "sum", Ok(2)),
        (1, "sum", Err(AnchorError::Absent)),
        (6, "}", Ok(6)),
        (4, "}", Err(AnchorError::Ambiguous(vec![3, 6]))),
        (1, "fn b() {\n}", Ok(5)),
        (4, " ", Err(AnchorError::NoAnchor)),
        (usize::MAX, "fn c() {", Err(AnchorError::Absent)),
    ] {
        assert_eq!(lines.check(line, anchor), expected, "{line} {anchor:?}");
    }
}

#[test]
fn only_a_line_that_says_something_is_followed_elsewhere() {
    let lines = Lines::new("new()\nreturn sum\nend\n");
    let followed = [(1, "return sum"), (3, "end"), (2, "end"), (2, "return"), (2, ""), (4, "")];
    assert_eq!(
        followed.map(|(line, anchor)| lines.follow(line, anchor)),
        [Some(2), Some(3), None, None, Some(2), None]
    );
}

fn functions(names: &[usize]) -> Lines {
    let function = |n| format!("function f{n}()\n  if bad({n}) then\n    return nil\n  end\nend\n\n");
    Lines::new(&names.iter().map(function).collect::<String>())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_checked_line_holds_the_anchor(text in "[ab \n]{0,60}", line in 0..20usize, anchor in "[ab ]{0,10}") {
        let lines = Lines::new(&text);
        if let Ok(found) = lines.check(line, &anchor) {
            let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            prop_assert!(words(lines.anchor(found)).contains(&words(&anchor)));
        }
    }

    #[test]
    fn every_line_is_known_in_its_own_text(text in "([ab]{0,2}\n){1,40}") {
        let lines = Lines::new(&text);
        for (line, _) in lines.numbered() {
            prop_assert_eq!(Fingerprint::of(&lines, line).find(&lines), Some(line));
        }
    }

    #[test]
    fn a_line_goes_with_its_function_and_never_to_a_twin(
        later in prop::sample::subsequence((0..12).collect::<Vec<usize>>(), 0..12).prop_shuffle(),
        function in 0..6usize,
        offset in 1..=5usize,
    ) {
        let print = Fingerprint::of(&functions(&[0, 1, 2, 3, 4, 5]), function * 6 + offset);
        let expected = later.iter().position(|name| *name == function).map(|index| index * 6 + offset);
        prop_assert_eq!(print.find(&functions(&later)), expected);
    }
}
