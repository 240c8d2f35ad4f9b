use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[track_caller]
fn check(file: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(String::from_utf8(replace(file.as_bytes(), old, new).unwrap()).unwrap(), expected);
}

#[track_caller]
fn refused(file: &str, old: &str, expected: &str) {
    let error = replace(file.as_bytes(), old, "new").unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn an_exact_match_comes_first() {
    check("a  b\na b\n", "a b", "c", "a  b\nc\n");
    check("  x()\n    x()\n", "  x()", "  y()", "  y()\n    x()\n");
    check("", "", "first\n", "first\n");
}

#[test]
fn a_loose_match_takes_the_files_indentation() {
    check(
        "    if a:\n        b\n",
        "if a:\n    b\n",
        "if a:\n    b\n    if c:\n        d\n",
        "    if a:\n        b\n        if c:\n            d\n",
    );
    check(
        "\tif a {\n\t\tb\n\t}\n",
        "  if a {\n    b\n  }",
        "  if a {\n    for c {\n      b\n    }\n  }",
        "\tif a {\n\t\tfor c {\n\t\t\tb\n\t\t}\n\t}\n",
    );
    check("\tb()\n", "    b()", "    if a {\n        b()\n    }", "\tif a {\n\t\tb()\n\t}\n");
    check("    x = 1\n", "  x = 1", "  x = 2\n  y = 3", "    x = 2\n    y = 3\n");
    check("a\n  b\n  c\n", "        b\n        c\n", "        b\n      d\n", "a\n  b\nd\n");
}

#[test]
fn a_quote_may_start_at_its_first_word() {
    let file = "def f():\n    x = 1\n    return x\n";
    check(file, "x = 1\n", "", "def f():\n    return x\n");
    for new in ["x = 1\ny = 2\n", "x = 1\n    y = 2\n"] {
        check(file, "x = 1\n", new, "def f():\n    x = 1\n    y = 2\n    return x\n");
    }
    let old = "def f():\n        x\n        y";
    let more = "\n\n    def g():\n        z";
    check(
        "    def f():\n        x\n\n        y\n",
        old,
        &format!("{old}{more}"),
        &format!("    def f():\n        x\n\n        y{more}\n"),
    );
}

#[test]
fn lines_that_replace_one_unindented_quote_are_all_indented() {
    let file = "def f():\n    x  = 1\n    return x\n";
    for (new, expected) in [
        ("a = 1\nb = 2\nx = 3", "    a = 1\n    b = 2\n    x = 3"),
        ("a = 1\n\n# why\nx = 3", "    a = 1\n\n    # why\n    x = 3"),
        ("if a:  # why\n    x = 1\ny = 2", "    if a:  # why\n        x = 1\n    y = 2"),
        ("x = [\n    1,\n]", "    x = [\n        1,\n    ]"),
        ("try:\n    x = 1\nexcept E:\n    pass", "    try:\n        x = 1\n    except E:\n        pass"),
        // These have their true depth already.
        ("a = 1\n    x = 3", "    a = 1\n    x = 3"),
        ("    a = 1\n    x = 3", "    a = 1\n    x = 3"),
        ("if a:\n        x = 1\n    y = 2", "    if a:\n        x = 1\n    y = 2"),
        ("x = 2\n\n\ndef g():\n    x = 1", "    x = 2\n\n\ndef g():\n    x = 1"),
        ("x = '''\ntext\n'''", "    x = '''\ntext\n'''"),
    ] {
        for (old, ending) in [("x  = 1", ""), ("x  = 1", "\n"), ("x = 1", ""), ("x = 1", "\n")] {
            let expected = format!("def f():\n{expected}\n    return x\n");
            check(file, &format!("{old}{ending}"), &format!("{new}{ending}"), &expected);
        }
    }
    check("fn f() {\n    a();\n}\n", "a();", "a();\n}\n\nfn g() {", "fn f() {\n    a();\n}\n\nfn g() {\n}\n");
}

#[test]
fn a_loose_match_removes_the_blank_lines_that_the_new_text_drops() {
    for (old, new, expected) in [
        ("b\n\n", "b\n", "  a\n\n  b\n  c\n"),
        ("\nb\n", "b\n", "  a\n  b\n\n  c\n"),
        ("\nb\n\n", "B\n", "  a\n  B\n  c\n"),
        ("\nb\n\n", "\nB\n\n", "  a\n\n  B\n\n  c\n"),
        ("a\n\nb\n", "a\nb\n", "  a\n  b\n\n  c\n"),
        ("b\n\n", "", "  a\n\n  c\n"),
        // The file has no blank line there.
        ("\na\n", "A\n", "  A\n\n  b\n\n  c\n"),
        ("c\n\n", "C\n", "  a\n\n  b\n\n  C\n"),
    ] {
        let misindent = |text: &str| {
            text.chars().map(|c| if c == '\n' { c.into() } else { format!("    {c}") }).collect::<String>()
        };
        check("  a\n\n  b\n\n  c\n", &misindent(old), &misindent(new), expected);
    }
}

#[test]
fn a_file_with_tabs_gets_only_tabs() {
    let expected = "\t\tif a {\n\t\t\tif b {\n\t\t\t\tc()\n\t\t\t}\n\t\t}\n";
    for step in [2, 3, 4, 8] {
        for start in [0, 1, 2, 4, 5, 6, 8, 12] {
            let indent = |level: usize| " ".repeat(start + level * step);
            let new = format!("{0}if a {{\n{1}if b {{\n{2}c()\n{1}}}\n{0}}}", indent(0), indent(1), indent(2));
            check("\t\tc()\n", &format!("{}c()", indent(0)), &new, expected);
        }
    }
    check(
        "\t/*\n\t * a\n\t */\n",
        "     * a\n     */",
        "     * a\n     */\n    if a {\n        b\n    }",
        "\t/*\n\t * a\n\t */\n\tif a {\n\t\tb\n\t}\n",
    );
    assert_eq!(indent_like("if a {\n  b()\n}", "\tb()\n"), "\tif a {\n\t\tb()\n\t}");
    assert_eq!(indent_like("if a:\n        b()", "    b()\n"), "    if a:\n        b()");
    assert_eq!(indent_like("if a:\n    b()", "    b()\n"), "    if a:\n        b()");
}

#[test]
fn tabs_and_alignment_survive() {
    check("all:\n\tcc a\n\tcc b\n", "    cc a\n    cc b", "\tcc c\n\tcc b", "all:\n\tcc c\n\tcc b\n");
    check("\tb()\n", "    b()", "    /*\n     */\n    b()", "\t/*\n\t */\n\tb()\n");
}

#[test]
fn a_block_matches_whole_lines() {
    assert_eq!(replace_lines(b"max = 1\nx = 1\n", "x = 1\n", "x = 9\n").unwrap(), b"max = 1\nx = 9\n");
    assert!(replace_lines(b"a.x = 1\n", "x = 1\n", "x = 9\n").is_err());
}

#[test]
fn a_loose_match_does_not_write_the_misquote() {
    check("say(“hi”)  \nx  = 1\n", "say(\"hi\")\nx = 1", "say(\"hi\")\nx = 2", "say(“hi”)  \nx = 2\n");
    check("a\n\n\nb\nc\n", "a\nb\nc\n", "a\nb\nd\n", "a\n\n\nb\nd\n");
    check("a\nb\nc\n", "a\n\nb\nc", "a\n\nb\nd", "a\nb\nd\n");
    check("f(it’s, 1)\n", "it's, 1", "it's, 2", "f(it's, 2)\n");
    check("a\n\tb \nc\n", "  b\n", "", "a\nc\n");
    assert_eq!(replace(b"caf\xe9\nx\n", "caf\u{fffd}\nx", "caf\u{fffd}\ny").unwrap(), b"caf\xe9\ny\n");
}

#[test]
fn it_never_guesses() {
    refused("x = 1\ny\nx = 1\n", "x = 1", "1\tx = 1\n3\tx = 1\n");
    refused("aaa", "aa", "more than one place");
    refused("\tx  = 1\nx =  1\n", "x = 1", "more than one place");
    refused("max = 10\n", "x  = 1", "not in the file");
    refused("text\n", "", "old text is empty");
    refused("max = 10\n", " x = 1\n", "not in the file");
    refused(
        "use std;\n\nfn total(items: &[u8]) {\n    sum(items)\n}\n",
        "fn total(list: &[u8]) {\n    sum(list)",
        "3\tfn total(items: &[u8]) {\n4\t    sum(items)\n",
    );
}

/// Few distinct lines, so that diffs are ambiguous; odd endings and bytes, so that nothing can be assumed.
pub(super) fn odd_text() -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<&[u8]> =
        vec![b"a\n", b"a\r\n", b"b\n", b"\n", b"\r\n", b"  }\n", b"caf\xe9\n", b"x", "漢\u{10ffe9}".as_bytes()];
    vec(select(pieces), 0..10).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_edit_changes_no_byte_outside_its_match(bom: bool, before in odd_text(), after in odd_text(), new in "[nm \n]{0,6}", loose: bool) {
        let before = [if bom { document::BOM } else { b"" }, &before].concat();
        let file = [&before[..], b"<old\r\n  text>", &after].concat();
        let edited = replace(&file, if loose { "<old \ntext>" } else { "<old\n  text>" }, &format!("[{new}]")).unwrap();
        prop_assert!(edited.starts_with(&before) && edited.ends_with(&after), "{:?}", String::from_utf8_lossy(&edited));
        let visible = |text: &[u8]| text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
        prop_assert_eq!(visible(&edited[before.len()..edited.len() - after.len()]), visible(format!("[{new}]").as_bytes()));
    }

    #[test]
    fn no_quote_makes_it_panic(file in "[ab \t\n’]{0,16}", old in "[ab \t\n']{0,8}", new in "[ab \t\n]{0,8}") {
        if let Ok(edited) = replace(file.as_bytes(), &old, &new) {
            prop_assert!(String::from_utf8(edited).is_ok());
        }
    }
}
