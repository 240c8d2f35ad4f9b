use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::tests::odd_text;
use super::*;

fn origin() -> Origin {
    Origin::new("s".to_owned().into(), "run")
}

fn pending(before: &str, after: &str) -> Tracked {
    let mut tracked = Tracked::new(before.into());
    tracked.edit(after.as_bytes(), &origin());
    tracked
}

#[track_caller]
fn check_rejected(mut tracked: Tracked, then: &str, cause: Cause, expected: &str) {
    tracked.follow(then.as_bytes(), cause);
    assert!(tracked.hunks.iter().all(|hunk| !hunk.is_mixed), "{tracked:?}");
    assert_eq!(String::from_utf8(tracked.baseline()).unwrap(), expected);
}

#[track_caller]
fn check_mixed(mut tracked: Tracked, then: &str) {
    tracked.follow(then.as_bytes(), Cause::Unknown);
    assert!(tracked.hunks.iter().any(|hunk| hunk.is_mixed), "{tracked:?}");
}

#[test]
fn typing_accepts_only_the_hunk_that_it_is_in() {
    let tracked = || pending("a\nb\nc\nd\n", "a\nB\nc\nD\n");
    check_rejected(tracked(), "a\nB!\nc\nD\n", Cause::Typing, "a\nB!\nc\nd\n");
    check_rejected(tracked(), "a\nmine\nB\nmine\nc!\nD\n", Cause::Typing, "a\nmine\nb\nmine\nc!\nd\n");
    check_rejected(pending("a", "b"), "b\nmine\n", Cause::Unknown, "a\nmine\n");
    check_rejected(pending("a\nb\nc\n", "a\nc\n"), "a\nmine\nc\n", Cause::Typing, "a\nb\nmine\nc\n");
    check_rejected(pending("a\nb\nc\n", "a\nc\n"), "a!\nc!\n", Cause::Typing, "a!\nb\nc!\n");
}

#[test]
fn an_undo_removes_its_block_from_the_baseline_beside_a_twin() {
    let mut tracked = pending("x\nfn\nfirst\n}\nend\n", "x\nfn\nfirst\n}\nfn\nsecond\n}\nend\n");
    tracked.hunks[0].lines = 3..6;
    check_rejected(tracked, "x\nfn\nsecond\n}\nend\n", Cause::Vantage, "x\nend\n");
}

#[test]
fn a_reformatted_hunk_stays_pending() {
    check_rejected(pending("a\nb\nc\n", "A\nc\n"), "A\r\nc\r\n", Cause::Unknown, "a\r\nb\r\nc\r\n");
    let tracked = || pending("a\nb\nc\n", "a\nf( 'x' )\nc\n");
    check_rejected(tracked(), "  a\n  f(\"x\");\n  c\n", Cause::Unknown, "  a\n  b\n  c\n");
    check_rejected(tracked(), "a\nconst f(x)\nc\n", Cause::Formatting, "a\nb\nc\n");
    check_rejected(pending("x = 0\n", "x = a + b\n"), "x = (\n    a\n    + b\n)\n", Cause::Unknown, "x = 0\n");
    check_rejected(pending("f\n", "f(x => x)\n"), "f((x) => x);\n", Cause::Unknown, "f\n");
}

#[test]
fn a_hunk_with_someone_elses_words_is_mixed() {
    check_mixed(pending("0\n", "a * b + c\n"), "a * (b + c)\n");
    check_mixed(pending("x = 1\n", "x = 2\n"), "x = 3\n");
    check_mixed(pending("a\n", "a\nf()\n"), "a\nf(mine)\n");
    check_mixed(pending("a\nb\nc\nd\n", "a\nd\n"), "a\nb\nmine\nd\n");
    check_mixed(pending("from a import y\nk\n", "from a import y\nk\nfrom a import x\n"), "from a import x, y\nk\n");
}

#[test]
fn a_deletion_that_is_restored_in_part_still_has_its_other_lines() {
    check_rejected(pending("a\nb\nc\nd\n", "a\nd\n"), "a\nb\nd\n", Cause::Unknown, "a\nb\nc\nd\n");
}

#[test]
fn a_formatter_that_moves_words_costs_the_user_none() {
    let before = "from a import y\nimport k\n";
    let tracked = || pending(before, "from a import y\nimport k\nfrom a import x\n");
    check_rejected(tracked(), "from a import x, y\nimport k\n", Cause::Formatting, before);
    check_rejected(tracked(), "import k\nfrom a import x, y\n", Cause::Formatting, before);
    let before = "use z\nk\nl\nm\nuse a\n";
    let mut sorted = pending(before, "use y\nk\nl\nm\nuse a\n");
    sorted.follow(b"use a\nuse y\nk\nl\nm\n", Cause::Formatting);
    let rejected = String::from_utf8(sorted.baseline()).unwrap();
    assert_eq!(["use a", "use z", "use y"].map(|line| rejected.matches(line).count()), [1, 1, 0], "{rejected}");
}

#[test]
fn restored_lines_are_indented_with_their_neighbours() {
    let tracked = || pending("if a:\n  b\n\n  gone\nc\nd\ne\n", "if a:\n  B\nc\ne\n");
    let shifted = "\tif a:\n\t  b\n\n\t  gone\n\tc\n\td\n\te\n";
    check_rejected(tracked(), "\tif a:\n\t  B\n\tc\n\te\n", Cause::Typing, shifted);
    check_rejected(pending("  a\n    b\n", "  a\n    B\n"), "a\n  B\n", Cause::Unknown, "a\n  b\n");
    check_rejected(pending("a\n  b\n", "a\nB\n"), "a\n  B\n", Cause::Formatting, "a\n  b\n");
}

#[test]
fn wrapping_every_call_leaves_each_hunk_with_its_own_lines() {
    let wrapped = |name: &str| format!("log(\n  {name},\n)\n");
    let mut tracked = pending("log(mine)\n", "log(mine)\nlog(new)\n");
    tracked.follow((wrapped("mine") + &wrapped("new")).as_bytes(), Cause::Unknown);
    assert_eq!(String::from_utf8(tracked.baseline()).unwrap(), wrapped("mine"));
}

#[test]
fn an_edit_that_reverts_a_hunk_among_repeated_lines_leaves_no_hunk() {
    let mut tracked = pending("a\nb\n\nc\n", "a\n\nb\n\nc\n");
    tracked.edit(b"a\n\nc\n", &origin());
    tracked.edit(b"a\nb\n\nc\n", &origin());
    assert_eq!(tracked.hunks, []);
}

#[test]
fn words_that_differ_are_marked() {
    let hunks =
        describe(&pending("let é = old(1);\n", "let é = new(1);\n"), |line| String::from_utf8_lossy(line).into());
    assert_eq!(
        [&hunks[0].removed, &hunks[0].added].map(|spans| (spans.len(), spans[0].start, spans[0].end)),
        [(1, 9, 12); 2]
    );
}

/// Few distinct lines, as in code, so that a diff has many equally good answers.
fn repetitive() -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(&["def f():\n", "    x = 1\n", "    return x\n", "\n", "}\n"][..]), 0..24)
}

/// Replaces up to three lines at some place with up to three others.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<&'static str>)>> {
    let added = repetitive().prop_map(|lines| lines.into_iter().take(3).collect());
    vec((any::<Index>(), 0..4usize, prop_oneof![Just(Vec::new()), added]), 1..5)
}

fn edited(original: &[&'static str], edits: Vec<(Index, usize, Vec<&'static str>)>) -> Tracked {
    let mut lines = original.to_vec();
    let mut tracked = Tracked::new(lines.concat().into());
    for (at, removed, added) in edits {
        let start = at.index(lines.len() + 1);
        lines.splice(start..lines.len().min(start + removed), added);
        tracked.edit(lines.concat().as_bytes(), &origin());
    }
    tracked
}

#[derive(Debug, Clone)]
enum Step {
    /// Replaces up to two lines, none of which the user typed, with up to two others.
    Model(Index, usize, usize),
    Type(Index),
    TypeInLine(Index),
    Accept(Index),
    Reject(Index),
}

fn step() -> impl Strategy<Value = Step> {
    let at = any::<Index>;
    prop_oneof![
        3 => (at(), 0..3usize, 0..3usize).prop_map(|(at, remove, add)| Step::Model(at, remove, add)),
        1 => at().prop_map(Step::Type),
        1 => at().prop_map(Step::TypeInLine),
        1 => at().prop_map(Step::Accept),
        1 => at().prop_map(Step::Reject),
    ]
}

fn config() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, cases: config.cases * 4, ..config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn rejecting_everything_restores_the_original_bytes(original in odd_text(), edits in vec(odd_text(), 1..5), order in vec(any::<Index>(), 0..4)) {
        let mut tracked = Tracked::new(original.clone());
        for edit in &edits {
            tracked.edit(edit, &origin());
        }
        // One at a time, a line that lacks its ending would get one.
        for at in order.iter().filter(|_| original.ends_with(b"\n") && edits.iter().all(|edit| edit.ends_with(b"\n"))) {
            let id = (!tracked.hunks.is_empty()).then(|| at.get(&tracked.hunks).id.clone());
            tracked = tracked.rejecting(|hunk| Some(&hunk.id) == id.as_ref());
        }
        prop_assert_eq!(tracked.baseline(), original);
    }

    #[test]
    fn what_is_taken_back_is_never_taken_back_again(original in repetitive(), edits in edits(), cause in select(&[Cause::Typing, Cause::Unknown, Cause::Vantage][..])) {
        let mut tracked = edited(&original, edits);
        tracked.follow(original.concat().as_bytes(), cause);
        prop_assert_eq!(tracked.hunks, []);
    }

    #[test]
    fn the_same_holds_when_other_lines_change_too(original in repetitive(), edits in edits()) {
        let framed = |text: &[u8], mark: &str| [b"top", mark.as_bytes(), b"\n-\n", text, b"-\nend", mark.as_bytes(), b"\n"].concat();
        let inner = edited(&original, edits);
        let mut tracked = Tracked::new(framed(original.concat().as_bytes(), ""));
        tracked.edit(&framed(&inner.bytes, ""), &origin());
        tracked.follow(&framed(original.concat().as_bytes(), " mine"), Cause::Unknown);
        prop_assert_eq!(tracked.hunks, []);
    }

    #[test]
    fn the_inverse_of_the_inverse_is_the_same(original in repetitive(), edits in edits()) {
        let tracked = edited(&original, edits);
        prop_assert_eq!(tracked.inverse().inverse(), tracked);
    }

    #[test]
    fn any_change_leaves_the_hunks_in_order_and_inside_the_text(original in odd_text(), edit in odd_text(), later in vec(odd_text(), 1..4), cause in select(&[Cause::Typing, Cause::Formatting, Cause::Unknown, Cause::Vantage][..])) {
        let mut tracked = Tracked::new(original);
        tracked.edit(&edit, &origin());
        let earlier = tracked.clone();
        for text in later {
            tracked.follow(&text, cause);
            tracked.revive(earlier.found_in(&text));
            prop_assert!(tracked.hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start), "{tracked:?}");
            prop_assert!(tracked.hunks.iter().all(|hunk| hunk.lines.end <= tracked.lines().len()), "{tracked:?}");
        }
    }

    #[test]
    fn no_interleaving_loses_what_the_user_typed(steps in vec(step(), 1..25)) {
        let mut tracked = Tracked::new(b"a\n\nb\n}\n\na\n}\n".into());
        let mut typed = Vec::new();
        for (number, step) in steps.into_iter().enumerate() {
            let mut lines: Vec<String> = String::from_utf8_lossy(&tracked.bytes).split_inclusive('\n').map(Into::into).collect();
            let chosen = |at: Index| (!tracked.hunks.is_empty()).then(|| at.get(&tracked.hunks).id.clone());
            match step {
                Step::Model(at, remove, add) => {
                    let start = at.index(lines.len() + 1);
                    let end = start + lines[start..].iter().take(remove).take_while(|line| !line.contains("mine")).count();
                    lines.splice(start..end, ["a\n", "}\n", "\n"].into_iter().cycle().skip(number).take(add).map(Into::into));
                    tracked.edit(lines.concat().as_bytes(), &origin());
                }
                Step::Type(at) | Step::TypeInLine(at) => {
                    let line = at.index(lines.len() + 1);
                    let word = format!("mine{number};");
                    match lines.get_mut(line).filter(|_| matches!(step, Step::TypeInLine(_))) {
                        Some(line) => line.insert_str(0, &word),
                        None => lines.insert(line, format!("{word}\n")),
                    }
                    tracked.follow(lines.concat().as_bytes(), if number % 2 == 0 { Cause::Typing } else { Cause::Unknown });
                    typed.push(word);
                }
                Step::Accept(at) => {
                    let id = chosen(at);
                    tracked.hunks.retain(|hunk| Some(&hunk.id) != id.as_ref());
                }
                Step::Reject(at) => {
                    let id = chosen(at);
                    tracked = tracked.rejecting(|hunk| Some(&hunk.id) == id.as_ref() && !hunk.is_mixed);
                }
            }
            for text in [&tracked.bytes, &tracked.rejecting(|hunk| !hunk.is_mixed).bytes].map(|bytes| String::from_utf8_lossy(bytes)) {
                prop_assert!(typed.iter().all(|word| text.matches(word).count() == 1), "{typed:?} in {text:?}");
            }
        }
    }
}
